"""A fitted matcher: all that is saved, and what follows from it for new documents."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.pooling import damped, log_likelihoods, pooled
from crosstopic.inference.matching.scorer import Scorer
from crosstopic.matching.diagnostics import Trace
from crosstopic.matching.encoding import Encoder
from crosstopic.models.topics import Topics
from crosstopic.models.views import Floats, Views

TOPIC_WORDS = 20
PLACING = ("strings", "dictionary", "labels", "embedding")  # the shared views that are enough to place a document by


@dataclass(frozen=True)
class Model:
    """Clusters are numbered largest first.

    Attributes:
        scorer: None where the topic model alone places documents.
        lengths: language × cluster, the tokens.
        assignments: `id, language, cluster, probability`, where a cluster of −1 is none.
        clusters: a row for each language's part of each cluster.
        examples: some documents' beginnings, and their places on a map.
        confusion: `label, language, cluster, documents`, for the documents that had labels.
        tree: SciPy's linkage matrix over the clusters.
        views: the names of those that the topics have.
    """

    encoder: Encoder
    scorer: Scorer | None
    topics: Topics
    lengths: Floats
    assignments: pd.DataFrame
    clusters: pd.DataFrame
    examples: pd.DataFrame
    confusion: pd.DataFrame
    tree: Floats
    views: list[str]
    trace: Trace
    summary: dict[str, Any]

    @property
    def n_clusters(self) -> int:
        return len(self.topics.theta)

    @property
    def sizes(self) -> Floats:
        return np.asarray(self.clusters.groupby("cluster")["documents"].sum(), float)

    def _modelled(self, collection: Collection) -> Views:
        views, analysis = collection.views.select(collection.modelled), self.encoder.lexicon.analysis
        return views if self.summary["method"] == "paper" else damped(views, text=analysis != "items")

    def probabilities(self, collection: Collection) -> Floats:
        """Document × cluster, with zeros for a document that has nothing to be placed by."""
        views = self._modelled(collection)
        if self.scorer is None:
            scores = np.log(self.sizes) + log_likelihoods(views, self.topics)
        else:
            scores = pooled(self.scorer.scores(collection), views, self.topics)
        return np.asarray(softmax(scores.astype(float), axis=1) * collection.filled(PLACING)[:, None])

    def log_likelihood(self, collection: Collection) -> float | None:
        """For each token of the documents' own views, under the mixture of all clusters. None if there is none."""
        own = collection.views.select(range(collection.n_languages))
        topics = self.topics._replace(phi=self.topics.phi[: sum(own.sizes)])
        each = logsumexp(np.log(self.sizes / self.sizes.sum()) + log_likelihoods(own, topics), axis=1)
        return float(each.sum() / own.lengths.sum()) if own.lengths.any() else None

    def word_distributions(self) -> dict[str, Floats]:
        """Word × topic for each language."""
        ends = np.cumsum([len(vocabulary.keys) for vocabulary in self.encoder.lexicon.own.values()])
        return dict(zip(self.encoder.languages, np.split(np.asarray(self.topics.phi), ends), strict=False))

    def topic_table(self) -> pd.DataFrame:
        """`topic, language, rank, word, probability`."""
        rows = [
            (topic, language, rank, self.encoder.lexicon.own[language].words[word], float(phi[word, topic]))
            for topic in range(self.topics.theta.shape[1])
            for language, phi in self.word_distributions().items()
            for rank, word in enumerate(np.argsort(-phi[:, topic], kind="stable")[:TOPIC_WORDS], 1)
        ]
        return pd.DataFrame(rows, columns=["topic", "language", "rank", "word", "probability"])
