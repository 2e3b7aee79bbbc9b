"""Self-training: move each document toward the clusters that its words predict.

The space keeps only the leading directions of the words. A ridge regression from all the words to the start's clusters
also finds the rarer words that tell those clusters apart. It is cross-fitted, so no document confirms its own cluster.
"""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg
from scipy.special import softmax

from crosstopic.inference.linalg import directions, group_means, principal_axes, unit
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.embedding.joint import Embedding
from crosstopic.inference.matching.prediction import BARRED, Level
from crosstopic.inference.matching.start import Start
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.matching.weighting import weigh
from crosstopic.inference.parallel import in_chunks, on_all_cores
from crosstopic.inference.sharding import all_rows
from crosstopic.models.views import Floats, Ints, Sparse

FOLDS = 5
MOST_ENTRIES = 3_000_000  # of the documents that the regression is fitted on


def _ridge(features: Sparse, targets: Floats) -> Floats:
    """Word × target coefficients, by a few steps of conjugate gradients on the dual problem."""

    def times(flat: Floats) -> Floats:
        return np.asarray((features @ (features.T @ flat.reshape(targets.shape))).ravel() + TUNING.ridge * flat)

    dual = cg(LinearOperator((targets.size,) * 2, times, dtype=np.float32), targets.ravel(), maxiter=3)[0]
    return np.asarray(features.T @ dual.reshape(targets.shape))


def _centred(values: Floats, groups: Ints) -> Floats:
    means = group_means(values, groups, groups.max() + 1).astype(np.float32)[groups]
    return np.subtract(values, means, means, casting="same_kind")


def _separation(points: Floats, clusters: Ints, groups: Ints) -> float:
    """The root mean square distance of the clusters' means from their groups'."""
    means = group_means(_centred(points, groups), clusters, clusters.max() + 1)
    return float(np.sqrt((means[clusters] ** 2).sum(1).mean())) + 1e-9


class SelfTrainer:
    """Regresses on some of the documents `nodes`, and predicts for all. `points` are those of the corpus's rows."""

    def __init__(self, corpus: Corpus, embedding: Embedding, points: Floats, nodes: Ints) -> None:
        counts, nodes = corpus.collection.views.counts, np.intersect1d(nodes, corpus.sample)
        self.corpus, self.points, self.weights = corpus, points, embedding.space.weights
        self.nodes = nodes[:: np.diff(counts.indptr)[nodes].sum() // MOST_ENTRIES + 1]
        self.features = weigh(counts[self.nodes], self.weights)
        # Where an encoder knows the language, its vectors already say more than the rarer words do.
        trust = encoder.trust[corpus.row_languages, None] if (encoder := embedding.space.pretrained) else 0
        self.pull = TUNING.self_weight * (1 - trust) * corpus.text  # dense counts, such as pixels, have no rarer words

    def refined(self, start: Start) -> Floats:
        """The points that this level's posterior sees."""
        corpus, rows, n_clusters = self.corpus, self.corpus.rows[self.nodes], len(start.parents)
        if not np.any(self.pull) or len(rows) < 2 * FOLDS * n_clusters:
            return self.points
        centroids = directions(self.points, start.clusters, n_clusters)
        level = Level(TUNING.kappa * centroids, np.bincount(start.clusters, minlength=n_clusters) + 1.0, start.parents)
        members = softmax(level.scores(self.points[rows]) + BARRED * ~start.allowed[start.rules[rows]], axis=1)
        axes = principal_axes(centroids)[1][:, :n_clusters]
        # Only what tells a parent's clusters apart within one language is learned.
        groups = start.parents[start.clusters] * corpus.collection.n_languages + corpus.row_languages
        targets, folds = _centred(members @ (centroids @ axes), groups[rows]), rows % FOLDS
        fitted = on_all_cores(lambda fold: _ridge(self.features[folds != fold], targets[folds != fold]), range(FOLDS))

        predicted, mean = np.zeros((len(corpus.rows), axes.shape[1]), np.float32), np.mean(fitted, axis=0)
        rest, counts = np.setdiff1d(np.flatnonzero(corpus.mine), self.nodes), corpus.collection.views.counts
        in_chunks(lambda at: predicted.__setitem__(rest[at], weigh(counts[rest[at]], self.weights) @ mean), len(rest))
        for fold, coefficients in enumerate(fitted):
            predicted[self.nodes[folds == fold]] = self.features[folds == fold] @ coefficients
        moves = _centred(corpus.by_row(all_rows(predicted[corpus.mine])), groups)
        moves *= self.pull / (np.sqrt((moves**2).sum(1).mean()) + 1e-9)

        def moved(some: Ints) -> Floats:
            return unit(self.points[some] + moves[some] @ axes.T)

        # The same words cannot be evidence twice, so the clusters end no further apart than they were.
        before, after = (_separation(x, start.clusters[rows], groups[rows]) for x in (self.points[rows], moved(rows)))
        refined = np.empty_like(self.points, np.float32)
        in_chunks(lambda some: refined.__setitem__(some, moved(some) * min(before / after, 1)), len(refined))
        return refined
