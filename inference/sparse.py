"""Operations on each row of a sparse matrix. A row's result never depends on the other rows."""

from copy import copy
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.models.views import Bools, Floats, Ints, Sparse


def _like(matrix: Any, values: Any, indices: Any, starts: Any) -> Sparse:
    """The same entries, in the same order, from other arrays.

    SciPy's constructor checks its arguments, which for a single record costs more than all the arithmetic.
    """
    result = copy(matrix if isinstance(matrix, sparse.csr_array) else sparse.csr_array(matrix))
    result.data, result.indices, result.indptr = values, indices, starts
    return result


def compact(matrix: Any) -> Sparse:
    """Compressed rows with 32-bit values and indices, which the top-n product needs on both sides."""
    matrix = matrix.tocsr() if sparse.issparse(matrix) else sparse.csr_array(matrix)
    return _like(matrix, matrix.data.astype(np.float32, copy=False), *sparse.safely_cast_index_arrays(matrix))


def with_values(matrix: Sparse, values: Any) -> Sparse:
    """The same entries with other values."""
    return _like(matrix, np.array(values, np.float32), matrix.indices.copy(), matrix.indptr.copy())


def entry_rows(matrix: Sparse) -> Ints:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def entry_ranks(matrix: Sparse) -> Ints:
    """The place of each stored entry in its row."""
    ranks: Ints = np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], np.diff(matrix.indptr))
    return ranks


def row_entries(matrix: Sparse, row: int) -> tuple[Ints, Floats]:
    """One row's columns and values, far quicker than `matrix[[row]]`."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span], matrix.data[span]


def indicator(matrix: Sparse) -> Sparse:
    return with_values(matrix, matrix.data > 0)


def scale_rows(matrix: Sparse, factors: Any) -> Sparse:
    return with_values(matrix, matrix.data * np.repeat(np.asarray(factors, np.float32), np.diff(matrix.indptr)))


def row_shares(matrix: Sparse, least: float) -> Sparse:
    """Rows that sum to 1, unless their sum is not much above `least`."""
    return scale_rows(matrix, 1 / (matrix.sum(axis=1) + least))


def unit_rows(matrix: Sparse) -> Sparse:
    """Rows of length 1."""
    squares = _like(matrix, np.square(matrix.data, dtype=np.float32), matrix.indices, matrix.indptr)
    return scale_rows(matrix, (squares.sum(axis=1) + 1e-12) ** -0.5)


def group_matrix(groups: Ints, n_groups: int, weights: Any = None) -> Sparse:
    """Group × row: from the left, it adds up the rows of each group. Rows of group −1 or of weight 0 are left out."""
    values = np.ones(len(groups), np.int8) if weights is None else np.asarray(weights, np.float32)
    kept = np.flatnonzero(values * (groups >= 0))
    kept = kept[np.argsort(groups[kept], kind="stable")].astype(np.int32)
    starts = np.searchsorted(groups[kept], np.arange(n_groups + 1)).astype(np.int32)
    return sparse.csr_array((values[kept], kept, starts), (n_groups, len(groups)))


def lookup(matrix: Sparse, rows: Ints, columns: Ints) -> Floats:
    """`matrix[rows, columns]` as a dense array. Rows and columns beyond the matrix read as zero."""
    rows, columns = np.broadcast_arrays(rows, columns)
    if not (matrix.nnz and rows.size):
        return np.zeros(rows.shape, np.float32)
    if matrix.shape[0] == 1 and matrix.has_canonical_format:  # one record's, without SciPy's checks
        places = np.minimum(np.searchsorted(matrix.indices, columns), matrix.nnz - 1)
        result: Floats = np.where((matrix.indices[places] == columns) & (rows == 0), matrix.data[places], 0)
        return result
    inside = (rows < matrix.shape[0]) & (columns < matrix.shape[1])
    values: Floats = matrix[(rows * inside).ravel(), (columns * inside).ravel()].reshape(rows.shape) * inside
    return values


def starts_of(lengths: Ints | Bools) -> Ints:
    """In 32 bits where they fit, since SciPy gives a matrix's columns the type of its starts."""
    starts = np.concatenate([[0], np.cumsum(lengths)])
    return starts.astype(np.int32 if starts[-1] < 2**31 else np.int64)


def spans(starts: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """The members of the chosen groups, and each one's place in `chosen`."""
    lengths = starts[chosen + 1] - starts[chosen]
    owners = np.repeat(np.arange(len(chosen)), lengths)
    return np.arange(len(owners)) + (starts[chosen] - np.cumsum(lengths) + lengths)[owners], owners
