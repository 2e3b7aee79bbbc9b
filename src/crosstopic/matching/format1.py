"""Models of format 1, which placed documents by a linear scorer and kept embeddings as counts.

`migrated` brings such a file to format 2. Its scorer and quantiser have no counterpart in a newer fit, so they are
carried along, and the model answers as it did.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.confidence.calibration import MATCHED
from crosstopic.inference.matching.prediction import log_likelihoods
from crosstopic.inference.matching.weighting import weigh
from crosstopic.io.model_files import Saved
from crosstopic.models.topics import Topics
from crosstopic.models.views import Bools, Floats, Views

# What those models were fitted with.
_COUNTS_FOR_ONE, _EMBEDDING_WEIGHT, _SCORER_WEIGHT, _TOPICS_WEIGHT = 12, 0.25, 1.7, 0.1


def migrated(saved: Saved) -> Saved:
    """The same model in format 2, with one level and with each part's status."""
    details = saved.details
    parts, tied = details["tables"]["clusters"], details["summary"]["tied_by_shared_words"]
    status = [
        "matched" if confidence >= MATCHED else "alone" if language in tied and not matched else "doubtful"
        for language, confidence, matched in zip(parts["language"], parts["confidence"], parts["matched"], strict=True)
    ]
    subclusters: dict[str, list[object]] = {name: [] for name in (*parts, "status", "level", "parent")}
    tables = details["tables"] | {"clusters": parts | {"status": status}, "subclusters": subclusters}
    return saved._replace(details=details | {"vectoriser": saved.details["encoder"], "tables": tables}, version=2)


class Quantiser(NamedTuple):
    """Turns vectors into counts: how far each is from its language's mean, on either side of each principal axis."""

    means: Floats  # language × dimension
    axes: Floats  # dimension × component
    understood: Bools  # language: whether its vectors are used

    def extended(self, collection: Collection) -> Collection:
        """The documents with those counts as one more view, "embedding"."""
        vectors, languages, views = collection.vectors, collection.languages, collection.views
        points: Floats = np.zeros((len(languages), self.axes.shape[1]), np.float32)
        if vectors.size:
            points = unit((unit(vectors) - np.vstack([self.means, self.means.mean(0)])[languages]) @ self.axes)
            points *= (vectors.any(1) & np.append(self.understood, True)[languages])[:, None]
        counts = np.rint(_COUNTS_FOR_ONE * np.maximum(np.hstack([points, -points]), 0)).astype(np.int32)
        views = Views(sparse.hstack([views.counts, sparse.csr_array(counts)], "csr"), (*views.sizes, counts.shape[1]))
        return collection._replace(views=views, shared_names=(*collection.shared_names, "embedding"))


class LinearScorer(NamedTuple):
    """Each list has one array for each language. A language that was too small to be clustered has empty ones."""

    weights: list[Floats]  # word
    coefficients: list[Floats]  # (feature, and then the intercept) × cluster
    axes: list[Floats]  # the same for the dimensions of a joint space
    offsets: Floats  # language × cluster
    shared: Floats  # shared word × cluster, for documents that their own words cannot place

    def _applied(self, collection: Collection, matrices: list[Floats], values: Floats) -> Floats:
        placed = collection.filled(("embedding",))
        for language, matrix in enumerate(matrices):
            if len(matrix) and len(rows := np.flatnonzero((collection.languages == language) & placed)):
                some = collection.rows(rows)
                features = weigh(some.views.view(language), self.weights[language])
                if "embedding" in some.shared_names:
                    positive, negative = np.split(some.shared_view("embedding").toarray().astype(np.float32), 2, axis=1)
                    beside = sparse.csr_array(_EMBEDDING_WEIGHT * unit(positive - negative))
                    features = sparse.hstack([features, beside], "csr") / np.hypot(1, _EMBEDDING_WEIGHT)
                values[rows] = features @ matrix[:-1] + matrix[-1]
        return values

    def points(self, collection: Collection) -> Floats:
        return self._applied(collection, self.axes, np.zeros((len(collection.languages), self.axes[0].shape[1]), "f"))

    def scores(self, collection: Collection, views: Views, topics: Topics) -> Floats:
        """Document × cluster log odds."""
        shared, languages = collection.shared_counts, collection.languages
        scores = np.asarray(shared @ self.shared / np.sqrt(np.maximum(shared.sum(1), 1))[:, None], np.float32)
        scores = self._applied(collection, self.coefficients, scores)
        scores = scores + self.offsets[languages] * (languages >= 0)[:, None]
        words = log_likelihoods(views, topics) / np.sqrt(np.maximum(views.lengths, 1))[:, None]
        return np.asarray(_SCORER_WEIGHT * scores + _TOPICS_WEIGHT * words)
