"""The paper's table 4: precision, recall and F of every method, with standard errors, paired t-tests and times."""

from argparse import Namespace

import numpy as np
import pandas as pd
from scipy.stats import ttest_rel

from experiments.matching.methods import METHODS, PAPER, installed, results
from experiments.matching.runs import DRAWS, parser
from experiments.matching.tasks import PAPER_TASKS, available, ten_tasks
from experiments.stages import parse, write_table

SCORES = ["precision", "recall", "f"]
SLOW = 60  # CPU seconds of one fit, beyond which a method gets only `DRAWS` draws
# What each method is given beside each language's own words, and where its number of clusters comes from.
GIVEN = {
    PAPER: ("nothing", "its own"),
    "MMLVM": ("nothing", "its own"),
    "Shared-LDA": ("nothing", "Algorithm 1's"),
    "Mix-KS": ("nothing", "Algorithm 1's"),
    "Random": ("nothing", "Algorithm 1's"),
    "one cluster": ("nothing", "its own"),
    "blind, not told": ("nothing", "its own"),
    "fixed": ("nothing", "told"),
    "blind": ("nothing", "told"),
    "default": ("shared strings", "its own"),
    "encoder": ("a pretrained encoder", "told"),
    "BERTopic": ("a pretrained encoder", "its own"),
}


def _draws(options: Namespace, method: str, task: str) -> pd.DataFrame:
    rows = results(options, [method], [task], DRAWS)
    if task in PAPER_TASKS and rows["seconds"].median() <= SLOW:
        rows = results(options, [method], [task])
    rows = rows.assign(method=method.partition(",")[0], given=GIVEN[method][0], count=GIVEN[method][1])
    return pd.concat([rows, rows.assign(**pd.DataFrame(list(rows["told"])), count="told")]) if "told" in rows else rows


def paired_p(scores: pd.Series, others: pd.Series) -> float:
    """The two-sided p of a paired t-test on the draws that both have. A constant difference has none."""
    differences = (scores - others).dropna()
    return float(ttest_rel(differences, 0 * differences).pvalue) if differences.std() > 1e-12 else np.nan


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """A row for each task and method. Each score is tested against Algorithm 1's, and F against the default's too."""
    lines = []
    for task, runs in rows.set_index("draw").groupby("task", sort=False):
        paper, default = (runs[runs["method"] == name] for name in (PAPER, "default"))
        for (method, given, count), own in runs.groupby(["method", "given", "count"], sort=False):
            line = {"task": task, "method": method, "given": given, "count": count, "draws": len(own)}
            for name in SCORES:
                line |= {name: own[name].mean(), f"{name}_error": own[name].sem()}
                line[f"{name}_p"] = paired_p(own[name], paper[name])
            line |= {"f_p_default": paired_p(own["f"], default["f"]), "adjusted_f": own["adjusted_f"].mean()}
            lines.append(line | {"clusters": own["clusters"].mean(), "cpu_seconds": own["seconds"].median()})
    return pd.DataFrame(lines)


def main() -> None:
    arguments = parser(__doc__, draws=30)
    arguments.add_argument("--methods", nargs="+", default=list(GIVEN), choices=[m for m in METHODS if m in GIVEN])
    arguments.add_argument("--tasks", nargs="+", help="by default all ten")
    options = parse(arguments)
    tasks, methods = available(options, options.tasks or ten_tasks(options.data)), installed(options.methods)
    table = summary(pd.concat(_draws(options, method, task) for task in tasks for method in methods))
    write_table(table, options.output, "matching-table-4")
    means = table.groupby(["method", "given", "count"], sort=False).agg(
        tasks=("task", "size"), fewest_draws=("draws", "min"), f=("f", "mean"), adjusted_f=("adjusted_f", "mean")
    )
    write_table(means.reset_index(), options.output, "matching-table-4-means")


if __name__ == "__main__":
    main()
