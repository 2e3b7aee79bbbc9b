"""The clusters that the chains start from: the neighbour graph's communities, merged down to a count."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.inference.chunks import on_all_cores
from crosstopic.inference.matching.graph import NEIGHBOURS, communities, neighbour_graph
from crosstopic.inference.matching.points import adding, unit, whitening
from crosstopic.models.views import Floats, Ints

REPLICATES = 4  # runs of Leiden, of which the one that fits best is kept
MOST_BROAD = 12  # clusters at level 1, if their count is not given
PRICE = 0.17  # of mean cosine that level 1 must gain for e times as many clusters
FINE_PRICE = 0.05  # the same for a finer level
BRANCHING = 3  # a level has so many times the clusters of the one before
LEAST_FINE = 25  # documents in the mean cluster of a finer level
MOST_FINE = 250  # clusters in a finer level
LABELLED_SHARE = 0.3  # labelled documents together weigh at least this much beside the others
WITHIN_SHRINKAGE = 0.4


class Start(NamedTuple):
    """One level's clusters, numbered in order of their parents."""

    clusters: Ints  # document
    directions: Floats  # cluster × dimension
    parents: Ints  # cluster
    fit: float  # the documents' mean cosine with their clusters' directions

    def nearest(self, points: Floats, parents: Ints | int = 0) -> Ints:
        """Each point's nearest cluster among its parent's children."""
        cosines = points @ self.directions.T
        return np.asarray((cosines - 4 * (self.parents != np.reshape(parents, (-1, 1)))).argmax(1))


def merges(sums: Floats, parents: Ints, n_held: int) -> Iterator[Ints]:
    """Each group's number, before any merge and after each: Ward's method on the sphere, from the groups' sums.

    Only groups with one parent merge, and the first `n_held` stay apart.
    """
    products, numbers = sums.astype(float) @ sums.T, np.arange(len(sums))
    barred = (parents[:, None] != parents) | (numbers[:, None] == numbers) | (np.maximum.outer(numbers, numbers) < n_held)

    def losses(rows: Ints) -> Floats:
        squares = np.maximum(np.diag(products), 0)
        merged = np.sqrt(np.maximum(squares[rows, None] + squares + 2 * products[rows], 0))
        return np.where(barred[rows], np.inf, np.sqrt(squares[rows, None]) + np.sqrt(squares) - merged)

    costs = losses(numbers)
    yield numbers
    while np.isfinite(costs.flat[best := costs.argmin()]):
        kept, gone = sorted(divmod(int(best), len(costs)))
        products[kept] += products[gone]
        products[:, kept] += products[:, gone]
        barred[gone] = barred[:, gone] = True
        costs[[kept, gone]] = losses(np.array([kept, gone]))
        costs[:, [kept, gone]] = costs[[kept, gone]].T
        yield (numbers := np.where(numbers == gone, kept, numbers))


