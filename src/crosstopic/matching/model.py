"""A fitted matcher: all that is saved, and what follows from it for new documents."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp, softmax

from crosstopic.errors import InputError
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.edits import Step
from crosstopic.inference.matching.evidence import Evidence
from crosstopic.inference.matching.prediction import Mixture, log_likelihoods
from crosstopic.inference.matching.weighting import damped
from crosstopic.matching.diagnostics import Trace
from crosstopic.matching.documents import Documents
from crosstopic.matching.format1 import LinearScorer, Quantiser
from crosstopic.matching.vectoriser import Vectoriser
from crosstopic.models.topics import Topics
from crosstopic.models.views import Floats, Ints
from crosstopic.progress import counted

TOPIC_WORDS = 20
PLACING = ("strings", "dictionary", "labels", "embedding")  # the shared views that are enough to place a document by


def level_columns(finer: list[Ints]) -> dict[str, Ints]:
    """The clusters of level 2 and below, under their columns' names."""
    return {f"cluster_{level}": clusters for level, clusters in enumerate(finer, 2)}


class Prediction(NamedTuple):
    """Where documents belong."""

    points: Floats  # document × dimension
    probabilities: Floats  # document × cluster, with zeros for a document that has nothing to be placed by
    clusters: Ints  # document, or −1
    finer: list[Ints]  # the same for level 2 and below
    fitted: Floats  # the probabilities before any edits


@dataclass(frozen=True)
class MatcherModel:
    """Clusters are numbered largest first. `topics`, `sizes` and `lengths` are by those numbers, whatever is edited.

    Attributes:
        mixture: None where the topic model alone places documents.
        sizes: cluster, the documents.
        lengths: language × cluster, the tokens.
        assignments: `id, language, cluster, probability` and any `cluster_2`, …, where a cluster of −1 is none.
        clusters: a row for each language's part of each cluster.
        subclusters: the same for the finer levels.
        examples: a sample's `document` (its row), `typicality`, `x` and `y` on a map, `excerpt`, and its
            `check`. A model file has no excerpts.
        confusion: `label, language, cluster, documents`, for the documents that had labels.
        tree: SciPy's linkage matrix over the clusters of `numbers`.
        mixups: for each level, cluster × cluster: how many of the first's documents may belong in the second.
        views: the names of those that the topics have.
        steps: the edits, which lead from the fitted clusters to those of the tables.
        evidence: what editing and exploring need. It is in a result's folder, and not in the model file.
        scorer, quantiser: in place of the mixture, in a model that was fitted in format 1.
    """

    vectoriser: Vectoriser
    mixture: Mixture | None
    topics: Topics
    sizes: Floats
    lengths: Floats
    assignments: pd.DataFrame
    clusters: pd.DataFrame
    subclusters: pd.DataFrame
    examples: pd.DataFrame
    confusion: pd.DataFrame
    tree: Floats
    mixups: list[Floats]
    views: list[str]
    trace: Trace
    summary: dict[str, Any]
    steps: tuple[Step, ...] = ()
    evidence: Evidence | None = None
    scorer: LinearScorer | None = None
    quantiser: Quantiser | None = None

    @property
    def n_clusters(self) -> int:
        """With any that edits have left unused."""
        return len(self.mixups[0])

    @property
    def numbers(self) -> Ints:
        """The clusters that have documents."""
        return np.unique(self.clusters["cluster"])

    @cached_property
    def languages(self) -> Ints:
        """Each document's, as it was filed."""
        return np.asarray(pd.Index(self.vectoriser.languages).get_indexer(self.assignments["language"]))

    def at_level(self, level: int) -> tuple[Ints, pd.DataFrame]:
        """Each document's cluster, and the table of parts."""
        if level not in range(1, len(self.mixups) + 1):
            raise InputError(f"There is no level {level}: the result has {counted(len(self.mixups), 'level')}.")
        if level == 1:
            return self.assignments["cluster"].to_numpy(), self.clusters
        return self.assignments[f"cluster_{level}"].to_numpy(), self.subclusters[self.subclusters["level"] == level]

    def without_text(self) -> MatcherModel:
        return replace(self, examples=self.examples.assign(excerpt=""))

    def encode(self, documents: Documents) -> Collection:
        """New documents' views."""
        collection = self.vectoriser.encode(documents)[0]
        user = self.quantiser or (self.mixture and self.mixture.space.pretrained)
        if user and (width := documents.vectors.shape[1]) not in (0, len(user.axes)):
            raise InputError(f"The embeddings have {width} numbers, not {len(user.axes)}. Use the model's encoder.")
        return self.quantiser.extended(collection) if self.quantiser else collection

    def place(self, collection: Collection) -> Prediction:
        views, analysis = collection.views.select(collection.modelled), self.vectoriser.lexicon.analysis
        views = views if self.summary["method"] == "paper" else damped(views, text=analysis != "items")
        if self.mixture:
            points = self.mixture.space.points(collection)
            scores = self.mixture.scores(points, collection.languages, views, self.topics)
        elif self.scorer:
            points, scores = self.scorer.points(collection), self.scorer.scores(collection, views, self.topics)
        else:
            points, scores = np.zeros((views.n_documents, 0)), np.log(self.sizes) + log_likelihoods(views, self.topics)
        placed = collection.filled(PLACING) | (collection.vectors.any(1) & points.any(1))
        probabilities = fitted = softmax(scores.astype(float), axis=1) * placed[:, None]
        for step in self.steps:
            probabilities = step(probabilities, points, collection.languages)
        clusters = np.where(placed, probabilities.argmax(1), -1)
        finer = self.mixture.finer(points, clusters) if self.mixture else []
        return Prediction(points, probabilities, clusters, finer, fitted)

    def log_likelihood(self, collection: Collection) -> float | None:
        """For each token of the documents' own views, under the mixture of all clusters. None if there is none."""
        own = collection.views.select(range(collection.n_languages))
        topics = self.topics._replace(phi=self.topics.phi[: sum(own.sizes)])
        each = logsumexp(np.log(self.sizes / self.sizes.sum()) + log_likelihoods(own, topics), axis=1)
        return float(each.sum() / own.lengths.sum()) if own.lengths.any() else None

    def word_distributions(self) -> dict[str, Floats]:
        """Word × topic for each language."""
        ends = np.cumsum([len(vocabulary.keys) for vocabulary in self.vectoriser.lexicon.own.values()])
        return dict(zip(self.vectoriser.languages, np.split(np.asarray(self.topics.phi), ends), strict=False))

    def topic_table(self, n_words: int = TOPIC_WORDS) -> pd.DataFrame:
        """`topic, language, rank, word, probability`."""
        rows = [
            (topic, language, rank, self.vectoriser.lexicon.own[language].words[word], float(phi[word, topic]))
            for topic in range(self.topics.theta.shape[1])
            for language, phi in self.word_distributions().items()
            for rank, word in enumerate(np.argsort(-phi[:, topic], kind="stable")[:n_words], 1)
        ]
        return pd.DataFrame(rows, columns=["topic", "language", "rank", "word", "probability"])

    def tree_table(self) -> pd.DataFrame:
        """`node, left, right, distance`."""
        nodes = np.arange(len(self.tree)) + self.n_clusters
        left, right = np.r_[self.numbers, nodes][self.tree[:, :2].astype(int).T]
        return pd.DataFrame({"node": nodes, "left": left, "right": right, "distance": self.tree[:, 2]})
