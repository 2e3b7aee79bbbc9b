"""What all the scripts share: their arguments, stages that are kept on disk, and their tables and figures."""

import json
import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import jax
import pandas as pd

from crosstopic.cli import keep_freed_memory
from crosstopic.io.writing import staged
from experiments.data import sample


def base_parser(description: str | None) -> ArgumentParser:
    arguments = ArgumentParser(description=description)
    arguments.add_argument("--data", type=Path, help="the folder that has matching/ and keywords/")
    arguments.add_argument("-o", "--output", type=Path, required=True, help="the folder for tables and finished stages")
    arguments.add_argument("--quick", action="store_true", help="a small run, on the embedded sample if without --data")
    return arguments


def parse(arguments: ArgumentParser, *, needs_data: bool = True) -> Namespace:
    """The options, with `stages` for finished work. A quick run has its own stages, and a sample for its `data`.

    Compiled code is kept. `cache` is where, for the benchmarks of a quick run. Those of a full run start with none.
    """
    options = arguments.parse_args()
    options.stages = options.output / "stages"
    if options.data and not all((options.data / name).is_dir() for name in ("matching", "keywords")):
        arguments.error(f"{options.data} lacks matching/ or keywords/. Build them with `python -m experiments data`.")
    keep_freed_memory()
    compiled = os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(options.stages / "compiled"))
    options.cache = Path(compiled) if options.quick else None
    jax.config.update("jax_compilation_cache_dir", compiled)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
    if options.quick:
        os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "true"  # optimising such small runs takes longer than they do
        jax.config.update("jax_disable_most_optimizations", True)
        options.stages /= "quick" if options.data else "quick-embedded"
        options.data = sample.write(options.data, options.stages / "data")
    elif needs_data and not options.data:
        arguments.error("Give --data, which `python -m experiments data` builds, or --quick.")
    return options


@contextmanager
def tuned(tuning: Any, changes: dict[str, Any]) -> Iterator[None]:
    """Change some of a job's tuned numbers for a while."""
    with mock.patch.dict(vars(tuning), vars(replace(tuning, **changes))):
        yield


def finished(folder: Path, name: str) -> bool:
    return (folder / f"{name}.json").exists()


def stage(folder: Path, name: str, run: Callable[[], Any]) -> Any:
    """The result of `run`, which is kept as JSON, so that a script that was interrupted goes on where it stopped."""
    path = folder / f"{name}.json"
    if not finished(folder, name):
        print(f"Running {name}", flush=True)
        result = json.dumps(run())
        with staged(folder) as scratch:
            (scratch / path.name).write_text(result, "utf-8")
    return json.loads(path.read_text("utf-8"))


def write_table(rows: Any, output: Path, name: str) -> None:
    table = pd.DataFrame(rows)
    with staged(output) as scratch:
        table.to_csv(scratch / f"{name}.csv", index=False, float_format="%.6g")
    print(f"\n{output / name}.csv\n{table.to_string(index=False, float_format='{:.3f}'.format, na_rep='')}", flush=True)


def save_figure(figure: Any, output: Path, name: str) -> None:
    with staged(output) as scratch:
        figure.savefig(scratch / f"{name}.png", dpi=110, bbox_inches="tight", metadata={"Software": None})
