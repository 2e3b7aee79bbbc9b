"""Documents and words in a space that languages share, and what lies nearest in another language."""

from functools import partial

import numpy as np
from scipy import sparse

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.matching.weighting import weigh, word_weights
from crosstopic.inference.parallel import in_chunks
from crosstopic.inference.sparse import unit_rows
from crosstopic.models.views import Floats, Ints, Sparse

Found = tuple[Ints, Floats]  # query × rank: the nearest targets, and their scores

MOST_HELD = 1 << 26  # cosines. More are worked out again whenever they are needed
_HUB_SAMPLE = 5000
_DENSE_SHARE = 1 / 14
_LEAST_CONTEXT = 0.01  # of a context of length 1. Smaller entries are most of the work, and hardly change the result


class Products:
    """Inner products of the rows of two sparse matrices.

    The commonest words cost most in a sparse product, so those in over a `share` of the rows go through a dense one.
    """

    def __init__(self, first: Sparse, second: Sparse, share: float) -> None:
        shares = [np.bincount(side.indices, minlength=side.shape[1]) / side.shape[0] for side in (first, second)]
        common = np.sqrt(shares[0] * shares[1]) > share
        self.shape = first.shape[0], second.shape[0]
        self._dense, self._rest = first[:, common].toarray(), first[:, ~common]
        self._other_dense = (self._dense if second is first else second[:, common].toarray()).T
        self._other_rest = second[:, ~common].T.tocsr()

    def __getitem__(self, rows: Ints | slice) -> Floats:
        """Some rows of the first × all of the second."""
        products: Floats = self._dense[rows] @ self._other_dense
        products += (self._rest[rows] @ self._other_rest).toarray()
        return products


def _points(subject: Floats, shared: Sparse) -> Sparse:
    """Rows of length 1 at most: first the dimensions of the subject, and then the shared words."""
    both = sparse.hstack([sparse.csr_array(TUNING.subject_weight * unit(subject)), shared], "csr", np.float32)
    both.data /= np.hypot(1, TUNING.subject_weight)
    return both


class SearchSpace:
    """Documents by their coordinates in the joint space, their clusters and their shared words."""

    def __init__(self, collection: Collection, joint: Floats, probabilities: Floats) -> None:
        self._subject = unit(np.hstack([unit(joint), 0.5 * np.sqrt(probabilities)], dtype=np.float32))
        self._shared = weigh(shared := collection.shared_counts, word_weights(shared))

    def points(self, rows: Ints) -> Sparse:
        return _points(self._subject[rows], self._shared[rows])

    def word_points(self, rows: Ints, counts: Sparse) -> Sparse:
        """Each word as the mean of the documents that use it, less the mean of all. `counts` are for the `rows`."""
        uses = sparse.csr_array(weigh(counts, np.ones(counts.shape[1], np.float32)).T)
        subject, shared = self._subject[rows], self._shared[rows]

        def contexts(words: Ints) -> Sparse:
            context = unit_rows(uses[words] @ shared)
            context.data *= context.data >= _LEAST_CONTEXT
            context.eliminate_zeros()
            return context.copy()  # which frees the capacity of the entries that went

        return _points(uses @ (subject - subject.mean(0)), sparse.vstack(in_chunks(contexts, uses.shape[0], 128)))


def _chunk(width: int) -> int:
    return max(1, (1 << 22) // width)


def _found(cosines: Floats | Products, back: Floats | Products, limit: int) -> Found:
    """`cosines` is query × target, and `back` is target × some of the queries."""
    (n_queries, n_targets), few = cosines.shape, TUNING.hub_neighbours
    penalties, limit = np.zeros(n_targets, np.float32), min(limit, n_targets)

    def hubness(rows: Ints) -> Floats:
        return np.asarray(np.partition(back[rows], -few)[:, -few:].mean(1))

    def of_chunk(rows: Ints) -> Found:
        costs = penalties - cosines[rows]
        best = np.argpartition(costs, limit - 1)[:, :limit]
        best = np.take_along_axis(best, np.lexsort((best, np.take_along_axis(costs, best, 1))), 1)
        return best, 0 - np.take_along_axis(costs, best, 1)

    if back.shape[1] >= 10 * few:
        penalties += np.concatenate(in_chunks(hubness, n_targets, _chunk(back.shape[1]))) / 2
    found, scores = zip(*in_chunks(of_chunk, n_queries, _chunk(n_targets)), strict=True)
    return np.vstack(found), np.vstack(scores)


def nearest(first: Sparse, second: Sparse, limit: int) -> tuple[Found, Found]:
    """For each of the first points its nearest among the second, and the other way round.

    A score is a cosine, less half the target's mean cosine with its own nearest queries: some targets are near
    everything (Conneau and others' CSLS).
    """
    products = partial(Products, share=_DENSE_SHARE)
    firsts, seconds = (slice(None, None, -(-side.shape[0] // _HUB_SAMPLE)) for side in (first, second))
    if first.shape[0] * second.shape[0] > MOST_HELD:
        forth = _found(products(first, second), products(second, first[firsts]), limit)
        return forth, _found(products(second, first), products(first, second[seconds]), limit)
    held = np.vstack(in_chunks(products(first, second).__getitem__, first.shape[0], _chunk(second.shape[0])))
    return _found(held, held[firsts].T, limit), _found(held.T, held[:, seconds], limit)
