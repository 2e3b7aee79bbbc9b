"""Each equation of the network against an independent computation."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx
from scipy import integrate, special, stats

from crosstopic.models.jmvae import (
    Gaussian,
    Parts,
    TopicDecoder,
    WordCounts,
    kl_divergence,
    laplace_prior,
    log_likelihood,
    product_of_experts,
)
from crosstopic.models.jmvae_rnn import JMVAERNN, Architecture, Targets
from crosstopic.models.keyword_decoder import next_log_probabilities

GRID = np.linspace(-30, 30, 60_001)


def test_the_prior_is_the_laplace_approximation_of_the_dirichlet() -> None:
    # In the softmax basis the density is ∏ θ^α. Its mode is log α, and its covariance there is the Hessian's inverse.
    alpha = np.array([0.5, 1.0, 2.0, 4.0])
    hessian = alpha.sum() * (np.diag(alpha / alpha.sum()) - np.outer(alpha, alpha) / alpha.sum() ** 2)
    prior = laplace_prior(jnp.asarray(alpha))
    np.testing.assert_allclose(special.softmax(np.asarray(prior.mean)), alpha / alpha.sum(), rtol=1e-5)
    np.testing.assert_allclose(prior.variance, np.linalg.pinv(hessian, 1e-9).diagonal(), rtol=1e-5)


def test_experts_multiply_and_padding_has_no_say() -> None:
    experts = Gaussian(jnp.array([[1.0], [-2.0], [9.0]]), jnp.array([[0.5], [2.0], [0.1]]))
    posterior = product_of_experts(Gaussian(jnp.array([0.3]), jnp.array([4.0])), experts, jnp.array([0, 0, -1]), 2)
    density = stats.norm.pdf(GRID, 0.3, 2) * stats.norm.pdf(GRID, 1, 0.5**0.5) * stats.norm.pdf(GRID, -2, 2**0.5)
    mean = np.average(GRID, weights=density)
    np.testing.assert_allclose(posterior.mean[:, 0], [mean, 0.3], rtol=1e-5)
    np.testing.assert_allclose(posterior.variance[:, 0], [np.average((GRID - mean) ** 2, weights=density), 4], 1e-5)


def test_the_divergence_is_the_integral() -> None:
    q, p = stats.norm(1, 0.5), stats.norm(-0.5, 2)
    expected = integrate.trapezoid(q.pdf(GRID) * (q.logpdf(GRID) - p.logpdf(GRID)), GRID)
    found = kl_divergence(Gaussian(jnp.ones(3), jnp.full(3, 0.25)), Gaussian(jnp.full(3, -0.5), jnp.full(3, 4.0)))
    assert float(found) == pytest.approx(3 * expected, rel=1e-5)


def test_the_sparse_likelihood_is_equation_3() -> None:
    random = np.random.default_rng(0)
    theta, beta = random.dirichlet(np.ones(3), 4), random.dirichlet(np.ones(6), 3).T
    counts = random.poisson(0.7, (4, 6))
    tokens = WordCounts(*map(jnp.asarray, (*counts.nonzero(), counts[counts.nonzero()])))
    found = log_likelihood(jnp.asarray(theta), jnp.asarray(beta), tokens)
    assert float(found) == pytest.approx(np.sum(counts * np.log(theta @ beta.T)), rel=1e-5)


def test_each_view_has_its_own_distributions_even_for_an_empty_topic() -> None:
    decoder = TopicDecoder((2, 3), 2)
    decoder.update(jnp.array([[1.0, 0], [3, 0], [2, 0], [2, 0], [4, 0]]), 1.0)
    np.testing.assert_allclose(decoder().T, [[1 / 4, 3 / 4, 1 / 4, 1 / 4, 1 / 2], [1 / 2] * 2 + [1 / 3] * 3], 1e-3)


def test_the_next_keyword_and_the_end_mark_share_one_distribution() -> None:
    keywords, end = next_log_probabilities(jnp.array([2.0, -1.0, 0.5]), jnp.array(0.7))
    assert float(jnp.exp(keywords).sum() + jnp.exp(end)) == pytest.approx(1)


def _network(theta_only: bool) -> JMVAERNN:
    """A tiny network with no weight at zero."""
    graph, parameters, rest = nnx.split(
        nnx.eval_shape(lambda: JMVAERNN(Architecture(4, 1, (3,), 2, theta_only, 8, 4), nnx.Rngs(0))), nnx.Param, ...
    )
    random = np.random.default_rng(0)
    parameters = jax.tree.map(lambda leaf: jnp.asarray(random.normal(0, 0.3, leaf.shape)), parameters)
    return nnx.merge(graph, parameters, jax.tree.map(lambda leaf: jnp.asarray(np.ones(leaf.shape)), rest))


@pytest.mark.parametrize("theta_only", [True, False])
def test_only_the_default_sees_the_hidden_layer(theta_only: bool) -> None:
    vectors = _network(theta_only).record_vectors(jnp.eye(2, 8), jnp.array([[0.3, 0.7]] * 2))
    assert np.allclose(vectors[0], vectors[1]) == theta_only


def test_the_keyword_loss_is_the_sequence_s_cross_entropy() -> None:
    """One record with the keywords 2 and then 0, out of four. Keyword 2 cannot come again."""
    network = _network(theta_only=False)
    decoder = network.decoder
    sums, shares = jnp.asarray(np.random.default_rng(1).normal(size=(5, 8))), jnp.array([0.5, 0.0, -0.5, 1.0])
    parts, tokens = Parts(jnp.array([0]), jnp.array([0])), WordCounts(jnp.array([0]), jnp.array([1]), jnp.array([1.0]))
    pairs = jnp.array([0, 0]), jnp.array([2, 0]), jnp.array([1.0, 0.0]), jnp.array([-1.0, 1.0])
    targets = Targets(
        shares, jnp.zeros(4), jnp.array([[-1, 2]]), *pairs, jnp.array([0, 0]), jnp.array([0]), jnp.zeros(1)
    )
    losses = nnx.jit(JMVAERNN.losses)(network, sums, network.topics(), parts, tokens, targets, None)

    encode = nnx.jit(JMVAERNN.encode, static_argnums=3)
    record, keywords = encode(network, sums[:1], parts, 1)[0][0], sums[1:] / np.linalg.norm(sums[1:], axis=1)[:, None]
    first, _ = decoder.query(record, decoder.start())
    later, end = decoder.query(record, decoder.step(decoder.start(), decoder.inputs(keywords[2])))
    first, later = (np.asarray(keywords @ query + decoder.bias(shares)) for query in (first, later))
    assert float(losses.first) == pytest.approx(-special.log_softmax(first)[2], abs=1e-4)
    expected = -special.log_softmax(later[[0, 1, 3]])[0] - special.log_expit(-float(end))
    assert float(losses.later) == pytest.approx(expected, abs=1e-4)
    assert float(losses.words) == pytest.approx(np.log(3), abs=1e-4)
