"""`train` on finna-train, on one core and on two, and on ten altered copies of its records."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from crosstopic import load
from experiments.keywords.methods import ranked_keywords
from experiments.keywords.stages import main_task, parser
from experiments.keywords.tasks import finna, score
from experiments.processes import CROSSTOPIC, measure
from experiments.stages import parse, stage, write_table


def _altered(records: pd.DataFrame, copy: int) -> pd.DataFrame:
    """With other ids, and with the first word of each title replaced by that of a random one."""
    if not copy:
        return records
    firsts = (
        records["title"].str.replace(r" .*", "", regex=True).take(np.random.default_rng(copy).permutation(len(records)))
    )
    titles = firsts.set_axis(records.index) + records["title"].str.replace(r"^[^ ]*", "", regex=True)
    return records.assign(id=records["id"] + f"-{copy}", title=titles)


def _train(options: Namespace, copies: int, cores: int) -> dict[str, float]:
    task = main_task(options) if options.quick else finna(options.data, options.share)
    with TemporaryDirectory() as name:
        model, files = Path(name) / "model", [Path(name) / f"{copy}.parquet" for copy in range(copies)]
        for copy, file in enumerate(files):
            _altered(task.train, copy).to_parquet(file, index=False)
        command = *CROSSTOPIC, "train", *files, "--vocabulary", task.vocabulary, "-o", model
        found, dev = measure(command, options.cache or Path(name) / "compiled", cores), task.tests["dev"]
        found |= {"model_mb": model.stat().st_size / 1e6} | score(
            ranked_keywords(load(model), dev), list(dev["keywords"])
        )
    return found | {"records": copies * len(task.train), "cores": cores}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--copies", type=int, nargs="*", default=[1, 10], help="each is timed on one core")
    arguments.add_argument("--cores", type=int, nargs="*", default=[2], help="each is timed on one copy")
    options = parse(arguments)
    runs = [(2, 2)] if options.quick else [(n, 1) for n in options.copies] + [(1, n) for n in options.cores]
    name = f"keywords-scale-{options.share:g}-{{}}-{{}}"
    rows = [stage(options.stages, name.format(*run), partial(_train, options, *run)) for run in runs]
    write_table(rows, options.output, "keywords-scale")


if __name__ == "__main__":
    main()
