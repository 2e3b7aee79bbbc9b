"""A matcher's charts: shares with their intervals, the map, and the chains."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from crosstopic.io.dates import first_days
from crosstopic.matching.comparing import compare
from crosstopic.matching.findings import cluster_names
from crosstopic.matching.model import MatcherModel
from crosstopic.report.charts import Chart, Spec, colour, field, line_chart
from crosstopic.text.languages import english_name

MOST_CLUSTERS = 40  # in a chart of shares
_MOST_COLOURS, _MOST_GROUPS, _MOST_PERIODS = 10, 30, 10_000
_FEWEST = 10  # documents of a period that is drawn
_MAP = (760, 520)  # pixels
_MOST_SWEEPS = 200  # that are drawn of a chain
_TRACED = {
    "log_joint": "Log joint density",
    "n_clusters": "Clusters in use",
    "matched_pairs": "Share of cross-language pairs in one cluster",
    "alpha": "α",
    "log_evidence": "Log evidence",
}


def _labels(names: dict[int, str]) -> dict[int, str]:
    """The mark keeps the number in front of a name that runs from right to left."""
    return {cluster: f"{cluster} \u200e{name}" for cluster, name in names.items()}


def _ranges(place: Spec, marks: tuple[Spec, Spec], along: str, **more: Any) -> Spec:
    """Intervals along x or y, and the shares on them."""
    axis: Spec = {"title": "Share of documents", "axis": {"format": "%", "tickCount": 5}}
    interval = {"mark": marks[0], "encoding": {along: field("low", **axis), f"{along}2": {"field": "high"}}}
    return {
        "encoding": place,
        "layer": [interval, {"mark": marks[1], "encoding": {along: field("share", **axis)}}],
        **more,
    }


def comparison_chart(model: MatcherModel, table: pd.DataFrame, most: int = MOST_CLUSTERS) -> Chart:
    """A row for each cluster if the groups are few. Otherwise, and over time, a panel for each."""
    by, level, every = (
        table.attrs.get(name, usual) for name, usual in (("by", "group"), ("level", 1), ("every", None))
    )
    names, notes = cluster_names(model.at_level(level)[1]), ["With 90% intervals."]
    shown, n_groups = table, table["group"].nunique()
    thin = table.groupby("group")["documents"].transform("sum") < _FEWEST
    if every and thin.any() and table["group"][~thin].nunique() > 1:
        shown = table[~thin]
        notes.append(f"Without the {every}s that have under {_FEWEST} documents.")
    limits = {"cluster": min(most, max(_MOST_PERIODS // max(n_groups, 1), 1)) if every else most}
    for column, limit in (limits | ({} if every else {"group": _MOST_GROUPS})).items():
        if len(sizes := table.groupby(column)["documents"].sum()) > limit:
            shown = shown[shown[column].isin(sizes.nlargest(limit).index)]
            notes.append(f"The {limit} largest of {len(sizes):,} {column}s.")
    groups = shown["group"].map(english_name) if by == "language" else shown["group"]
    shown = shown.assign(name=shown["cluster"].map(_labels(names)), group=groups)
    order = {column: list(shown[column].unique()) for column in ("name", "group")}
    dots = (
        {"type": "rule", "strokeWidth": 2, "aria": False},
        {"type": "circle", "size": 50, "opacity": 1, "aria": False},
    )
    if not every and n_groups <= _MOST_COLOURS:
        place = {
            "y": field(
                "name", "nominal", sort=None, title=None, axis={"labelLimit": 300, "grid": True, "tickBand": "extent"}
            )
        }
        place["color"] = field("group", "nominal", scale={"domain": order["group"], "scheme": "category10"})
        place["yOffset"] = field("group", "nominal", scale={"domain": order["group"], "paddingOuter": 0.8})
        spec = _ranges(place, dots, "x", width=480, height=len(order["name"]) * (12 + 8 * n_groups))
    else:
        if every:
            shown = shown.assign(start=first_days(shown["group"], every))
            place = {"x": field("start", "temporal", title=None, scale={"type": "utc"}, axis={"tickCount": 4})}
            band = {"type": "area" if n_groups > 1 else "rule", "opacity": 0.3, "aria": False}
            panel = _ranges(place, (band, {"type": "line", "point": n_groups < 30, "aria": False}), "y", height=110)
        else:
            place = {"y": field("group", "nominal", title=None, scale={"domain": order["group"]})}
            panel = _ranges(place, dots, "x", height={"step": 15})
        facet = field("name", "nominal", sort={"field": "cluster", "op": "min"}, header={"labelLimit": 240})
        spec = {"facet": facet, "columns": 3, "spec": panel | {"width": 240}}
        spec["resolve"] = {"axis": {"x": "independent"}}
    title = f"Each cluster's share, by {every or by}" + f", at level {level}" * (level > 1)
    data = table.assign(name=table["cluster"].map(names))
    return Chart(title, data, spec | {"data": shown}, " ".join(notes))


def _signposts(examples: pd.DataFrame, labels: dict[int, str]) -> pd.DataFrame:
    """Each cluster's name where its documents are densest, or its number where the name has no room."""
    scale, taken, rows = np.array(_MAP) / 2.2, list[tuple[float, float, float]](), []
    for cluster, some in sorted(examples.groupby("cluster"), key=lambda one: -len(one[1])):
        places = some[["x", "y"]].to_numpy()
        best = places[np.argsort(-np.exp(-((cdist(places[:200], places) / 0.15) ** 2)).sum(1), kind="stable")[:20]]
        texts = labels[cluster][:28] + "…" * (len(labels[cluster]) > 28), str(cluster)
        for text, (x, y) in ((text, place * scale) for text in texts for place in best):
            half = 2 + sum(6.5 if letter >= "\u2e80" else 3.6 for letter in text)
            x = np.clip(x, half - _MAP[0] / 2, _MAP[0] / 2 - half)
            if all(abs(x - other_x) > half + other or abs(y - other_y) > 16 for other_x, other_y, other in taken):
                taken.append((x, y, half))
                rows.append((x / scale[0], y / scale[1], text))
                break
    return pd.DataFrame(rows, columns=["x", "y", "text"])


