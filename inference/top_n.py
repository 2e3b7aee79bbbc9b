"""The largest entries of each row of a sparse matrix or product. A row's result never depends on the other rows."""

from functools import lru_cache

import numpy as np
from scipy import sparse

from crosstopic.inference.parallel import n_cores
from crosstopic.inference.sparse import compact, entry_ranks, entry_rows, group_matrix, starts_of, with_values
from crosstopic.models.views import Sparse

try:
    from sparse_dot_topn import sp_matmul_topn
except ImportError:  # it has no build for Linux on Arm
    sp_matmul_topn = None

MOST_RESERVED = 1 << 28  # the library reserves rows × n entries, and counts them in 32 bits
_SORTED = 4096  # rows at a time


def _by_entry(matrix: Sparse, least: int = 0) -> sparse.csr_matrix:
    """The matrix with each entry in a column of its own, and at `least` so many columns."""
    arrays = matrix.data, np.arange(matrix.nnz, dtype=np.int32), matrix.indptr
    return sparse.csr_matrix(arrays, (matrix.shape[0], max(matrix.nnz, least)))


def _by_sorting(left: sparse.csr_matrix, right: sparse.csr_matrix, n: int) -> sparse.csr_matrix:
    """What the library gives, more slowly, and with ties in order of column."""
    blocks = []
    for product in (left[at : at + _SORTED] @ right for at in range(0, left.shape[0], _SORTED)):
        order = np.lexsort((product.indices, -product.data, entry_rows(product)))
        kept = (entry_ranks(product) < n) & (product.data[order] > 0)
        arrays = product.data[order[kept]], product.indices[order[kept]], starts_of(kept)[product.indptr]
        blocks.append(sparse.csr_matrix(arrays, product.shape))
    return sparse.vstack(blocks, format="csr")


def _top_product(left: sparse.csr_matrix, right: sparse.csr_matrix, n: int) -> sparse.csr_matrix:
    if not (left.nnz and right.nnz):
        return sparse.csr_matrix((left.shape[0], right.shape[1]), dtype=np.float32)
    if not sp_matmul_topn:
        return _by_sorting(left, right, n)
    if left.shape[0] > (most := max(MOST_RESERVED // n, 1)):
        parts = [_top_product(left[at : at + most], right, n) for at in range(0, left.shape[0], most)]
        return sparse.vstack(parts, format="csr")
    threads = n_cores() if left.shape[0] > 2048 else None
    return sp_matmul_topn(left, right, n, threshold=0.0, sort=True, n_threads=threads)


def top_product(left: Sparse, right: Sparse, n: int) -> Sparse:
    """The n largest entries in each row of `left @ right`, largest first."""
    left, right = compact(left), compact(right)
    if 50 * left.nnz < right.shape[0]:  # the library copies all of `right`, of which a few records need little
        return compact(_top_product(_by_entry(left), sparse.csr_matrix(right[left.indices]), n))
    return compact(_top_product(sparse.csr_matrix(left), sparse.csr_matrix(right), n))


@lru_cache(8)
def _identity(size: int) -> sparse.csr_matrix:
    return sparse.identity(size, np.float32, "csr")


def top(matrix: Sparse, n: int) -> Sparse:
    """The n largest entries in each row, largest first. No row may have a column twice."""
    matrix, n = compact(matrix), min(n, matrix.shape[1])
    # With fewer than n columns the library would break ties otherwise, so that a row depended on its batch.
    best = _top_product(_identity(matrix.shape[0]), _by_entry(matrix, n), n)
    return sparse.csr_array((best.data, matrix.indices[best.indices], best.indptr), matrix.shape)


def trimmed(matrix: Sparse, n: int) -> Sparse:
    """The entries of `top`, in order of column. It is much quicker where few rows have more than n."""
    long = np.diff(matrix.indptr) > n
    kept = with_values(matrix, matrix.data * ~np.repeat(long, np.diff(matrix.indptr)))
    kept.eliminate_zeros()
    if long.any():
        kept = compact(kept + group_matrix(np.flatnonzero(long), len(long)) @ top(matrix[long], n))
    kept.sort_indices()
    return kept
