"""The page for a matcher."""

from typing import Any

import numpy as np
import pandas as pd

from crosstopic.matching.model import MatcherModel
from crosstopic.report.pages import Chart, chart, listed, render, topic_rows

SURE = 0.9
_TYPICAL = 3
_MOST_CELLS = 3000  # parts or topic lists that are shown, which keeps the page small
_CHARTED = {
    "log_joint": "Log joint density",
    "n_clusters": "Clusters in use",
    "matched_pairs": "Share of cross-language pairs in one cluster",
    "alpha": "α",
    "log_evidence": "Log evidence",
}


def _flow(parts: pd.DataFrame) -> dict[str, Any]:
    """Bands from each language on the left to each cluster on the right. Heights are percentages."""

    def stacked(column: str) -> tuple[pd.DataFrame, pd.Series]:
        sizes = parts.groupby(column)["documents"].sum()
        heights, gap = 76 * sizes / sizes.sum(), 24 / len(sizes)
        tops = heights.cumsum() - heights + gap * (np.arange(len(sizes)) + 0.5)
        within = 76 * (parts.groupby(column)["documents"].cumsum() - parts["documents"]) / sizes.sum()
        return pd.DataFrame({"top": tops, "height": heights, "documents": sizes}), parts[column].map(tops) + within

    (languages, starts), (clusters, ends) = stacked("language"), stacked("cluster")
    bands = parts.assign(start=starts, end=ends, height=76 * parts["documents"] / parts["documents"].sum()).round(2)
    nodes = {"languages": list(languages.round(2).itertuples()), "clusters": list(clusters.round(2).itertuples())}
    return nodes | {"bands": bands.itertuples(), "rows": max(len(languages), len(clusters), 3)}


def _charts(model: MatcherModel) -> list[Chart]:
    charts: list[Chart] = []
    for name, title in _CHARTED.items():
        if name in model.trace and (np.ptp(values := model.trace[name][:8]) > 0 or not charts):
            sweeps = list(range(1, values.shape[1] + 1))
            charts.append(chart(title, "sweep", {str(number): (sweeps, chain) for number, chain in enumerate(values)}))
    return charts


def _named(parts: pd.DataFrame) -> tuple[dict[int, list[Any]], dict[int, str]]:
    """Each cluster's parts, and its name: its label, or the first words of its English or its largest part."""
    clusters: dict[int, list[Any]] = {}
    for part in parts.itertuples():
        clusters.setdefault(part.cluster, []).append(part)
    main = (max(some, key=lambda p: (p.language.lower().startswith("en"), p.documents)) for some in clusters.values())
    return clusters, {part.cluster: part.label or ", ".join(listed(part.words)[:3]) for part in main}


def _subtrees(subclusters: pd.DataFrame) -> dict[tuple[int, int], list[dict[str, Any]]]:
    """The children of each level and cluster, for as many whole levels as the page has room for."""
    children: dict[tuple[int, int], list[dict[str, Any]]] = {}
    for level, parts in subclusters.groupby("level"):
        if children and (subclusters["level"] <= level).sum() > _MOST_CELLS:
            break
        clusters, names = _named(parts.head(_MOST_CELLS))
        for cluster, some in clusters.items():
            child = {"level": level, "cluster": cluster, "name": names[cluster], "parts": some}
            children.setdefault((level - 1, some[0].parent), []).append(child)
    return children


def cluster_page(model: MatcherModel) -> str:
    """report.html."""
    parts, examples = model.clusters.head(_MOST_CELLS), model.examples
    typical = examples.sort_values("probability", ascending=False, kind="stable").groupby(["cluster", "language"])
    documents = {key: list(group.head(_TYPICAL).itertuples()) for key, group in typical}
    clusters, names = _named(parts)
    confusion = model.confusion.pivot_table("documents", ["label", "language"], "cluster", "sum", 0)
    topics = topic_rows(model.topic_table())
    return render(
        "clusters.html",
        "clusters.js",
        summary=model.summary,
        languages=model.vectoriser.languages,
        clusters=clusters,
        names=names,
        children=_subtrees(model.subclusters),
        sizes=model.sizes.astype(int),
        sure=SURE,
        n_sure=int((parts.groupby("cluster")["confidence"].min() >= SURE).sum()),
        typical=documents,
        flow=_flow(parts),
        topics=dict(list(topics.items())[: _MOST_CELLS // len(model.vectoriser.languages)]),
        theta=np.asarray(model.topics.theta),
        examples=list(examples.itertuples()),
        centres=examples.groupby("cluster")[["x", "y"]].median().round(2).itertuples(),
        tree=model.tree,
        charts=_charts(model),
        confusion=confusion.iloc[: 10 * _MOST_CELLS // max(confusion.shape[1], 1)],
    )
