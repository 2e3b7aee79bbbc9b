"""`train` on tib-train, on one core and on two, and on ten copies of its records."""

from argparse import Namespace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from experiments.keywords.stages import main_task, parser
from experiments.processes import CROSSTOPIC, measure
from experiments.stages import parse, stage, write_table


def _train(options: Namespace, copies: int, cores: int) -> dict[str, float]:
    """Copies are the hardest case for the time, since held-out records then go on gaining for many epochs."""
    task = main_task(options)
    with TemporaryDirectory() as name:
        folder, records = Path(name), pd.concat([task.train.drop(columns="id")] * copies)
        records.to_parquet(folder / "records.parquet", index=False)
        command = *CROSSTOPIC, "train", folder / "records.parquet", "--vocabulary", task.vocabulary, "-o", folder / "m"
        found = measure(command, options.cache or folder / "compiled", cores)
        return {"records": len(records), "cores": cores} | found | {"model_mb": (folder / "m").stat().st_size / 1e6}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--copies", type=int, nargs="+", default=[1, 10], help="each is timed on one core")
    arguments.add_argument("--cores", type=int, nargs="*", default=[2], help="each is timed on one copy")
    options = parse(arguments)
    runs = [(1, 2)] if options.quick else [(n, 1) for n in options.copies] + [(1, n) for n in options.cores]
    name = f"keywords-scale-{options.share:g}-{{}}-{{}}"
    rows = [stage(options.stages, name.format(*run), partial(_train, options, *run)) for run in runs]
    write_table(rows, options.output, "keywords-scale")


if __name__ == "__main__":
    main()
