"""Each record's few candidates, from several ranked lists of keywords."""

from collections.abc import Mapping
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crosstopic.inference.sparse import compact, entry_ranks, entry_rows, lookup, with_values
from crosstopic.inference.top_n import top
from crosstopic.models.views import Bools, Floats, Ints, Sparse

type Scores = dict[str, Sparse]  # records × keywords, by name


class Shortlist(NamedTuple):
    """Records × candidates: keywords, best first, and which of them are not padding."""

    keywords: Ints
    valid: Bools

    @classmethod
    def best(cls, scores: Sparse, width: int) -> Self:
        best, shape = top(scores, width), (scores.shape[0], width)
        keywords, valid = np.zeros(shape, np.int32), np.zeros(shape, bool)
        places = entry_rows(best), entry_ranks(best)
        keywords[places], valid[places] = best.indices, True
        return cls(keywords, valid)

    def of(self, matrix: Sparse) -> Floats:
        """The candidates' entries in a records × keywords matrix."""
        matrix.sum_duplicates()
        return lookup(matrix, np.arange(len(self.keywords))[:, None], self.keywords)

    def matrix(self, values: Floats, n_keywords: int) -> Sparse:
        """Records × keywords, from a value for each candidate."""
        kept = self.valid & (values > 0)
        return compact(
            sparse.coo_array((values[kept], (np.nonzero(kept)[0], self.keywords[kept])), (len(kept), n_keywords))
        )


def widened(matrix: Sparse, n_columns: int) -> Sparse:
    """With empty columns for the keywords that came later."""
    if matrix.shape[1] == n_columns:
        return matrix
    return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], n_columns))


def fuse(
    scores: Scores, weights: Mapping[str, float], length: int, allowed: Bools, given: Sparse | None
) -> tuple[Sparse, Scores]:
    """Reciprocal rank fusion (Cormack and others, 2009) of the weighted lists, and each one's reciprocal ranks.

    A list has at most `length` keywords, which are allowed and not already `given` to the record.
    """
    ranks, fused = {}, sparse.csr_array((next(iter(scores.values())).shape[0], len(allowed)), dtype=np.float32)
    for name, weight in weights.items():
        usable = allowed[(matrix := scores[name]).indices]
        if given is not None:
            usable &= lookup(given, entry_rows(matrix), matrix.indices) == 0
        listed = top(with_values(matrix, matrix.data * usable), length)
        ranks[name] = reciprocals = widened(with_values(listed, 4 / (4 + entry_ranks(listed))), len(allowed))
        reciprocals.sort_indices()
        fused += with_values(reciprocals, weight * reciprocals.data)
    return fused, ranks
