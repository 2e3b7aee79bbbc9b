"""The joint multimodal variational autoencoder of Samatthiyadikun and Takasu, section 3.

A record has parts: one bag of words for each source that it fills. Each part gives a Gaussian opinion about the
record's topics, the opinions are multiplied, and every source has its own topic-word distributions.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array
from jax.experimental.sparse import BCSR


class SparseRows(NamedTuple):
    """A compressed sparse row matrix. `values` and `columns` may be padded beyond `starts[-1]`."""

    values: Array
    columns: Array
    starts: Array

    def times(self, dense: Array) -> Array:
        product: Array = BCSR(tuple(self), shape=(len(self.starts) - 1, len(dense))) @ dense  # type: ignore[arg-type]
        return product


class Gaussian(NamedTuple):
    """Independent normal distributions along the last axis."""

    mean: Array
    variance: Array


class Parts(NamedTuple):
    """For each part of a batch, its record and its source. Padding has the record -1."""

    records: Array
    sources: Array


class WordCounts(NamedTuple):
    """The words to reconstruct, as (record, word, count) triples. Words are numbered through all views."""

    records: Array
    words: Array
    counts: Array


def unit(vectors: Array) -> Array:
    """Scale the last axis to length 1. Zero stays zero, with a finite gradient."""
    return vectors * jax.lax.rsqrt(jnp.sum(vectors**2, -1, keepdims=True) + 1e-8)


def gathered(array: Array, axis: str | None) -> Array:
    """The rows of every device along a mesh's axis, if there is one."""
    return jax.lax.all_gather(array, axis, tiled=True) if axis else array


def own_rows(array: Array, axis: str | None) -> Array:
    """This device's part of what `gathered` gives."""
    return array.reshape(jax.lax.axis_size(axis), -1, *array.shape[1:])[jax.lax.axis_index(axis)] if axis else array


def laplace_prior(alpha: Array) -> Gaussian:
    """μ₁ and Σ₁: the Gaussian whose softmax stands in for Dirichlet(α) (Srivastava and Sutton, 2017)."""
    n_topics = len(alpha)
    variance = (1 - 2 / n_topics) / alpha + jnp.sum(1 / alpha) / n_topics**2
    return Gaussian(jnp.log(alpha) - jnp.log(alpha).mean(), jnp.maximum(variance, 1e-3))  # one topic has no variance


def product_of_experts(prior: Gaussian, experts: Gaussian, records: Array, n_records: int) -> Gaussian:
    """q(z | the sources present): precisions add, the prior's too, and the mean is weighted by them.

    The paper's eq. 2 keeps one Gaussian for each source, and nothing there aligns their topics. The product does.
    """
    precision = 1 / prior.variance + jax.ops.segment_sum(1 / experts.variance, records, n_records)
    weighted = prior.mean / prior.variance + jax.ops.segment_sum(experts.mean / experts.variance, records, n_records)
    return Gaussian(weighted / precision, 1 / precision)


def kl_divergence(posterior: Gaussian, prior: Gaussian) -> Array:
    """KL(q ‖ p) for each record, eq. 2."""
    ratio = posterior.variance / prior.variance
    return 0.5 * jnp.sum(ratio - 1 - jnp.log(ratio) + (posterior.mean - prior.mean) ** 2 / prior.variance, -1)


def log_likelihood(theta: Array, beta: Array, tokens: WordCounts) -> Array:
    """Σ x log(σ(β) θ), eq. 3, for words × topics probabilities `beta`. It costs nothing for words that are absent."""
    return jnp.sum(tokens.counts * jnp.log(jnp.sum(theta[tokens.records] * beta[tokens.words], -1)))


class Encoder(nnx.Module):
    """Each source's encoder. They share their matrices and differ in gains and shifts, so a rare source borrows."""

    def __init__(self, n_sources: int, width: int, n_topics: int, alpha: float, rngs: nnx.Rngs) -> None:
        self.alpha, self.n_topics = alpha, n_topics
        self.gain = nnx.Param(jnp.ones((n_sources, width)))
        self.shift = nnx.Param(jnp.zeros((n_sources, width)))
        self.log_weight = nnx.Param(jnp.zeros((n_sources, 1)))
        self.log_variance = nnx.Param(jnp.zeros((n_sources, 1)))
        self.layer = nnx.Linear(width, width, rngs=rngs)
        self.head = nnx.Linear(2 * width, 2 * n_topics, rngs=rngs)
        self.norm = nnx.BatchNorm(n_topics, momentum=0.9, use_scale=False, rngs=rngs)  # keeps every topic in use

    @property
    def prior(self) -> Gaussian:
        return laplace_prior(jnp.full(self.n_topics, self.alpha))

    def __call__(
        self, sums: Array, parts: Parts, n_records: int, *, training: bool, axis: str | None = None
    ) -> tuple[Array, Gaussian]:
        """Each record's hidden layer and q(z), from the weighted sum of each part's word vectors.

        Where a batch is split along a mesh's `axis`, it is still normalised as a whole.
        """
        hidden = sums * self.gain[...][parts.sources] + 0.1 * self.shift[...][parts.sources]
        scaled = unit(hidden) * hidden.shape[1] ** 0.5
        mean, log_variance = jnp.split(self.head(jnp.concatenate([scaled, nnx.relu(self.layer(scaled))], -1)), 2, -1)
        present = gathered(parts.records, axis)[:, None] >= 0
        mean = own_rows(self.norm(gathered(mean, axis), use_running_average=not training, mask=present), axis)
        variance = jnp.exp(jnp.clip(0.2 * log_variance + 3 * self.log_variance[...][parts.sources], -6, 6))
        prior = self.prior
        experts = Gaussian(mean * jnp.sqrt(prior.variance), variance)
        weighted = hidden * jnp.exp(3 * self.log_weight[...][parts.sources])
        joint = unit(jax.ops.segment_sum(weighted, parts.records, n_records))
        return joint, product_of_experts(prior, experts, parts.records, n_records)


class TopicDecoder(nnx.Module):
    """σ(β) of every view, kept as running averages of the words that each topic is expected to have produced.

    Eq. 3 is a mixture, so its best β given θ is known in closed form. Stepwise EM (Cappé and Moulines, 2009) follows
    that optimum, where gradient steps on logits would need many more epochs.
    """

    def __init__(self, view_sizes: tuple[int, ...], n_topics: int) -> None:
        self.view_sizes = view_sizes
        self.counts = nnx.BatchStat(jnp.zeros((sum(view_sizes), n_topics)))

    def __call__(self) -> Array:
        """Words × topics. Each view's block of rows sums to 1 for each topic."""
        ends = [sum(self.view_sizes[:view]) for view in range(1, len(self.view_sizes))]
        blocks = [block + 1e-4 for block in jnp.split(self.counts[...], ends)]
        return jnp.concatenate([block / block.sum(0) for block in blocks])

    def update(self, expected_counts: Array, rate: Array | float) -> None:
        self.counts[...] = (1 - rate) * self.counts[...] + rate * expected_counts
