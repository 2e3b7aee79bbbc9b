"""Operations on each row of a sparse matrix. A row's result never depends on the other rows."""

from copy import copy
from functools import lru_cache
from typing import Any

import numpy as np
from scipy import sparse
from sparse_dot_topn import sp_matmul_topn

from crosstopic.inference.chunks import n_cores
from crosstopic.models.views import Floats, Ints

MOST_RESERVED = 1 << 28  # the library reserves rows × n entries, and counts them in 32 bits


def _like(matrix: Any, values: Any, indices: Any, starts: Any) -> sparse.csr_array:
    """The same entries, in the same order, from other arrays.

    SciPy's constructor checks its arguments, which for a single record costs more than all the arithmetic.
    """
    result = copy(matrix if isinstance(matrix, sparse.csr_array) else sparse.csr_array(matrix))
    result.data, result.indices, result.indptr = values, indices, starts
    return result


def compact(matrix: Any) -> sparse.csr_array:
    """Compressed rows with 32-bit values and indices, which the top-n product needs on both sides."""
    matrix = matrix.tocsr() if sparse.issparse(matrix) else sparse.csr_array(matrix)
    return _like(matrix, matrix.data.astype(np.float32, copy=False), *sparse.safely_cast_index_arrays(matrix))


def with_values(matrix: sparse.csr_array, values: Any) -> sparse.csr_array:
    """The same entries with other values."""
    return _like(matrix, np.array(values, np.float32), matrix.indices.copy(), matrix.indptr.copy())


def entry_rows(matrix: sparse.csr_array) -> Ints:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def entry_ranks(matrix: sparse.csr_array) -> Ints:
    """The place of each stored entry in its row."""
    ranks: Ints = np.arange(matrix.nnz) - np.repeat(matrix.indptr[:-1], np.diff(matrix.indptr))
    return ranks


def row_entries(matrix: sparse.csr_array, row: int) -> tuple[Ints, Floats]:
    """One row's columns and values, far quicker than `matrix[[row]]`."""
    span = slice(matrix.indptr[row], matrix.indptr[row + 1])
    return matrix.indices[span], matrix.data[span]


def indicator(matrix: sparse.csr_array) -> sparse.csr_array:
    return with_values(matrix, matrix.data > 0)


def scale_rows(matrix: sparse.csr_array, factors: Any) -> sparse.csr_array:
    return with_values(matrix, matrix.data * np.repeat(np.asarray(factors, np.float32), np.diff(matrix.indptr)))


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Rows of length 1."""
    return scale_rows(matrix, (with_values(matrix, matrix.data**2).sum(axis=1) + 1e-12) ** -0.5)


def gathering(groups: Ints, n_groups: int, weights: Any = 1.0) -> sparse.csr_array:
    """The matrix that, from the left, adds up the rows of each group. Rows of weight zero are skipped."""
    values = np.broadcast_to(np.asarray(weights, np.float32), len(groups))
    kept = np.flatnonzero(values)
    kept = kept[np.argsort(groups[kept], kind="stable")].astype(np.int32)
    starts = np.searchsorted(groups[kept], np.arange(n_groups + 1)).astype(np.int32)
    return sparse.csr_array((values[kept], kept, starts), (n_groups, len(groups)))


def _by_entry(matrix: sparse.csr_array, least: int = 0) -> sparse.csr_matrix:
    """The matrix with each entry in a column of its own, and at `least` so many columns."""
    arrays = matrix.data, np.arange(matrix.nnz, dtype=np.int32), matrix.indptr
    return sparse.csr_matrix(arrays, (matrix.shape[0], max(matrix.nnz, least)))


def _top_product(left: sparse.csr_matrix, right: sparse.csr_matrix, n: int) -> sparse.csr_matrix:
    if not (left.nnz and right.nnz):
        return sparse.csr_matrix((left.shape[0], right.shape[1]), dtype=np.float32)
    if left.shape[0] > (most := max(MOST_RESERVED // n, 1)):
        parts = [_top_product(left[at : at + most], right, n) for at in range(0, left.shape[0], most)]
        return sparse.vstack(parts, format="csr")
    threads = n_cores() if left.shape[0] > 2048 else None
    return sp_matmul_topn(left, right, n, threshold=0.0, sort=True, n_threads=threads)


def top_product(left: sparse.csr_array, right: sparse.csr_array, n: int) -> sparse.csr_array:
    """The n largest entries in each row of `left @ right`, largest first."""
    left, right = compact(left), compact(right)
    if 50 * left.nnz < right.shape[0]:  # the library copies all of `right`, of which a few records need little
        return compact(_top_product(_by_entry(left), sparse.csr_matrix(right[left.indices]), n))
    return compact(_top_product(sparse.csr_matrix(left), sparse.csr_matrix(right), n))


@lru_cache(8)
def _identity(size: int) -> sparse.csr_matrix:
    return sparse.identity(size, np.float32, "csr")


def top(matrix: sparse.csr_array, n: int) -> sparse.csr_array:
    """The n largest entries in each row, largest first. No row may have a column twice."""
    matrix, n = compact(matrix), min(n, matrix.shape[1])
    # With fewer than n columns the library would break ties otherwise, so that a row depended on its batch.
    best = _top_product(_identity(matrix.shape[0]), _by_entry(matrix, n), n)
    return sparse.csr_array((best.data, matrix.indices[best.indices], best.indptr), matrix.shape)


def trimmed(matrix: sparse.csr_array, n: int) -> sparse.csr_array:
    """The entries of `top`, in order of column. It is much quicker where few rows have more than n."""
    long = np.diff(matrix.indptr) > n
    kept = with_values(matrix, matrix.data * ~np.repeat(long, np.diff(matrix.indptr)))
    kept.eliminate_zeros()
    if long.any():
        kept = compact(kept + gathering(np.flatnonzero(long), len(long)) @ top(matrix[long], n))
    kept.sort_indices()
    return kept


def lookup(matrix: sparse.csr_array, rows: Ints, columns: Ints) -> Floats:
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
