"""Variational sweeps: the cluster model in matrix operations, over any number of devices and hosts.

Each document has a distribution over clusters, and θ and φ are eqs. 9 and 10 at the expected counts. A sweep is two
sparse × dense products, and devices exchange only their word × cluster counts.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from scipy import sparse

from crosstopic.inference.chunks import on_all_cores
from crosstopic.inference.compiled import round_up
from crosstopic.inference.matching.topics import topic_step, view_members
from crosstopic.inference.sharding import AXIS, SPLIT, WHOLE, dealt, largest, mesh, spread
from crosstopic.models.topics import Topics
from crosstopic.models.views import Floats, Ints, Views

WIDTH = 16  # entries in each piece of a row
BLOCK = 16384  # documents whose memberships fit in a processor's cache


class Pieces(NamedTuple):
    """A sparse matrix with its rows cut into pieces of one width, so that no row is padded to the longest."""

    columns: Array  # piece × WIDTH
    values: Array  # piece × WIDTH
    rows: Array  # piece


class Blocks(NamedTuple):
    """The documents, a block along the first axis."""

    by_document: Pieces
    by_word: Pieces
    guide: Array  # document × cluster: the log prior of each
    power: Array  # document: the power to which its words' likelihood is raised, and 0 for padding


class Model(NamedTuple):
    """What a sweep needs beside the documents and the topics."""

    views: Array  # word × view
    alpha: Array  # topic
    beta: Array


def _count_pieces(lengths: Ints) -> int:
    return int((-(-lengths // WIDTH)).sum())


def _zeros(shape: tuple[int, ...], dtype: type) -> Ints:
    """Zeros of four bytes each that start on a multiple of 64, which JAX's CPU backend uses without a copy."""
    spare: Ints = np.zeros(np.prod(shape) + 16, dtype)
    return spare[-spare.ctypes.data % 64 // 4 :][: np.prod(shape)].reshape(shape)


def _cut(matrix: sparse.csr_array, into: Pieces, block: int) -> None:
    lengths = np.diff(matrix.indptr)
    pieces = -(-lengths // WIDTH)
    places = np.arange(matrix.nnz) + np.repeat((np.cumsum(pieces) - pieces) * WIDTH - matrix.indptr[:-1], lengths)
    columns, values, rows = (np.asarray(array)[block] for array in into)
    columns.reshape(-1)[places], values.reshape(-1)[places] = matrix.indices, matrix.data
    rows[: pieces.sum()] = np.repeat(np.arange(len(pieces)), pieces)


def times(matrix: Pieces, dense: Array, n_rows: int) -> Array:
    """Sparse × dense."""
    columns = (matrix.columns[:, j] for j in range(WIDTH))
    gathered = (dense.at[at].get(mode="promise_in_bounds", wrap_negative_indices=False) for at in columns)
    pieces = sum(matrix.values[:, j, None] * rows for j, rows in enumerate(gathered))
    return jax.ops.segment_sum(pieces, matrix.rows, n_rows)


def lay_out(views: Views, guide: Floats, power: Floats) -> Blocks:
    """This host's documents on its devices. A document with a power of 0 counts for nothing."""
    devices, counts = jax.local_device_count(), views.counts
    (most,) = largest(max(views.n_documents, 1))
    n_blocks = devices * -(-most // (BLOCK * devices))
    size = round_up(-(-most // n_blocks))

    def needed(block: int) -> tuple[int, int]:
        part = counts[block::n_blocks]
        return _count_pieces(np.diff(part.indptr)), _count_pieces(np.bincount(part.indices))

    by_document, by_word = largest(*np.max(on_all_cores(needed, range(n_blocks)), axis=0))

    def empty(n_pieces: int) -> Pieces:
        shape = n_blocks, round_up(n_pieces), WIDTH
        return Pieces._make([_zeros(shape, np.int32), _zeros(shape, np.float32), _zeros(shape[:2], np.int32)])

    def in_blocks(values: Floats) -> Floats:
        padded = np.zeros((size * n_blocks, *values.shape[1:]), np.float32)
        padded[: len(values)] = values
        return padded.reshape(size, n_blocks, *values.shape[1:]).swapaxes(0, 1)

    blocks = Blocks._make([empty(by_document), empty(by_word), in_blocks(guide), in_blocks(power)])

    def fill(block: int) -> None:
        _cut(part := counts[block::n_blocks], blocks.by_document, block)
        _cut(part.T.tocsr(), blocks.by_word, block)

    on_all_cores(fill, range(n_blocks))
    return spread(blocks)


def init(views: Views, topics: Topics, alpha: float, beta: float) -> tuple[Topics, Model]:
    """The topics and the constants, on every device."""
    n_words, n_topics = round_up(sum(views.sizes)), topics.theta.shape[1]
    phi = np.pad(topics.phi, [(0, n_words - len(topics.phi)), (0, 0)], constant_values=1)
    model = Model._make([view_members(views, n_words), np.full(n_topics, alpha, np.float32), np.float32(beta)])
    return dealt((Topics._make([topics.theta, phi]), model), WHOLE, AXIS)


def _memberships(block: Blocks, log_words: Array) -> tuple[Array, Array]:
    """Document × cluster, and the log evidence of the block."""
    scores = block.guide + block.power[:, None] * times(block.by_document, log_words, len(block.guide))
    evidence, counted = jax.nn.logsumexp(scores, axis=1), block.power > 0
    return jnp.exp(scores - evidence[:, None]) * counted[:, None], jnp.where(counted, evidence, 0).sum()


def _sweep(topics: Topics, blocks: Blocks, model: Model) -> tuple[Topics, Array]:
    log_words = jnp.log(topics.word_probabilities)

    def in_block(counts: Array, block: Blocks) -> tuple[Array, Array]:
        members, evidence = _memberships(block, log_words)
        return counts + times(block.by_word, members, len(counts)), evidence

    counts, evidence = lax.scan(in_block, jnp.zeros_like(log_words), blocks)
    counts, total = lax.psum((counts, evidence.sum()), AXIS)
    return topic_step(topics, counts, *model), total


@jax.jit
def sweep(topics: Topics, blocks: Blocks, model: Model) -> tuple[Topics, Array]:
    """New topics, and the log evidence of all the documents under the old."""
    sharded = partial(jax.shard_map, mesh=mesh(), in_specs=(WHOLE, SPLIT, WHOLE), out_specs=WHOLE, check_vma=False)
    swept: tuple[Topics, Array] = sharded(_sweep)(topics, blocks, model)
    return swept
