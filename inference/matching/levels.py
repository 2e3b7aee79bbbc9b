"""One level's inference: what goes in, what comes out whether by Gibbs chains or by EM, and its final numbers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.confidence.features import PartStatistics, measure
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.embedding.joint import Embedding
from crosstopic.inference.matching.evidence import Evidence
from crosstopic.inference.matching.prediction import Level, Mixture
from crosstopic.inference.matching.start import Start
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.sparse import group_matrix
from crosstopic.models.topics import Topics
from crosstopic.models.views import Bools, Floats, Ints, Views


class Problem(NamedTuple):
    """Rows to cluster. A row is a document, or a set of linked ones."""

    corpus: Corpus
    views: Views  # a few of each row's tokens
    points: Floats  # row × dimension
    start: Start
    n_topics: int


class Posterior(NamedTuple):
    """What was inferred of the rows."""

    clusters: Ints  # row
    probabilities: Floats  # row: of that cluster
    trace: Mapping[str, NDArray[Any]]  # each array is chain × sweep
    diagnostics: dict[str, Any]
    draws: Ints | None = None  # chain × sweep × row, if they are to be saved


class FittedLevel(NamedTuple):
    """One level's clusters, numbered by parent and then largest first."""

    posterior: Posterior  # by document, with a cluster of −1 for none
    parents: Ints  # cluster
    parts: PartStatistics
    order: Ints  # cluster: its number during inference

    @property
    def clusters(self) -> Ints:
        return self.posterior.clusters


class Clustering(NamedTuple):
    """A fit's result. `start` and `topics` are level 1's."""

    method: str
    levels: list[FittedLevel]
    start: Ints | None  # document: its cluster before inference
    topics: Topics
    mixture: Mixture | None  # None where the topic model alone places documents
    tied: Bools  # language
    evidence: Evidence


def numbered(corpus: Corpus, embedding: Embedding | None, found: Posterior, parents: Ints | None = None) -> FittedLevel:
    """The level by document, without its empty clusters, and with its parts measured. Level 1 has no `parents`."""
    if parents is None:
        parents = np.zeros(max(found.clusters.max(), 0 if found.draws is None else found.draws.max()) + 1, int)
    clusters = corpus.by_document(found.clusters)
    sizes = np.bincount(clusters[clusters >= 0], minlength=len(parents))
    order = np.lexsort((-sizes, parents, sizes == 0))
    numbers, used = np.r_[np.argsort(order), -1], order[: np.count_nonzero(sizes)]
    draws = None if found.draws is None else numbers[corpus.by_document(found.draws)].astype(np.int32)
    chances = np.where(clusters < 0, np.nan, found.probabilities[corpus.rows])
    found = found._replace(clusters=numbers[clusters], probabilities=chances, draws=draws)
    return FittedLevel(found, parents[used], measure(Evidence.of(corpus, embedding), found.clusters, len(used)), used)


def mixture(corpus: Corpus, embedding: Embedding, levels: list[FittedLevel], start: Start | None) -> Mixture:
    """What places new documents, under the rules of level 1's `start` if there is one."""

    def estimated(level: FittedLevel) -> Level:
        members = group_matrix(np.where(corpus.counted, level.clusters, -1), len(level.parents))
        return Level(TUNING.kappa * unit(members @ embedding.points), members.sum(1), level.parents)

    allowed = np.ones(((n_languages := corpus.collection.n_languages) + 1, len(levels[0].order)), bool)
    if start:
        allowed[:-1] = start.allowed[:n_languages, levels[0].order]
    return Mixture(embedding.space, list(map(estimated, levels)), allowed)


def aligned(draws: Ints, clusters: Ints) -> Ints:
    """Each draw (the last axis is the row) with its clusters numbered as `clusters` are, as far as they can be."""
    size = int(max(draws.max(), clusters.max())) + 1

    def renumbered(draw: Ints) -> Ints:
        overlaps = np.bincount(draw * size + clusters, minlength=size**2).reshape(size, size)
        return np.asarray(linear_sum_assignment(overlaps, maximize=True)[1][draw], np.int32)

    return np.apply_along_axis(renumbered, -1, draws)


def modal_clusters(draws: Ints) -> tuple[Ints, Floats]:
    """Each row's commonest cluster in the draws, whose last axis is the row, and that cluster's share of them."""
    votes = np.zeros((draws.shape[-1], draws.max() + 1), np.int32)
    for draw in draws.reshape(-1, len(votes)):
        votes[np.arange(len(draw)), draw] += 1
    return votes.argmax(1), votes.max(1) / votes.sum(1)
