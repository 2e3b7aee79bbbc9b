"""Independent partitions of resampled documents, and the number of clusters on which they agree best."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from crosstopic.inference.matching.alignment import joint_points
from crosstopic.inference.matching.kmeans import agreements, consensus, kmeans
from crosstopic.inference.matching.refinement import Known, predictability
from crosstopic.inference.matching.spaces import Space, one_hot, unit
from crosstopic.models.views import Floats, Ints

REPLICATES = 16
RESAMPLED = 0.7  # the share of the documents that each replicate sees
# Two languages' overlap falls as the count grows, which keeps single stories from becoming clusters. A language that
# stands alone has no overlap, and is given one that falls by this much for each factor of e.
_LONE_DECLINE = 0.15


def rank_for(n_clusters: int) -> int:
    """The principal components that are enough for so many clusters."""
    return 48 if n_clusters <= 12 else 96 << ((n_clusters - 1) // 45).bit_length()


class Family:
    """Languages that shared words tie together, or one language alone, and their documents one after another."""

    def __init__(self, rng: np.random.Generator, spaces: Sequence[Space], strengths: Floats, known: Known) -> None:
        self.spaces, self._strengths, self._rng = spaces, strengths, rng
        self.rows = np.concatenate([space.rows for space in spaces])
        self.known = known.rows(self.rows)
        self._replicates: dict[int, list[tuple[Floats, Ints]]] = {}
        self._partitions: dict[int, list[Ints]] = {}

    def split(self, values: Floats) -> list[Floats]:
        """One array for each language."""
        return np.split(values, np.cumsum([len(space.rows) for space in self.spaces])[:-1])

    def _points(self, chosen: Sequence[Ints], rank: int, least: int) -> Floats:
        """A component needs about five documents to be more than noise."""
        rank = max(min(rank, max(map(len, chosen)) // 4), least)
        return joint_points(self.spaces, self._strengths, chosen, rank)

    def points(self, n_clusters: int, least: int = 0) -> Floats:
        """The joint space that all the documents shape, in enough dimensions for the clusters, and `least` at least."""
        everything, dimensions = [np.arange(len(space.rows)) for space in self.spaces], max(n_clusters + 5, least)
        return unit(self._points(everything, rank_for(n_clusters) * 2 // 3, dimensions)[:, :dimensions])

    def _replicate(self, most: int) -> tuple[Floats, Ints]:
        masks = [self._rng.permutation(len(space.rows)) < RESAMPLED * len(space.rows) for space in self.spaces]
        least = 14 if most == 48 else most // 2
        points = self._points(list(map(np.flatnonzero, masks)), int(self._rng.integers(least, most)), least)
        return points, self._rng.permutation(np.flatnonzero(np.concatenate(masks) | (self.known.labels >= 0)))

    def partitions(self, n_clusters: int) -> list[Ints]:
        """Every document's cluster by each replicate, which has its own documents, rank and seeds."""
        rank = rank_for(n_clusters)
        if rank not in self._replicates:
            self._replicates[rank] = [self._replicate(rank) for _ in range(REPLICATES)]
        if n_clusters not in self._partitions:
            found = self._partitions[n_clusters] = []
            for space, seen in self._replicates[rank]:
                spare = self._rng.integers(3, 8) if len(self.rows) >= 20 * n_clusters else self._rng.integers(0, 3)
                points = unit(space[:, : n_clusters + spare])
                few = max(1500, 30 * n_clusters)
                seen = seen[(np.arange(len(seen)) < few) | (self.known.labels[seen] >= 0)]
                seen = seen if len(seen) >= 4 * n_clusters else np.arange(len(points))
                found.append(
                    (points @ kmeans(self._rng, points[seen], n_clusters, self.known.labels[seen]).T).argmax(1)
                )
        return self._partitions[n_clusters]


class Merit(NamedTuple):
    """How well a number of clusters suits the documents."""

    n_clusters: int
    stability: float  # the replicates' mean adjusted Rand index
    predictability: float  # how well the other documents foretell each one's cluster
    balance: float  # the overlap of two languages' shares of the clusters

    @property
    def score(self) -> float:
        """All three measures favour few clusters whatever the data, which the last two terms make up for."""
        measures = self.stability + 3.5 * self.predictability + self.balance
        return measures + 0.25 * float(np.log(self.n_clusters)) - 0.75 / self.n_clusters


def _balance(first: Floats, second: Floats) -> float:
    """The overlap of two languages' shares of the clusters. One group of a single language costs little."""
    return float(np.minimum(first, second).sum() + 0.8 * np.abs(first - second).max())


def merit(families: Sequence[Family], n_clusters: int) -> Merit:
    """The mean over the families, by their documents."""
    rows = []
    for family in families:
        partitions = family.partitions(n_clusters)
        parts = family.split(one_hot(consensus(partitions, n_clusters).argmax(1), n_clusters))
        foretold = np.average(list(map(predictability, family.spaces, parts)), weights=list(map(len, parts)))
        overlaps = [_balance(a.mean(0), b.mean(0)) for a, b in combinations(parts, 2)]
        balance = np.mean(overlaps) if overlaps else 1 - _LONE_DECLINE * np.log(n_clusters)
        rows.append([agreements(partitions, n_clusters).mean(), foretold, balance])
    return Merit(n_clusters, *np.average(rows, axis=0, weights=[len(family.rows) for family in families]).tolist())


def search(measure: Callable[[int], Merit], least: int, most: int) -> list[Merit]:
    """The merits of the counts that were tried, best first.

    Counts grow by a fifth at a time until they are clearly past their best, and then close in on it.
    """
    tried: dict[int, Merit] = {}

    def best() -> Merit:
        return max(tried.values(), key=lambda found: found.score)

    count = least
    while count <= most:
        tried[count] = measure(count)
        doublings = np.log2(count / best().n_clusters)
        if count >= 10 and doublings >= 1 and tried[count].score < best().score - 0.4 + 0.13 * doublings:
            break
        count = min(max(count + 1, round(count * 1.2)), max(most, count + 1))
    for _ in range(4):
        centre = best().n_clusters
        below = max((count for count in tried if count < centre), default=centre)
        above = min((count for count in tried if count > centre), default=centre)
        tried |= {count: measure(count) for count in {(below + centre) // 2, (centre + above) // 2} - set(tried)}
    return sorted(tried.values(), key=lambda found: -found.score)