class Graph:
    """A sample of documents with their neighbours. `labels` are clusters that the user has given, or −1."""

    def __init__(self, rng: np.random.Generator, points: Floats, languages: Ints, labels: Ints | None = None) -> None:
        self.points, self._rng = points, rng
        self.labels = np.full(len(points), -1) if labels is None else labels
        self._edges: sparse.csr_array = neighbour_graph(points, languages, min(NEIGHBOURS, len(points) // 20 + 1))

    def _groups(self, seed: int, count: int, parents: Ints, labels: Ints) -> Ints:
        """More groups than `count` if there are the documents, each within one parent. Labels are the first."""
        for resolution in max(count / 3, 4) * 3.0 ** np.arange(3):
            found = communities(self._edges, resolution, seed)
            keys = np.where(labels < 0, (found + 2 + labels.max()) * (parents.max() + 1) + parents, labels)
            if (groups := np.unique(keys, return_inverse=True)[1]).max() >= 1.5 * count:
                return groups
        spare = np.flatnonzero(labels < 0)[: 2 * count]  # single documents make up the number
        groups[spare] = groups.max() + 1 + np.arange(len(spare))
        return np.unique(groups, return_inverse=True)[1]

    def _settled(self, weighted: Floats, clusters: Ints, parents: Ints, labels: Ints) -> Start:
        """Spherical k-means, in which no cluster loses its last document."""
        start = Start(clusters, weighted[:0], np.zeros(clusters.max() + 1, int), 0)
        start.parents[clusters] = parents
        for _ in range(10):
            start = start._replace(clusters=clusters, directions=unit(adding(clusters, len(start.parents)) @ weighted))
            clusters = np.where(labels < 0, start.nearest(self.points, parents), labels)
            if np.mean(clusters != start.clusters) < 0.002 or len(np.unique(clusters)) < len(start.parents):
                break
        return start._replace(fit=float((self.points * start.directions[start.clusters]).sum(1).mean()))

    def replicates(self, counts: Sequence[int], parents: Ints | None = None, n: int = REPLICATES) -> list[list[Start]]:
        """Count × replicate, best first. With `parents`, each document's cluster at the level above, they are nested."""
        labels = self.labels if parents is None else np.full(len(self.points), -1)
        above = np.zeros(len(labels), int) if parents is None else parents
        pull = max(LABELLED_SHARE * len(labels) / max(np.sum(labels >= 0), 1), 1)
        weighted = self.points * np.where(labels < 0, 1, pull).astype(np.float32)[:, None]

        def replicate(seed: int) -> list[Start]:
            groups = self._groups(seed, max(counts), above, labels)
            group_parents = np.zeros(groups.max() + 1, int)
            group_parents[groups] = above
            tree = list(merges(adding(groups, len(group_parents)) @ weighted, group_parents, labels.max() + 1))
            cuts = (tree[np.clip(len(group_parents) - count, 0, len(tree) - 1)] for count in counts)
            numbered = (np.unique(group_parents * len(cut) + cut, return_inverse=True)[1] for cut in cuts)
            return [self._settled(weighted, numbers[groups], above, labels) for numbers in numbered]

        found = on_all_cores(replicate, self._rng.integers(1, 2**31, n).tolist())
        return [sorted(starts, key=lambda start: -start.fit) for starts in zip(*found, strict=True)]

    def broad_counts(self, least: int = 2) -> range:
        """The counts that level 1 may have."""
        least = max(min(least, len(self.points)), self.labels.max() + 1)
        return range(least, max(min(MOST_BROAD, len(self.points) // 5), least) + 1)

    def broad(self, n_clusters: int | None) -> Start:
        """Level 1, with `n_clusters` or else the count that is best worth its price."""
        tried = self.replicates([n_clusters] if n_clusters else self.broad_counts())
        return max((starts[0] for starts in tried), key=worth)

    def finer(self, parents: Ints, n_parents: int, n_documents: int) -> Start | None:
        """The level below the clusters `parents`, if the documents, of which these are a sample, bear one."""
        count = BRANCHING * n_parents
        if count > min(MOST_FINE, n_documents / LEAST_FINE) or len(np.unique(parents)) < n_parents:
            return None
        start = self.replicates([count], parents, 2)[0][0]
        before = np.linalg.norm(adding(parents, n_parents) @ self.points, axis=1).sum() / len(parents)
        return start if start.fit - before > FINE_PRICE * np.log(BRANCHING) else None


def worth(start: Start) -> float:
    """A start's fit, less the price of its clusters."""
    return start.fit - PRICE * float(np.log(len(start.parents)))


def discriminating(points: Floats, start: Start) -> Floats:
    """The map that shrinks the directions along which documents vary within clusters, as Fisher's discriminant does."""
    members = adding(start.clusters, len(start.parents))
    means = members @ points / np.maximum(members.sum(1), 1)[:, None]
    return whitening(points - means[start.clusters], 1, WITHIN_SHRINKAGE)
