"""EM for the cluster model, over any number of devices and hosts: the samplers' target, with point estimates.

Each document has a distribution over clusters. θ and φ are eqs. 9 and 10 at the expected counts, and π and μ are the
clusters' expected shares and mean directions. Devices exchange only those counts and sums.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from numpy.typing import NDArray

from crosstopic.inference.matching.topics import topic_step, view_members
from crosstopic.inference.sharding import AXIS, SPLIT, WHOLE, mesh, shard
from crosstopic.inference.xla import pad, round_up
from crosstopic.models.topics import Topics
from crosstopic.models.views import Bools, Floats, Ints, Views

BLOCK = 4096  # documents whose memberships fit in a processor's cache


class Blocks(NamedTuple):
    """The documents, with a block along the first axis."""

    words: Array  # document × place: the few words that thinning left
    counts: Array  # document × place
    points: Array  # document × dimension
    rules: Array  # document: its row of `Constants.allowed`. The last allows nothing, and is for padding


class Constants(NamedTuple):
    """What a sweep needs beside the documents and the estimates."""

    allowed: Array  # rule × cluster
    views: Array  # word × view
    alpha: Array  # topic
    beta: Array
    kappa: Array


class Estimates(NamedTuple):
    """The parameters, padded with clusters that no rule allows."""

    theta: Array  # cluster × topic
    phi: Array  # word × topic
    sizes: Array  # cluster
    sums: Array  # cluster × dimension


def lay_out(views: Views, points: Floats, rules: Ints) -> Blocks:
    """The documents, shared out among all devices. Each row is padded to the longest, so they must be thinned."""
    counts, devices = views.counts, jax.device_count()
    size = min(BLOCK, round_up(views.n_documents, 512))
    n_blocks = devices * -(-views.n_documents // (size * devices))
    filled = np.arange(max(np.diff(counts.indptr).max(), 1)) < np.diff(counts.indptr)[:, None]
    words, amounts = np.zeros(filled.shape, np.int32), np.zeros(filled.shape, np.float32)
    words[filled], amounts[filled] = counts.indices, counts.data

    def in_blocks(values: NDArray[Any], padding: int = 0) -> Any:
        return pad(values, size * n_blocks, padding).reshape(n_blocks, size, *values.shape[1:])

    blocks = Blocks._make([*map(in_blocks, (words, amounts, points)), in_blocks(rules, -1)])
    return shard(blocks, SPLIT, AXIS)


def init(
    views: Views, start: Estimates, allowed: Bools, alpha: float, beta: float, kappa: float
) -> tuple[Estimates, Constants]:
    """The estimates and the constants, padded, on every device."""
    (n_clusters, n_topics), n_words = start.theta.shape, round_up(sum(views.sizes), 1024)
    capacity, topics = round_up(n_clusters), round_up(n_topics)
    shapes = (capacity, topics), (n_words, topics), (capacity,), (capacity,)
    estimates = Estimates._make(pad(1.0 * values, shape) for values, shape in zip(start, shapes, strict=True))
    rules, priors = pad(allowed, (round_up(len(allowed) + 1), capacity)), pad(np.full(n_topics, alpha, float), topics)
    constants = [rules, view_members(views, n_words), priors, np.float32(beta), np.float32(kappa)]
    return shard((estimates, Constants._make(constants)), WHOLE, AXIS)


def _memberships(estimates: Estimates, log_words: Array, block: Blocks, constants: Constants) -> tuple[Array, Array]:
    """Document × cluster, and each document's log evidence."""
    directions = estimates.sums * lax.rsqrt((estimates.sums**2).sum(1, keepdims=True) + 1e-12)
    scores = jnp.log((estimates.sizes + 0.1) / estimates.sizes.sum()) + constants.kappa * block.points @ directions.T
    scores += sum(block.counts[:, j, None] * log_words[block.words[:, j]] for j in range(block.words.shape[1]))
    allowed = constants.allowed[block.rules]
    evidence = jnp.where(allowed.any(1), jax.nn.logsumexp(scores, axis=1, where=allowed), 0)
    return jnp.where(allowed, jnp.exp(scores - evidence[:, None]), 0), evidence


def _sweep(estimates: Estimates, blocks: Blocks, constants: Constants) -> tuple[Estimates, Array, tuple[Array, Array]]:
    topics = Topics(estimates.theta, estimates.phi)
    log_words = jnp.log(topics.word_probabilities)

    def in_block(totals: tuple[Array, ...], block: Blocks) -> tuple[tuple[Array, ...], tuple[Array, Array]]:
        members, evidence = _memberships(estimates, log_words, block, constants)
        counts = totals[0].at[block.words].add(block.counts[..., None] * members[:, None])
        added = counts, totals[1] + members.sum(0), totals[2] + members.T @ block.points, totals[3] + evidence.sum()
        return added, (members.argmax(1), members.max(1))

    zeros = tuple(map(jnp.zeros_like, (log_words, estimates.sizes, estimates.sums, constants.kappa)))
    totals, likeliest = lax.scan(in_block, zeros, blocks)
    counts, sizes, sums, evidence = lax.psum(totals, AXIS)
    topics = topic_step(topics, counts, constants.views, constants.alpha, constants.beta)
    return Estimates(*topics, sizes, sums), evidence, likeliest


@jax.jit
def sweep(estimates: Estimates, blocks: Blocks, constants: Constants) -> tuple[Estimates, Array, tuple[Array, Array]]:
    """New estimates and, under the old, the log evidence and each document's likeliest cluster with its probability."""
    specs = {"in_specs": (WHOLE, SPLIT, WHOLE), "out_specs": (WHOLE, WHOLE, SPLIT)}
    sharded = partial(jax.shard_map, mesh=mesh(), check_vma=False, **specs)
    with jax.default_matmul_precision("highest"):  # accelerators would round the cosines, which κ magnifies
        swept: tuple[Estimates, Array, tuple[Array, Array]] = sharded(_sweep)(estimates, blocks, constants)
    return swept
