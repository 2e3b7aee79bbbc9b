"""The cluster model of Iwata, Hirao and Ueda, "Topic Models for Unsupervised Cluster Matching", over any views.

Each cluster has one vector of topic proportions θ for all views, and each view its own topic-word distributions φ.
A document may also have a point x on the unit sphere, as further evidence: x ~ von Mises-Fisher(μ_ℓ, κ), where each
cluster's direction μ_ℓ is uniform. With π, θ, φ and μ integrated out, the samplers' target is

    p(W, X, Z, S) = p(S | γ) p(Z | S, α) p(W | Z, β) p(X | S, κ),

which without points is the paper's eq. 1. Counts are arrays whose last axis is the chain, so every density here has
one value for each chain.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from scipy import sparse

from crosstopic.models.views import Floats, Ints, Views


class Priors(NamedTuple):
    """The hyperparameters of each chain."""

    alpha: Array  # topic × chain: θ ~ Dirichlet(α). The paper gives every topic the same α.
    beta: Array  # view × chain: φ ~ Dirichlet(β)
    gamma: Array  # chain: the concentration of the cluster proportions π
    n_clusters: Array  # L for the finite prior π ~ Dirichlet(γ/L), or 0 for the paper's π ~ Stick(γ)
    kappa: Array  # the concentration of points about their cluster's direction


class Counts(NamedTuple):
    """All that the collapsed joint depends on."""

    cluster_sizes: Array  # cluster × chain: D_ℓ
    cluster_topic_counts: Array  # cluster × topic × chain: N_ℓk
    word_topic_counts: Array  # word × topic × chain: N_mkv, the views' words one after another
    view_topic_counts: Array  # view × topic × chain: N_mk
    cluster_sums: Array | None = None  # cluster × dimension × chain: the sum of the documents' points, if they have any


def elementwise(function: Callable[..., Array], *arrays: ArrayLike) -> Array:
    """`function(*arrays)`, on flat arrays of their own, so that XLA vectorises it however short the last axis is."""
    full = jnp.broadcast_arrays(*arrays)
    flat: Array = lax.optimization_barrier(function(*lax.optimization_barrier([array.ravel() for array in full])))
    return flat.reshape(full[0].shape)


def log_rising(x: ArrayLike, n: ArrayLike) -> Array:
    """log Γ(x + n) − log Γ(x), for x > 0 and n ≥ 0.

    In float32 a difference of two `gammaln`s is off by 1 once x reaches a million. This is Stirling's series at x + 2,
    arranged so that the large terms cancel before they are rounded.
    """
    return elementwise(_log_rising, jnp.asarray(x, jnp.float32), jnp.asarray(n, jnp.float32))


def _log_rising(x: Array, n: Array) -> Array:
    low, high = x + 2, x + 2 + n

    def remainder(t: Array) -> Array:
        return (30 * t * t - 1) / (360 * t * t * t)

    stirling = (low - 0.5) * jnp.log1p(n / low) + n * (jnp.log(high) - 1) + remainder(high) - remainder(low)
    return stirling + jnp.log(x * (x + 1) / ((x + n) * (x + n + 1)))


def log_cluster_prior(cluster_sizes: Array, priors: Priors) -> Array:
    """log p(S | γ): eq. 2, or its Dirichlet-multinomial counterpart under the finite prior."""
    process = jnp.where(cluster_sizes > 0, jnp.log(priors.gamma) + log_rising(1, jnp.maximum(cluster_sizes - 1, 0)), 0)
    finite = log_rising(priors.gamma / jnp.maximum(priors.n_clusters, 1), cluster_sizes)
    return jnp.where(priors.n_clusters > 0, finite, process).sum(0) - log_rising(priors.gamma, cluster_sizes.sum(0))


def log_topic_likelihood(cluster_topic_counts: Array, alpha: Array) -> Array:
    """log p(Z | S, α): eq. 3."""
    totals = log_rising(alpha.sum(0), cluster_topic_counts.sum(1))
    return (log_rising(alpha, cluster_topic_counts).sum(1) - totals).sum(0)


def log_word_likelihood(counts: Counts, beta: Array, word_views: Array, view_sizes: Array) -> Array:
    """log p(W | Z, β): eq. 4, as one term for each view and chain."""
    words = log_rising(beta[word_views, None], counts.word_topic_counts).sum(1)
    totals = log_rising((beta * jnp.maximum(view_sizes, 1)[:, None])[:, None], counts.view_topic_counts).sum(1)
    # As a product, since a GPU adds up segments in another order each time.
    return jnp.matmul(jax.nn.one_hot(word_views, len(beta), axis=0), words, precision="highest") - totals


def log_direction_gain(square: ArrayLike, added: ArrayLike, kappa: Array, n_dimensions: int) -> Array:
    """How much log E[exp(κ μ·s)] rises, for a uniform direction μ, when |s|² goes from `square` to `square + added`.

    The expectation is a multiple of I_ν(κ|s|) / |s|^ν, with ν = dimensions / 2 − 1. This is Debye's expansion of that
    Bessel function, which is off by about 0.04 / ν², arranged so that the large terms cancel before they are rounded.
    """
    order = n_dimensions / 2 - 1
    before = jnp.sqrt(order**2 + kappa**2 * jnp.asarray(square))
    after = jnp.sqrt(order**2 + kappa**2 * jnp.maximum(jnp.asarray(square) + added, 0))
    rise = kappa**2 * jnp.asarray(added) / (before + after)

    def remainder(root: Array) -> Array:
        return (3 - 5 * (order / root) ** 2) / (24 * root)

    leading = rise - order * jnp.log1p(rise / (order + before)) - jnp.log1p(rise / before) / 2
    return leading + remainder(after) - remainder(before)


def log_point_likelihood(cluster_sums: Array | None, kappa: Array) -> Array:
    """log p(X | S, κ), less a constant for each document."""
    if cluster_sums is None:
        return jnp.zeros(())
    return log_direction_gain(0.0, (cluster_sums**2).sum(1), kappa, cluster_sums.shape[1]).sum(0)


def log_joint(counts: Counts, priors: Priors, word_views: Array, view_sizes: Array) -> Array:
    """log p(W, X, Z, S | α, β, γ, κ): eq. 1, and the points."""
    return (
        log_cluster_prior(counts.cluster_sizes, priors)
        + log_topic_likelihood(counts.cluster_topic_counts, priors.alpha)
        + log_word_likelihood(counts, priors.beta, word_views, view_sizes).sum(0)
        + log_point_likelihood(counts.cluster_sums, priors.kappa)
    )


def topic_proportions(counts: Counts, priors: Priors) -> Array:
    """The point estimate of θ, cluster × topic × chain: eq. 9."""
    smoothed = counts.cluster_topic_counts + priors.alpha
    return smoothed / smoothed.sum(1, keepdims=True)


def word_distributions(counts: Counts, priors: Priors, word_views: Array, view_sizes: Array) -> Array:
    """The point estimate of φ, word × topic × chain: eq. 10."""
    totals = counts.view_topic_counts + (priors.beta * jnp.maximum(view_sizes, 1)[:, None])[:, None]
    return (counts.word_topic_counts + priors.beta[word_views, None]) / totals[word_views]


class PlantedCorpus(NamedTuple):
    """A draw from the model, with the truth behind it."""

    views: Views
    clusters: Ints  # document
    topics: Ints  # token, in the order of `views.counts`: by document, then by word
    theta: Floats  # cluster × topic
    phi: Floats  # topic × word, normalised within each view


def sample_clusters(rng: np.random.Generator, n_documents: int, gamma: float, n_clusters: int = 0) -> Ints:
    """S from its prior: the Chinese restaurant process, or the finite prior if `n_clusters` is given."""
    if n_clusters:
        return rng.choice(n_clusters, n_documents, p=rng.dirichlet(np.full(n_clusters, gamma / n_clusters)))
    clusters = np.zeros(n_documents, np.int64)
    opened = 0
    for document, position in enumerate(rng.random(n_documents) * (np.arange(n_documents) + gamma)):
        clusters[document] = clusters[int(position)] if position < document else opened
        opened += int(position >= document)
    return clusters


def sample_corpus(
    rng: np.random.Generator,
    lengths: Ints,
    view_sizes: Sequence[int],
    n_topics: int,
    *,
    alpha: float | Floats = 0.1,
    beta: float | Floats = 1.0,
    gamma: float = 1.0,
    n_clusters: int = 0,
    clusters: Ints | None = None,
) -> PlantedCorpus:
    """Ancestral sampling: the generative process of the paper's section 3.

    Args:
        lengths: document × view, the number of tokens. The paper's documents fill one view each.
        alpha: one value, or one for each topic.
        beta: one value, or one for each view.
        n_clusters: L for the finite prior, or 0 for the Dirichlet process.
        clusters: clusters to plant, in place of a draw from their prior.
    """
    if clusters is None:
        clusters = sample_clusters(rng, len(lengths), gamma, n_clusters)
    theta = rng.dirichlet(np.broadcast_to(alpha, n_topics), max(n_clusters, int(clusters.max()) + 1))
    betas = np.broadcast_to(beta, len(view_sizes))
    phis = [rng.dirichlet(np.full(size, betas[view]), n_topics) for view, size in enumerate(view_sizes)]
    tokens = []
    for view, (phi, offset) in enumerate(zip(phis, np.cumsum([0, *view_sizes]), strict=False)):
        document_topic_counts = rng.multinomial(lengths[:, view], theta[clusters])
        for topic in range(n_topics):
            documents = np.repeat(np.arange(len(lengths)), document_topic_counts[:, topic])
            words = offset + rng.choice(phi.shape[1], len(documents), p=phi[topic])
            tokens.append([documents, words, np.full(len(documents), topic)])
    documents, words, topics = np.concatenate(tokens, axis=1)
    counts = sparse.csr_array((np.ones(len(words), np.int32), (documents, words)), (len(lengths), sum(view_sizes)))
    order = np.lexsort((rng.random(len(words)), words, documents))
    return PlantedCorpus(Views(counts, tuple(view_sizes)), clusters, topics[order], theta, np.hstack(phis))
