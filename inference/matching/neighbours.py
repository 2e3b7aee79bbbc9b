"""Documents and words in a space that languages share, and what lies nearest in another language."""

import numpy as np
from scipy import sparse

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.search import candidates
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.matching.weighting import weigh, word_weights
from crosstopic.inference.parallel import in_chunks
from crosstopic.inference.sparse import unit_rows
from crosstopic.models.views import Floats, Ints, Sparse

Found = tuple[Ints, Floats]  # query × rank: the nearest targets, and their scores

MOST_HELD = 1 << 26  # cosines. More are worked out again whenever they are needed
MOST_COMPARED = 1 << 33  # pairs. With more, each query is compared with its likely neighbours alone
_SPARE = 32  # of those, beside the ones that are wanted
_HUB_SAMPLE = 5000
_DENSE_SHARE = 1 / 14
_LEAST_CONTEXT = 0.01  # of a context of length 1. Smaller entries are most of the work, and hardly change the result


def _split(first: Sparse, second: Sparse) -> tuple[tuple[Floats, Floats], tuple[Sparse, Sparse]]:
    """Both sides' commonest columns, which would cost most in a sparse product, as dense arrays, and their others."""
    shares = [np.bincount(side.indices, minlength=side.shape[1]) / side.shape[0] for side in (first, second)]
    common = np.sqrt(shares[0] * shares[1]) > _DENSE_SHARE
    return (first[:, common].toarray(), second[:, common].toarray()), (first[:, ~common], second[:, ~common])


class Products:
    """Inner products of the rows of two sparse matrices."""

    def __init__(self, first: Sparse, second: Sparse) -> None:
        self.shape, (self.dense, self.rest) = (first.shape[0], second.shape[0]), _split(first, second)
        self._by_column = self.rest[1].T.tocsr()

    def __getitem__(self, rows: Ints | slice) -> Floats:
        """Some rows of the first × all of the second."""
        products: Floats = self.dense[0][rows] @ self.dense[1].T
        products += (self.rest[0][rows] @ self._by_column).toarray()
        return products

    def at(self, rows: Ints, others: Ints) -> Floats:
        """Those of each of the rows with its own `others` of the second."""
        rest = self.rest[0][rows.repeat(others.shape[1])].multiply(self.rest[1][others.ravel()]).sum(axis=1)
        return np.asarray(
            np.einsum("rd,rod->ro", self.dense[0][rows], self.dense[1][others]) + rest.reshape(others.shape)
        )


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

    def best(costs: Floats, targets: Ints) -> Found:
        order = np.lexsort((targets, costs))[:, :limit]
        return np.take_along_axis(targets, order, 1), 0 - np.take_along_axis(costs, order, 1)

    def among_all(rows: Ints) -> Found:
        targets = np.argpartition(costs := penalties - cosines[rows], limit - 1)[:, :limit]
        return best(np.take_along_axis(costs, targets, 1), targets)

    if back.shape[1] >= 10 * few:
        penalties += np.concatenate(in_chunks(hubness, n_targets, _chunk(back.shape[1]))) / 2
    if isinstance(cosines, Products) and n_queries * n_targets > MOST_COMPARED and n_targets > 4 * (limit + _SPARE):
        some = candidates(cosines.dense, cosines.rest, penalties, limit + _SPARE)
        chunks = in_chunks(lambda at: best(penalties[some[at]] - cosines.at(at, some[at]), some[at]), n_queries, 512)
    else:
        chunks = in_chunks(among_all, n_queries, _chunk(n_targets))
    found, scores = zip(*chunks, strict=True)
    return np.vstack(found), np.vstack(scores)


def nearest(first: Sparse, second: Sparse, limit: int) -> tuple[Found, Found]:
    """For each of the first points its nearest among the second, and the other way round.

    A score is a cosine, less half the target's mean cosine with its own nearest queries: some targets are near
    everything (Conneau and others' CSLS).
    """
    firsts, seconds = (slice(None, None, -(-side.shape[0] // _HUB_SAMPLE)) for side in (first, second))
    if first.shape[0] * second.shape[0] > MOST_HELD:
        forth = _found(Products(first, second), Products(second, first[firsts]), limit)
        return forth, _found(Products(second, first), Products(first, second[seconds]), limit)
    held = np.vstack(in_chunks(Products(first, second).__getitem__, first.shape[0], _chunk(second.shape[0])))
    return _found(held, held[firsts].T, limit), _found(held.T, held[:, seconds], limit)
