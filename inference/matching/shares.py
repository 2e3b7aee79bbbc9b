"""Clusters' shares of groups of documents, with intervals for all that is not known of them."""

import numpy as np
from scipy.special import betaincinv, ndtri, softmax

from crosstopic.inference.linalg import directions, group_means, one_hot
from crosstopic.inference.matching.prediction import BARRED, Level
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.models.views import Bools, Floats, Ints

TAIL = 0.05  # on each side of an interval
_MOST_RIVALS = 30_000  # documents by which it is judged where the doubtful ones may belong


def estimated_level(points: Floats, clusters: Ints, n_clusters: int) -> Level:
    sizes = np.bincount(clusters[clusters >= 0], minlength=n_clusters) + 1e-30
    return Level(TUNING.kappa * directions(points, clusters, n_clusters), sizes, np.zeros(n_clusters, int))


def rivals(level: Level, points: Floats, clusters: Ints) -> Floats:
    """Document × cluster: where it belongs if not in its own."""
    scores = level.scores(points) + BARRED * (2 * (level.sizes < 1) + one_hot(clusters, len(level.sizes)))
    return np.asarray(softmax(scores, axis=1))


def mixups(points: Floats, clusters: Ints, chances: Floats, n_clusters: int) -> Floats:
    """Cluster × cluster: how many of the documents that are in the first are expected to belong in the second.

    The posterior's `chances` of their clusters are too high, since the space was learned from the same words. So a
    document that has a point is no surer than that makes it, at a concentration that fits the rate of mistakes.
    """
    level, placed = estimated_level(points, clusters, n_clusters), np.flatnonzero(clusters >= 0)
    some = np.union1d(placed[:: len(placed) // _MOST_RIVALS + 1], placed[np.unique(clusters[placed], True)[1]])
    points, own = points[some] * (TUNING.mixup_kappa / TUNING.kappa), one_hot(clusters[some], n_clusters)
    by_point = (softmax(level.scores(points), axis=1) * own).sum(1)
    staying = np.minimum(chances[some], np.where(points.any(1), by_point, 1))[:, None]
    places = group_means(
        staying * own + (1 - staying) * rivals(level, points, clusters[some]), clusters[some], n_clusters
    )
    return np.asarray(level.sizes[:, None] * places, np.float32)


def match_spread(sizes: Floats, confidence: Floats, doubtful: Bools) -> Floats:
    """Language × cluster: the standard deviation that doubt about its match gives to the root of a part's share.

    Each language draws a cluster's border a little differently, the more so the less sure the match. That acts as a
    limit on the sample's size, which is the same for the root of any share. A part that is missing may be as large as
    the cluster's others, if those are all `doubtful` or its language has a doubtful part that has no partner.
    """
    present, shares = sizes > 0, sizes / np.maximum(sizes.sum(1, keepdims=True), 1)
    stray = (doubtful & (present.sum(0) == 1)).any(1, keepdims=True)
    hidden = ~present & (stray | (doubtful | ~present).all(0))
    return np.asarray(np.maximum(TUNING.border_spread * np.sqrt(1 - confidence), hidden * np.sqrt(shares.max(0))))


def intervals(counts: Floats, mixed: Floats, languages: Floats, spread: Floats) -> tuple[Floats, Floats]:
    """Group × cluster: the lowest and highest share. The three doubts' distances add up as their squares.

    Args:
        counts: group × cluster, the documents.
        mixed: from `mixups`.
        languages: group × language, the documents.
        spread: from `match_spread`.
    """
    totals, z = counts.sum(1, keepdims=True), ndtri(1 - TAIL)
    shares = counts / totals

    # Sampling: Jeffreys's interval.
    low, high = (betaincinv(counts + 0.5, totals - counts + 0.5, tail) for tail in (TAIL, 1 - TAIL))

    # Documents in wrong clusters pull every group toward the whole. Undoing that to first order moves the shares,
    # and adds to their variance (Hopkins and King's correction).
    undoing = 2 * np.eye(len(mixed)) - mixed.T / np.maximum(mixed.sum(0), 1e-9)[:, None]
    undone = shares @ undoing
    misplacing = z**2 * np.maximum(shares @ undoing**2 - undone**2 - shares * (1 - shares), 0) / totals

    # The match matters as far as a group's mix of languages is unlike that of all groups.
    unlike = languages / totals - languages.sum(0) / totals.sum()
    reach, roots = z * np.sqrt(unlike**2 @ spread**2), np.sqrt(shares)
    down, up = shares - np.maximum(roots - reach, 0) ** 2, (roots + reach) ** 2 - shares

    below = np.sqrt(np.maximum(shares - low, 0) ** 2 + misplacing + down**2)
    above = np.sqrt(np.maximum(high - shares, 0) ** 2 + misplacing + up**2)
    return np.maximum(np.minimum(shares, undone) - below, 0), np.minimum(np.maximum(shares, undone) + above, 1)
