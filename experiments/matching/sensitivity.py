"""The paper's figures 3 and 4: fixed numbers of clusters, and the sweeps over the data and the hyperparameters."""

from argparse import Namespace
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from experiments.matching.methods import PAPER, results
from experiments.matching.runs import parser
from experiments.matching.tasks import PAPER_TASKS, available
from experiments.stages import parse, save_figure, write_table

FIXED = (2, 3, 5, 10, 20)
SWEPT_TASK = "news-en-ha"
_ALWAYS = [PAPER, "one cluster"]
_BORROWING = ["Shared-LDA", "Random"]  # which take Algorithm 1's number of clusters
_COMPARED = [*_ALWAYS, *_BORROWING]
# For each setting its name, its values, the value of a quick run, and the methods that it bears on.
SWEEPS: dict[str, tuple[str, tuple[float, ...], float, list[str]]] = {
    "n_categories": ("categories, in 400 documents", (2, 3, 4, 5, 6), 5, [*_COMPARED, "blind", "default"]),
    "per_category": ("documents of a category", (10, 25, 50, 100), 10, [*_COMPARED, "blind", "default"]),
    "vocabulary": ("words", (500, 1000, 2000, 3000, 5000), 200, _COMPARED),
    "n_topics": ("topics K", (5, 10, 20, 30, 50), 10, _ALWAYS),
    "gamma": ("concentration γ", (0.01, 0.1, 1, 10, 100), 0.5, _ALWAYS),
    "n_sweeps": ("sweeps, which the paper does not vary", (50, 150, 500, 2000), 20, _ALWAYS),
}
_MEASURES = {"f": "F", "seconds": "CPU seconds", "clusters": "clusters"}


def _means(rows: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    measures = {"f": ("f", "mean"), "f_error": ("f", "sem"), "seconds": ("seconds", "median")}
    groups = rows.groupby(by, sort=False, dropna=False)
    return groups.agg(draws=("f", "size"), **measures, clusters=("clusters", "mean")).reset_index()


def _figure_3(options: Namespace) -> None:
    tasks = available(options, PAPER_TASKS)
    fixed = [results(options, ["fixed"], tasks, n_clusters=n) for n in ([3] if options.quick else FIXED)]
    rows = pd.concat([*fixed, results(options, [PAPER, "one cluster"], tasks)])
    write_table(table := _means(rows, ["task", "method", "n_clusters"]), options.output, "matching-figure-3")
    figure = Figure(figsize=(4.2 * len(tasks), 3))
    for axes, task in zip(figure.subplots(1, len(tasks), squeeze=False)[0], tasks, strict=True):
        fixed_line, paper, one = (line for _, line in table[table["task"] == task].groupby("method", sort=False))
        axes.errorbar(*(fixed_line[name] for name in ("n_clusters", "f", "f_error")), marker="o", label="fixed")
        axes.axhline(paper["f"].item(), color="C1", label=PAPER)
        axes.axhline(one["f"].item(), color="0.6", linestyle=":", label="one cluster")
        axes.set(title=f"{task}, {paper['draws'].item()} draws", xlabel="clusters", ylabel="F", ylim=(0, None))
        axes.set_xticks(fixed_line["n_clusters"])
    figure.axes[0].legend()
    save_figure(figure, options.output, "matching-figure-3")


def _figure_4(options: Namespace) -> None:
    tasks, rows = available(options, [SWEPT_TASK]), []
    for name, (_, values, small, methods) in SWEEPS.items():
        for value in [small] if options.quick else values:
            changes: dict[str, Any] = {name: value}
            rows.append(results(options, methods, tasks, **changes).assign(setting=name, value=value))
    table = _means(pd.concat(rows), ["task", "setting", "value", "method"])
    write_table(table, options.output, "matching-figure-4")
    figure = Figure(figsize=(17, 7), layout="constrained")
    figure.suptitle(f"{tasks[0]}, {table['draws'].min()} draws. Bars are standard errors")
    for column, (name, (title, *_)) in zip(figure.subplots(len(_MEASURES), len(SWEEPS)).T, SWEEPS.items(), strict=True):
        for axes, (measure, label) in zip(column, _MEASURES.items(), strict=True):
            for method, line in table[table["setting"] == name].groupby("method", sort=False):
                errors = line["f_error"] if measure == "f" else None
                style: dict[str, Any] = {
                    "marker": "o",
                    "label": method,
                    "color": f"C{list(table['method'].unique()).index(method)}",
                }
                if measure == "f" or (method != "one cluster" and not (measure == "clusters" and method in _BORROWING)):
                    axes.errorbar(line["value"].map("{:g}".format), line[measure], errors, **style)
            axes.set(xlabel=title, ylabel=label, ylim=(0, 1 if measure == "f" else None))
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=6)
    save_figure(figure, options.output, "matching-figure-4")


def main() -> None:
    options = parse(parser(__doc__))
    _figure_3(options)
    _figure_4(options)


if __name__ == "__main__":
    main()
