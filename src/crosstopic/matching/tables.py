"""What people are shown of the clusters: their words, their tree, and their labels."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.evidence import Evidence
from crosstopic.inference.matching.weighting import weigh, word_weights
from crosstopic.inference.sparse import group_matrix
from crosstopic.matching.vectoriser import Vectoriser
from crosstopic.models.views import Floats, Ints, Sparse

WORDS = 10


def _telling(counts: Sparse, clusters: Ints, n_clusters: int) -> Sparse:
    """Cluster × word: the share of the cluster's documents that have the word, times the log of its lift there."""
    members = group_matrix(clusters, n_clusters)
    scores = members @ (counts > 0).astype(np.float32)
    overall = scores.sum(0)[scores.indices] / max(members.nnz, 1)
    shares = scores.data / np.repeat(members.sum(1), np.diff(scores.indptr))
    scores.data = shares * (0.01 + np.log(np.maximum(shares / overall, 1)))
    return scores


def _top(scores: Sparse, words: list[str]) -> list[str]:
    """Each cluster's best words, in one text."""
    rows = zip(*(np.split(values, scores.indptr[1:-1]) for values in (scores.indices, scores.data)), strict=True)
    lists = ([words[word] for word in columns[np.lexsort((columns, -values))[:WORDS]]] for columns, values in rows)
    return [("; " if any(" " in word for word in some) else " ").join(some) for some in lists]


def _shared_words(vectoriser: Vectoriser, seen: Collection, inside: list[Ints], n_clusters: int) -> list[str]:
    """The strings that tell of each cluster in two languages."""
    if "strings" not in seen.shared_names:
        return [""] * n_clusters
    strings = seen.shared_view("strings")
    best = second = sparse.csr_array((n_clusters, strings.shape[1]))
    for scores in (_telling(strings, clusters, n_clusters) for clusters in inside):
        best, second = best.maximum(scores), second.maximum(best.minimum(scores))
    return _top(second, vectoriser.lexicon.shared["strings"].words)


def cluster_table(
    vectoriser: Vectoriser,
    evidence: Evidence,
    documents: pd.DataFrame,
    parents: Ints,
    judged: tuple[Floats, NDArray[np.str_]],
) -> pd.DataFrame:
    """A row for each language's part of each cluster. `documents` has everyone's `language, label, cluster`."""
    seen, clusters, n_clusters = evidence.seen, documents["cluster"].to_numpy()[evidence.sample], len(parents)
    placed = documents.loc[documents["cluster"] >= 0, ["language", "label", "cluster"]]
    inside = [np.where(seen.languages == language, clusters, -1) for language in range(seen.n_languages)]
    words = [
        _top(_telling(seen.views.view(language), inside[language], n_clusters), vocabulary.words)
        for language, vocabulary in enumerate(vectoriser.lexicon.own.values())
    ]
    table = placed.groupby(["cluster", "language"]).size().reset_index(name="documents")
    at = table["language"].map(vectoriser.languages.index).to_numpy(), table["cluster"].to_numpy()
    names = placed[placed["label"] != ""].groupby("cluster")["label"].agg(lambda labels: labels.mode().iloc[0])
    matched = table.duplicated("cluster", keep=False)
    confidence, status = judged
    return table.assign(
        words=np.array(words, object)[at],
        confidence=confidence[at].round(4) * matched,
        matched=matched,
        shared_words=np.array(_shared_words(vectoriser, seen, inside, n_clusters), object)[at[1]],
        label=[names.get(cluster, "") for cluster in at[1]],
        status=status[at],
        parent=parents[at[1]],
    )


def cluster_tree(evidence: Evidence, clusters: Ints) -> Floats:
    """Average linkage on the cosines between the clusters' mean documents, in the languages that both have."""
    seen, numbers = evidence.seen, np.unique(clusters[clusters >= 0])
    clusters = np.where(clusters < 0, -1, np.searchsorted(numbers, clusters))[evidence.sample]
    if (n_clusters := len(numbers)) < 2:
        return np.zeros((0, 4))
    total, weight = np.zeros((2, n_clusters, n_clusters))
    for language in range(seen.n_languages):
        rows = seen.languages == language
        counts, inside = seen.views.view(language)[rows], group_matrix(clusters[rows], n_clusters)
        centres, sizes = unit((inside @ weigh(counts, word_weights(counts))).toarray()), inside.sum(1)
        total += np.minimum.outer(sizes, sizes) * (centres @ centres.T)
        weight += np.minimum.outer(sizes, sizes)
    distances = squareform(np.clip(1 - total / np.maximum(weight, 1e-9), 0, 1), checks=False)
    return np.asarray(hierarchy.linkage(distances, "average"))


def confusion_table(documents: pd.DataFrame) -> pd.DataFrame:
    """`label, language, cluster, documents`, for the documents that have a label and a cluster."""
    labelled = documents[(documents["label"] != "") & (documents["cluster"] >= 0)]
    return labelled.groupby(["label", "language", "cluster"]).size().reset_index(name="documents")


def by_level(each: list[pd.DataFrame]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """`clusters` and `subclusters`, from each level's `cluster_table`."""
    parts = pd.concat([some.assign(level=number) for number, some in enumerate(each, 1)], ignore_index=True)
    parts["parent"] = parts.pop("parent")  # the last column
    first = parts["level"] == 1
    return parts[first].drop(columns=["level", "parent"]), parts[~first].reset_index(drop=True)
