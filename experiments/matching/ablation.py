"""What the posterior adds to its start, and what each of the matcher's tuned numbers is worth."""

from argparse import Namespace
from collections.abc import Iterable
from functools import partial
from typing import Any
from unittest import mock

import pandas as pd

from experiments.matching.judging import judged
from experiments.matching.runs import Result, fitted, parser, repeated, truth
from experiments.matching.tasks import available, collections, documents, other_tasks, ten_tasks
from experiments.stages import parse, write_table

_INFERENCE, _PIPELINE = "crosstopic.inference.matching", "crosstopic.matching"
# Each number, and the value that turns it off or is next most plausible.
CHANGES: dict[str, Any] = {
    f"{_INFERENCE}.weighting.BURSTINESS": 0,
    f"{_INFERENCE}.embedding.RARITY": 1,
    f"{_INFERENCE}.embedding.SHARED_WEIGHT": 1.2,
    f"{_INFERENCE}.embedding.DAMPING": 0,
    f"{_INFERENCE}.embedding.SHRINKAGE": 0.01,
    f"{_INFERENCE}.embedding.ROUNDS_TOGETHER": 1,
    f"{_INFERENCE}.embedding.LEAST_SPREAD": 0,
    f"{_INFERENCE}.starts.WALKS": (0,) * 8,
    f"{_INFERENCE}.starts.MODULARITY_WEIGHT": 0,
    f"{_INFERENCE}.starts.FEW_CLUSTERS": 0,
    f"{_INFERENCE}.starts.PRICE": 0.13,
    f"{_INFERENCE}.starts.WITHIN_SHRINKAGE": 1000,
    f"{_INFERENCE}.confidence.ESTRANGED": -1000,
    f"{_PIPELINE}.posterior.KAPPA": 50,
    f"{_PIPELINE}.posterior.THINNED": 32,
}
_GROUPS = ("collections", "ten tasks", "other tasks", "digits")


def _run(options: Namespace, seed: int, corpus: str, number: str, told: bool, method: str) -> Result:
    table = documents(options.data, corpus, seed)
    changed = mock.patch(number, CHANGES[number]) if number else mock.MagicMock()
    with changed, mock.patch(f"{_PIPELINE}.fitting.MOST_LEVELS", 1):
        fit = fitted(table, seed, n_clusters=table["category"].nunique() if told else "auto", method=method)
    start, found = (truth(table).assign(cluster=clusters) for clusters in (fit.start, fit.levels[0].clusters))
    return judged(found) | {"start_f": judged(start)["f"], "changed": float((start != found)["cluster"].mean())}


def main() -> None:
    options = parse(parser(__doc__, draws=1))
    corpora: tuple[Iterable[str], ...] = (
        collections(options.data),
        ten_tasks(options.data),
        other_tasks(options.data),
        ["digits"],
    )
    groups = {name: group for group, names in zip(_GROUPS, corpora, strict=True) for name in available(options, names)}

    def results(number: str, method: str) -> pd.DataFrame:
        """Collections and the digits are told the count."""
        cases = [{"corpus": name, "told": "tasks" not in group} for name, group in groups.items()]
        rows = repeated(
            options, partial(_run, options), [case | {"number": number, "method": method} for case in cases]
        )
        return rows.assign(group=rows["corpus"].map(groups))

    sampled = results("", "gibbs").groupby("group", sort=False)[["start_f", "f", "changed"]].mean()
    write_table(sampled.reset_index(), options.output, "matching-posterior")
    rows = pd.concat(results(number, "variational") for number in ["", *CHANGES][: 2 if options.quick else None])
    rows["change"] = [f"{name.rpartition('.')[2]} = {CHANGES[name]}" if name else "none" for name in rows["number"]]
    table = rows.pivot_table("f", "change", "group", sort=False)
    table["collections_transfer"] = rows[rows["group"] == "collections"].groupby("change")["transfer"].mean()
    write_table(table.reset_index(), options.output, "matching-ablation")


if __name__ == "__main__":
    main()
