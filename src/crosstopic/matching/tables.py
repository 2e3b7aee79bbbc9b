"""What people are shown of the clusters: their words, their tree, and some documents on a map."""

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from crosstopic.inference.linalg import one_hot, unit
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.confidence.calibration import judge
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.levels import FittedLevel
from crosstopic.inference.matching.weighting import weigh, word_weights
from crosstopic.inference.sparse import group_matrix
from crosstopic.matching.documents import EXCERPTS
from crosstopic.matching.vectoriser import Vectoriser
from crosstopic.models.views import Bools, Floats, Ints, Sparse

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
    vectoriser: Vectoriser, corpus: Corpus, documents: pd.DataFrame, level: FittedLevel, tied: Bools
) -> pd.DataFrame:
    """A row for each language's part of each cluster. `documents` has everyone's `language` and `label`."""
    seen, clusters, n_clusters = corpus.seen, level.clusters[corpus.sample], len(level.parents)
    placed = documents[["language", "label"]].assign(cluster=level.clusters)[level.clusters >= 0]
    inside = [np.where(seen.languages == language, clusters, -1) for language in range(seen.n_languages)]
    words = [
        _top(_telling(seen.views.view(language), inside[language], n_clusters), vocabulary.words)
        for language, vocabulary in enumerate(vectoriser.lexicon.own.values())
    ]
    table = placed.groupby(["cluster", "language"]).size().reset_index(name="documents")
    at = table["language"].map(vectoriser.languages.index).to_numpy(), table["cluster"].to_numpy()
    names = placed[placed["label"] != ""].groupby("cluster")["label"].agg(lambda labels: labels.mode().iloc[0])
    matched = table.duplicated("cluster", keep=False)
    confidence, status = judge(level.parts, tied)
    return table.assign(
        words=np.array(words, object)[at],
        confidence=confidence[at].round(4) * matched,
        matched=matched,
        shared_words=np.array(_shared_words(vectoriser, seen, inside, n_clusters), object)[at[1]],
        label=[names.get(cluster, "") for cluster in at[1]],
        status=status[at],
        parent=level.parents[at[1]],
    )


def cluster_tree(seen: Collection, clusters: Ints, n_clusters: int) -> Floats:
    """Average linkage on the cosines between the clusters' mean documents, in the languages that both have."""
    if n_clusters < 2:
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


def example_table(
    rng: np.random.Generator, table: pd.DataFrame, probabilities: Floats, points: Floats, tree: Floats
) -> pd.DataFrame:
    """The documents of `table` with places `x, y` on a map.

    Clusters lie on a circle in the tree's order. A document lies between them by its probabilities, and away from its
    cluster's other documents by the two directions in which their `points` vary most.
    """
    n_clusters, clusters = probabilities.shape[1], table["cluster"].to_numpy()
    points = np.hstack([points, rng.normal(0, 1e-3, (len(points), 2))])  # documents with no point are scattered
    chances = table["probability"].to_numpy()[:, None]
    rivals = probabilities * (1 - (own := one_hot(clusters, n_clusters)))
    probabilities = chances * own + (1 - chances) * rivals / np.maximum(rivals.sum(1, keepdims=True), 1e-30)
    angles = 2 * np.pi * np.argsort(hierarchy.leaves_list(tree) if len(tree) else [0]) / n_clusters
    places = probabilities @ np.column_stack([np.sin(angles), -np.cos(angles)]) * (n_clusters > 1)
    for cluster in np.unique(clusters):
        inside = points[clusters == cluster] - points[clusters == cluster].mean(0)
        spread = np.linalg.svd(inside, full_matrices=False)[0][:, :2] * np.sqrt(len(inside)) * (len(inside) > 2)
        places[clusters == cluster, : spread.shape[1]] += np.tanh(spread / 2) * min(1.6 / n_clusters, 0.4)
    return table.assign(x=places[:, 0].round(3), y=places[:, 1].round(3)).reset_index(drop=True)


def choose_examples(rng: np.random.Generator, table: pd.DataFrame) -> pd.DataFrame:
    """A sample that has some of every part, from the documents whose beginnings were kept, if any were."""
    placed = table[table["cluster"] >= 0]
    pool = placed[placed["excerpt"] != ""] if (placed["excerpt"] != "").any() else placed
    pool = pool.iloc[rng.permutation(len(pool))]
    first = pool.groupby(["cluster", "language"]).cumcount() < 5
    return pd.concat([pool[first], pool[~first]]).head(EXCERPTS).sort_index()
