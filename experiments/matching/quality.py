"""F on the ten tasks, on other language pairs and on the digits, for each method beside the encoder."""

import pandas as pd

from experiments.matching.methods import METHODS, installed, results
from experiments.matching.runs import parser
from experiments.matching.tasks import available, other_tasks, ten_tasks
from experiments.stages import parse, write_table

_USUAL = {
    "ten": ["default", "variational", "vectors", "blind", "encoder"],
    "other": ["variational", "blind"],
    "digits": ["blind"],
}


def _table(rows: pd.DataFrame) -> pd.DataFrame:
    table = rows.pivot_table("f", "task", "method", sort=False)
    first = rows[rows["method"] == table.columns[0]].groupby("task")
    table = table.assign(
        standard_error=first["f"].sem(), adjusted=first["adjusted_f"].mean(), one_cluster=first["one_cluster_f"].mean()
    )
    table.loc["mean"] = table.mean().mask(
        table.columns == "standard_error", (table["standard_error"] ** 2).sum() ** 0.5 / len(table)
    )
    return table.assign(draws=rows["draw"].nunique()).reset_index()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--methods", nargs="+", choices=list(METHODS))
    arguments.add_argument("--tasks", nargs="+", choices=list(_USUAL), default=list(_USUAL))
    options = parse(arguments)
    tasks = {"ten": ten_tasks(options.data), "other": other_tasks(options.data), "digits": ["digits"]}
    for name in options.tasks:
        rows = results(options, installed(options.methods or _USUAL[name]), available(options, tasks[name]))
        write_table(_table(rows), options.output, f"matching-{name}")


if __name__ == "__main__":
    main()
