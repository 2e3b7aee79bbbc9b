"""The user's edits as steps that carry a document's probabilities from the fitted clusters to the edited ones."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from crosstopic.inference.linalg import directions, group_means, one_hot, principal_axes, unit
from crosstopic.inference.matching.embedding.ward import merges
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.sparse import group_matrix
from crosstopic.models.views import Floats, Ints


class Step(NamedTuple):
    """Clusters are regrouped, or one is split. Arrays by language have a last row for any that the corpus lacked."""

    routes: Ints  # language × cluster: where that part goes
    poles: Floats  # piece × dimension: κ μ, for the pieces of a cluster that is split
    offsets: Floats  # language × piece
    ends: Ints  # piece: its cluster. The lowest is the one that is split

    @classmethod
    def regrouping(cls, routes: Ints) -> "Step":
        return cls(routes, np.zeros((0, 0), np.float32), np.zeros((len(routes), 0), np.float32), np.zeros(0, int))

    @property
    def n_clusters(self) -> int:
        """How many numbers there are afterwards. Those of clusters that have gone stay unused."""
        return max(self.routes.shape[1], int(self.routes.max()) + 1, int(self.ends.max(initial=0)) + 1)

    def __call__(self, probabilities: Floats, points: Floats, languages: Ints) -> Floats:
        """Document × cluster, afterwards."""
        after = np.zeros((len(probabilities), self.n_clusters))
        for language in np.unique(languages):
            rows = languages == language
            after[rows] = probabilities[rows] @ one_hot(self.routes[language], self.n_clusters)
        if len(self.ends):
            pieces = softmax(points @ self.poles.T + self.offsets[languages], axis=1).astype(float)
            pieces *= after[:, [self.ends.min()]] / pieces.sum(1, keepdims=True)
            after[:, self.ends.min()] = 0
            after += pieces @ one_hot(self.ends, self.n_clusters)
        return after


def _two_means(points: Floats) -> Ints:
    """From the two sides of the first principal axis."""
    halves: Ints = (points @ principal_axes(points)[1][:, 0] > 0).astype(int)
    for _ in range(20):
        halves = (points @ directions(points, halves, 2).T).argmax(1)
    return halves


def split(points: Floats, languages: Ints, children: Ints, routes: Ints, cluster: int) -> tuple[Step, Ints] | None:
    """The step that splits the cluster of these documents, and their clusters after it. None if they are all alike.

    Its `children` at the next level are gathered in two. With only one, the documents are divided by how they differ
    within their languages, so that the halves are themes and not languages. The larger half keeps the number.
    """
    pieces: Ints = np.unique(children, return_inverse=True)[1]
    means: Floats = np.zeros((len(routes), points.shape[1]), np.float32)
    if not pieces.any():
        means = group_means(points, languages, len(routes))
        pieces = _two_means(residuals := points - means[languages])
        if np.ptp(pieces) == 0 or np.abs(residuals).max() < 1e-3:
            return None
    sums, sizes = group_matrix(pieces, int(pieces.max()) + 1) @ points, np.bincount(pieces)
    halves = [numbers for numbers, _ in merges(sums, np.zeros(len(sums), int), 0)][-2]
    ends = np.where(halves == np.bincount(halves, sizes).argmax(), cluster, routes.shape[1])
    poles = TUNING.kappa * unit(sums)
    if means.any():
        poles = TUNING.kappa * group_means(points - means[languages], pieces, 2)
    offsets = np.log(sizes) - means @ poles.T - means.any() * (poles**2).sum(1) / (2 * TUNING.kappa)
    return Step(routes, poles.astype(np.float32), offsets.astype(np.float32), ends), ends[pieces]


def nested(clusters: Ints, parents: Ints, above: Ints) -> tuple[Ints, Ints, Ints]:
    """A finer level, once its documents are in the clusters `above`. A cluster that these divide becomes several.

    The piece that stays with its parent keeps the number, or else the largest. Returns the documents' clusters, and
    each cluster's parent and earlier number.
    """
    placed, width = clusters >= 0, above.max() + 1
    keys, pieces, sizes = np.unique((clusters * width + above)[placed], return_inverse=True, return_counts=True)
    earlier, holder = np.divmod(keys, width)
    order = np.lexsort((-sizes, holder != parents[earlier], earlier))
    order = order[np.argsort(np.diff(earlier[order], prepend=-1) == 0, kind="stable")]
    found = clusters.copy()
    found[placed] = np.argsort(order)[pieces]
    return found, holder[order], earlier[order]
