"""Scores of matched clusters against known labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.matching.documents import Documents
from crosstopic.matching.model import MatcherModel
from crosstopic.models.views import Ints


def _ratio(part: float, whole: float) -> float:
    return part / whole if whole else 0.0


def match_scores(clusters: Ints, labels: Sequence[Any], languages: Sequence[Any]) -> dict[str, float]:
    """The paper's precision, recall and F, over pairs of documents in different languages.

    A pair is found if both are in one cluster, and right if both have one label. A cluster of −1 is none. With one
    language, all pairs count. `one_cluster_f` is the F of putting everything together, `adjusted_f` is corrected for
    chance (0 for random clusters, 1 for perfect ones), and `adjusted_rand` is over all pairs.
    """
    from sklearn.metrics import adjusted_rand_score  # which is slow to import

    clusters = np.where(clusters < 0, clusters.max() + 1 + np.arange(len(clusters)), clusters)
    table = pd.DataFrame({"cluster": clusters, "label": list(labels), "language": list(languages), "all": 0})
    apart = table["language"] if table["language"].nunique() > 1 else table.index

    def pairs(*columns: str) -> float:
        together, within = (table.groupby([*columns, *more]).size().to_numpy(float) for more in ([], [apart]))
        return float(together @ together - within @ within) / 2

    hits, found, right, every = pairs("cluster", "label"), pairs("cluster"), pairs("label"), pairs("all")
    chance = _ratio(found * right, every)
    return {
        "precision": _ratio(hits, found),
        "recall": _ratio(hits, right),
        "f": _ratio(2 * hits, found + right),
        "one_cluster_f": _ratio(2 * right, every + right),
        "adjusted_f": _ratio(hits - chance, (found + right) / 2 - chance),
        "adjusted_rand": float(adjusted_rand_score(pd.factorize(table["label"])[0], clusters)),
    }


def evaluate(model: MatcherModel, documents: Documents, given: Iterable[Any], column: str) -> dict[str, Any]:
    """`given` has each document's label, or an empty one. `column` is where the user was expected to put them."""
    if len(labels := np.array(list(given), object)) != len(documents):
        raise InputError(f"There are {len(documents)} documents but {len(labels)} labels. Give one for each.")
    if not (known := pd.notna(labels) & (labels.astype(str) != "")).any():
        raise InputError(f"The input has no labels in `{column}`. Name theirs with --label-column.")
    clusters = model.place(collection := model.encode(documents)).clusters
    scores = match_scores(clusters[known], list(labels[known]), list(documents.table["language"][known]))
    return {"documents": int(known.sum()), **scores, "log_likelihood": model.log_likelihood(collection)}