def shown_examples(model: MatcherModel) -> pd.DataFrame:
    """The sample, with its rows of the assignments."""
    return model.examples.join(model.assignments.reset_index(drop=True), on="document")


def map_chart(model: MatcherModel) -> Chart:
    """Its points are in the order of the examples."""
    examples, names = shown_examples(model), cluster_names(model.clusters)
    place = {axis: field(axis, axis=None, scale={"domain": [-1.1, 1.1], "nice": False}) for axis in "xy"}
    colours = {"color": field("colour", "nominal", scale=None)}
    points = {"name": "points", "mark": {"type": "circle", "size": 26, "aria": False}, "encoding": colours}
    text, signposts = {"type": "text", "fontSize": 12, "fontWeight": "bold"}, _signposts(examples, _labels(names))
    halo = text | {"stroke": "white", "strokeWidth": 4, "strokeJoin": "round", "aria": False}
    layers = [
        {"data": signposts, "mark": mark, "encoding": {"text": field("text", "nominal")}} for mark in (halo, text)
    ]
    drawn = examples[["x", "y"]].assign(colour=examples["cluster"].map(colour))
    spec = {"data": drawn, "width": _MAP[0], "height": _MAP[1], "encoding": place, "layer": [points, *layers]}
    note = f"{len(examples):,} of the {len(model.assignments):,} documents, coloured by cluster."
    return Chart("Near documents are similar", examples[["id", "language", "cluster", "x", "y"]], spec, note)


def trace_charts(model: MatcherModel) -> dict[str, Chart]:
    """The first quantity that was followed, and the others that vary."""
    charts = dict[str, Chart]()
    for name, title in _TRACED.items():
        if name in model.trace and (np.ptp(values := model.trace[name][:8]) > 0 or not charts):
            chains = pd.DataFrame({f"chain {number}": chain for number, chain in enumerate(values, 1)})
            chains.insert(0, "sweep", chains.index + 1)
            charts[name] = line_chart(title, chains[:: len(chains) // _MOST_SWEEPS + 1], "sweep", legend=False)
    return charts


def report_charts(model: MatcherModel) -> dict[str, Chart]:
    shares = compare(model, model.assignments["language"])
    most = max(100 // len(model.vectoriser.languages), 12)
    return {"shares": comparison_chart(model, shares, min(most, 20)), "map": map_chart(model)} | trace_charts(model)
