"""Geweke's test: draw hyperparameters and a corpus from the model, update, and the draws must still be from it."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from crosstopic.inference.matching import hyperparameters
from crosstopic.inference.matching.hyperparameters import Learned, sample_hyperparameters
from crosstopic.inference.matching.state import init, lay_out, make_priors
from crosstopic.models.clusters import sample_corpus
from tests.inference.matching.exact import ALARM

pytestmark = pytest.mark.usefixtures("optimised")
DRAWS = 1000
LENGTHS = np.tile([[8, 0], [0, 8]], (6, 1))


@pytest.fixture(scope="module", params=[0, 4], ids=["process", "finite"])
def worlds(request):
    """One chain for each draw from the model, at the truth. Only the counts matter to the update."""
    rng, states = np.random.default_rng(0), []
    for alpha, gamma, *beta in rng.exponential(size=(DRAWS, 4)):
        values = {"alpha": alpha, "gamma": gamma, "n_clusters": request.param}
        corpus = sample_corpus(rng, LENGTHS, [5, 5], 3, beta=np.array(beta), **values)
        tokens, priors = lay_out(corpus.views), make_priors(3, 2, 1, beta=np.array(beta)[:, None], **values)
        state = jax.device_get(init(tokens, corpus.clusters[:, None], corpus.topics[:, None], priors))
        sizes, topics, *rest = state.counts
        padded = [np.concatenate([values, *[0 * values] * 3])[:16] for values in (sizes, topics)]
        states.append(state._replace(counts=state.counts._make([*padded, *rest])))
    return jax.tree.map(lambda *parts: np.concatenate(parts, -1) if parts[0].ndim else parts[0], *states), tokens


def packed(priors):
    return jnp.vstack([priors.alpha[0], priors.gamma, priors.beta])


def chain(state, tokens, steps, learned=Learned()):  # noqa: B008
    """Step × (α, γ, β, β) × world."""

    def step(state, key):
        state = sample_hyperparameters(key, state, tokens, learned)
        return state, packed(state.priors)

    return np.asarray(jax.lax.scan(step, jax.device_put(state), jax.random.split(jax.random.key(0), steps))[1])


def p_values(state, tokens):
    return np.array([stats.kstest(values, "expon").pvalue for values in chain(state, tokens, 40)[-1]])


@pytest.mark.slow
def test_updates_keep_the_joint_distribution(worlds):
    assert p_values(*worlds).min() > ALARM


def test_a_missing_jacobian_fails_that_test_for_each_of_them(worlds, monkeypatch):
    monkeypatch.setattr(hyperparameters, "log_hyperprior", lambda value: -1.5 * value)
    assert p_values(*worlds).max() < ALARM


@pytest.mark.slow
def test_intervals_cover_the_truth_at_their_stated_rate_and_learn_from_the_data(worlds):
    state, tokens = worlds
    truth = np.asarray(packed(state.priors))
    ones = jax.tree.map(np.ones_like, state.priors)._replace(n_clusters=state.priors.n_clusters)
    draws = chain(state._replace(priors=ones), tokens, 800)[100:]
    low, high = np.quantile(draws, [0.05, 0.95], axis=0)
    for covered in (low < truth) & (truth < high):
        assert stats.binomtest(int(covered.sum()), DRAWS, 0.9).pvalue > ALARM
    # Draws from the prior alone would also cover the truth, but would not follow it.
    assert min(stats.spearmanr(a, b).statistic for a, b in zip(truth, draws.mean(0), strict=True)) > 0.4


def test_a_given_value_is_kept(worlds):
    state, tokens = worlds
    last, first = chain(state, tokens, 5, Learned(alpha=False, beta=True, gamma=False))[-1], packed(state.priors)
    np.testing.assert_array_equal(last[:2], first[:2])
    assert (last[2:] != first[2:]).mean() > 0.8
