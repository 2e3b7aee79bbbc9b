"""The page for a matcher."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cophenet
from scipy.spatial.distance import squareform

from crosstopic.inference.matching.confidence.calibration import MATCHED
from crosstopic.matching import findings
from crosstopic.matching.charts import report_charts, shown_examples
from crosstopic.matching.examples import TYPICAL
from crosstopic.matching.model import MatcherModel
from crosstopic.report.pages import render, topic_rows

_MOST_CELLS = 3000  # parts or topic lists that are shown, which keeps the page small
_LEAST_SHARE = 0.002  # of a language's words that a topic must have. With less, its words there are the prior's


def _by_cluster(parts: pd.DataFrame) -> dict[int, dict[str, Any]]:
    """Each cluster's parts by language, for as many whole clusters as the page has room for."""
    last = parts["cluster"].iloc[: _MOST_CELLS + 1].max() - (len(parts) > _MOST_CELLS)
    clusters: dict[int, dict[str, Any]] = {}
    for part in parts.assign(verdict=findings.verdicts(parts))[parts["cluster"] <= last].itertuples():
        clusters.setdefault(part.cluster, {})[part.language] = part
    return clusters


def _subtrees(subclusters: pd.DataFrame) -> dict[tuple[int, int], list[dict[str, Any]]]:
    """The children of each level and cluster, for as many whole levels as the page has room for."""
    children: dict[tuple[int, int], list[dict[str, Any]]] = {}
    for level, parts in subclusters.groupby("level"):
        if children and (subclusters["level"] <= level).sum() > _MOST_CELLS:
            break
        names = findings.cluster_names(parts)
        for cluster, some in _by_cluster(parts).items():
            child = {"level": level, "cluster": cluster, "name": names[cluster], "parts": list(some.values())}
            children.setdefault((level - 1, next(iter(some.values())).parent), []).append(child)
    return children


def _topics(model: MatcherModel) -> dict[int, dict[str, list[str]]]:
    """Each topic's words, in the languages whose documents have it."""
    languages, theta = model.vectoriser.languages, np.asarray(model.topics.theta)
    shares = model.lengths @ theta / np.maximum(model.lengths.sum(1, keepdims=True), 1)
    has = ((model.lengths > 0) @ (theta >= np.minimum(theta.max(0), 0.1))) & (shares >= _LEAST_SHARE)
    table = model.topic_table()
    rows = topic_rows(table[has[table["language"].map(languages.index), table["topic"]]])
    return dict(list(rows.items())[: _MOST_CELLS // len(languages)])


def _most_alike(model: MatcherModel) -> dict[int, list[int]]:
    """For each cluster, the others that the tree first joins it to, if those are one or two."""
    if len(numbers := model.numbers) < 3:
        return {}
    distances = squareform(cophenet(model.tree)) + 2 * np.eye(len(numbers))
    nearest = (numbers[row == row.min()].tolist() for row in distances)
    return {number: others for number, others in zip(numbers.tolist(), nearest, strict=True) if len(others) <= 2}


def cards(model: MatcherModel) -> dict[str, Any]:
    """What the templates need to show clusters."""
    examples = shown_examples(model)
    ranked = examples.sort_values("typicality", ascending=False, kind="stable").groupby(["cluster", "language"])
    typical = dict[tuple[int, str], list[Any]]()
    for one in ranked.head(TYPICAL).itertuples():
        typical.setdefault((one.cluster, one.language), []).append(one)
    return {
        "languages": model.vectoriser.languages,
        "clusters": _by_cluster(model.clusters),
        "names": findings.cluster_names(model.clusters),
        "sizes": model.clusters.groupby("cluster")["documents"].sum().to_dict(),
        "totals": model.clusters.groupby("language")["documents"].sum().to_dict(),
        "alike": _most_alike(model),
        "typical": typical,
        "examples": list(examples.itertuples()),
    }


def cluster_page(model: MatcherModel, *, live: bool = False) -> str:
    """report.html, or with `live` the explorer's first page."""
    confusion, doubts = (
        model.confusion.pivot_table("documents", ["label", "language"], "cluster", "sum", 0),
        findings.doubts(model),
    )
    return render(
        "clusters.html",
        "figures.js",
        "folding.js",
        "clusters.js",
        **cards(model),
        live=live,
        summary=model.summary,
        children=_subtrees(model.subclusters),
        sure=findings.SURE,
        likely=MATCHED,
        n_sure=findings.sure_clusters(model),
        doubts=list(doubts.fillna({"cluster": -1}).itertuples()),
        has_text=bool((model.examples["excerpt"] != "").any()),
        topics=_topics(model),
        theta=np.asarray(model.topics.theta) * (not model.steps),  # edited clusters have no topics of their own
        charts=report_charts(model),
        confusion=confusion.iloc[: 10 * _MOST_CELLS // max(confusion.shape[1], 1)],
    )
