"""Clusters for new documents, from a fitted model's point estimates. This needs no JAX."""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.matching.embedding.space import Space
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.parallel import in_chunks
from crosstopic.models.topics import Topics
from crosstopic.models.views import Bools, Floats, Ints, Views

BARRED = -1e3  # the score of a cluster that a document may not be in


def log_likelihoods(views: Views, topics: Topics) -> Floats:
    """Document × cluster: log p(words | θ, φ), with the topics summed out."""
    logs = np.log(topics.word_probabilities)
    return np.vstack(in_chunks(lambda rows: views.counts[rows] @ logs, views.n_documents), dtype=np.float32)


class Level(NamedTuple):
    """One level's clusters."""

    centroids: Floats  # cluster × dimension: κ μ
    sizes: Floats  # cluster
    parents: Ints  # cluster: the one that holds it at the level above

    def scores(self, points: Floats) -> Floats:
        return np.asarray(points @ self.centroids.T + np.log(self.sizes))


class Mixture(NamedTuple):
    """A space, and the clusters in it."""

    space: Space
    levels: list[Level]
    allowed: Bools  # language × cluster of level 1, with a last row for any language that the corpus lacked

    def scores(self, points: Floats, languages: Ints, views: Views, topics: Topics) -> Floats:
        """Document × cluster log odds at level 1. The words are tempered, where the fit thinned them."""
        tempering = TUNING.word_tokens / np.maximum(views.lengths, TUNING.word_tokens)
        words = log_likelihoods(views, topics) * tempering[:, None]
        return np.asarray(self.levels[0].scores(points) + words + BARRED * ~self.allowed[languages])

    def finer(self, points: Floats, clusters: Ints) -> list[Ints]:
        """Each document's cluster at each finer level, within its cluster at level 1. A cluster of −1 stays."""
        found = [clusters]
        for level in self.levels[1:]:
            scores = level.scores(points) + BARRED * (level.parents != found[-1][:, None])
            found.append(np.where(clusters < 0, -1, scores.argmax(1)))
        return found[1:]
