"""What the shared views say about which part of one language goes with which part of another.

A part is one language's documents in one cluster.
"""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.matching.weighting import word_trust
from crosstopic.inference.sparse import group_matrix
from crosstopic.models.views import Bools, Floats, Ints, Sparse


class Association(NamedTuple):
    """How shared words lean to some documents' clusters. Those of several languages add up."""

    excess: Floats  # word × cluster: the word's documents that are there, less the number that chance would put there
    documents: Floats  # word: those that have it
    n_documents: int

    @classmethod
    def of(cls, shared: Sparse, clusters: Ints, n_clusters: int) -> "Association":
        members = group_matrix(clusters, n_clusters)
        counts = (members @ shared.astype(np.float32)).T.toarray()
        shares = np.asarray(members.sum(1) / max(len(clusters), 1), np.float32)
        return cls(counts - counts.sum(1, keepdims=True) * shares, counts.sum(1), len(clusters))


class Agreement(NamedTuple):
    """Sums over shared words, for each cluster of one side and each cluster of the other."""

    product: Floats  # of the two sides' associations
    variance: Floats  # of `product`, were the words' signs shuffled
    correlation: Floats

    @property
    def significance(self) -> Floats:
        """Standard deviations above chance, in a permutation test on the words."""
        scores: Floats = self.product / np.sqrt(self.variance + 1e-12)
        return scores


def compare_associations(first: Association, second: Association, trusted: Bools) -> Agreement:
    """A word in few documents is shrunk toward no leaning, unless it is among those that the user vouches for."""
    both = np.flatnonzero((first.documents > 0) & (second.documents > 0))
    trust = word_trust(*(side.documents[both] / max(side.n_documents, 1) for side in (first, second)))
    weights = np.sqrt(np.where(trusted[both], 1, trust))
    left = first.excess[both] * (weights / (first.documents[both] + ~trusted[both]))[:, None]
    right = second.excess[both] * (weights / (second.documents[both] + ~trusted[both]))[:, None]
    product, squares = left.T @ right, np.outer((left**2).sum(0), (right**2).sum(0))
    return Agreement(product, (left**2).T @ right**2, product / np.sqrt(squares + 1e-12))
