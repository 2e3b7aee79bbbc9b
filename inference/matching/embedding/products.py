"""Sparse × dense products in JAX."""

from typing import NamedTuple, Self

import jax
import numpy as np
from jax import Array

from crosstopic.inference.xla import round_up
from crosstopic.models.views import Sparse

WIDTH = 16  # entries in each piece of a row


class Pieces(NamedTuple):
    """A sparse matrix with its rows cut into pieces of one width, so that no row is padded to the longest."""

    columns: Array  # piece × WIDTH
    values: Array  # piece × WIDTH
    rows: Array  # piece

    @classmethod
    def of(cls, matrix: Sparse) -> Self:
        lengths = np.diff(matrix.indptr)
        pieces = -(-lengths // WIDTH)
        places = np.arange(matrix.nnz) + np.repeat((np.cumsum(pieces) - pieces) * WIDTH - matrix.indptr[:-1], lengths)
        shape = round_up(pieces.sum(), 1024), WIDTH
        columns, values, rows = np.zeros(shape, np.int32), np.zeros(shape, np.float32), np.zeros(shape[0], np.int32)
        columns.reshape(-1)[places], values.reshape(-1)[places] = matrix.indices, matrix.data
        rows[: pieces.sum()] = np.repeat(np.arange(len(pieces)), pieces)
        return cls(*jax.device_put((columns, values, rows)))


def times(matrix: Pieces, dense: Array, n_rows: int) -> Array:
    """The product, which has `n_rows` rows."""
    columns = (matrix.columns[:, j] for j in range(WIDTH))
    gathered = (dense.at[at].get(mode="promise_in_bounds", wrap_negative_indices=False) for at in columns)
    pieces = sum(matrix.values[:, j, None] * rows for j, rows in enumerate(gathered))
    return jax.ops.segment_sum(pieces, matrix.rows, n_rows)
