"""Quality, training time, memory, speed and size on all TIB subjects, against Omikuji.

Each method trains in a fresh process and suggests in another. Times are CPU seconds. They include tokenising and, for
crosstopic, compiling with no cache. Loading the model is timed apart from suggesting.
"""

import os
import resource
import shutil
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import jax

from experiments.keywords.methods import METHODS, installed
from experiments.keywords.stages import main_task, parser, stage_folder
from experiments.keywords.tasks import score
from experiments.stages import parse, stage, write_table

_RATIOS = ("training_cpu_s", "training_peak_mb", "records_per_s", "model_mb")


def peak_mb() -> float:
    """The most memory that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def _train(name: str, options: Namespace, folder: Path) -> dict[str, float]:
    task = main_task(options)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    start = time.process_time()
    METHODS[name].train(task, folder)
    return {
        "training_cpu_s": time.process_time() - start,
        "training_peak_mb": peak_mb(),
        "model_mb": sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6,
    }


def _suggest(name: str, options: Namespace, folder: Path) -> dict[str, float]:
    task = main_task(options)
    dev, start = task.tests["dev"], time.process_time()
    rank, loaded = METHODS[name].load(folder), time.process_time()
    ranked, finished = rank(dev), time.process_time()
    new = ~dev["title"].isin(task.train["title"])
    unseen = score([keywords for keywords, kept in zip(ranked, new, strict=True) if kept], list(dev["keywords"][new]))
    speed = {"loading_cpu_s": loaded - start, "records_per_s": len(dev) / (finished - loaded)}
    return score(ranked, list(dev["keywords"])) | {f"new_titles_{key}": value for key, value in unseen.items()} | speed


def _quietly(log: Path, cached: bool) -> None:
    """Omikuji writes its progress straight to the terminal."""
    jax.config.update("jax_enable_compilation_cache", cached)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def _alone(function: Callable[..., Any], log: Path, name: str, options: Namespace, folder: Path) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn"), _quietly, (log, options.quick)) as pool:
        return pool.submit(function, name, options, folder).result()


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--peers", nargs="*", default=["bonsai"], choices=["bonsai", "parabel", "popular"])
    options = parse(arguments)
    folder, rows = stage_folder(options), []
    folder.mkdir(parents=True, exist_ok=True)
    for name in installed(["crosstopic", *options.peers]):
        inputs = folder / f"tib-{name}.log", name, options, folder / f"tib-{name}"
        trained = stage(folder, f"tib-{name}-train", partial(_alone, _train, *inputs))
        rows.append(
            {"method": name} | stage(folder, f"tib-{name}-suggest", partial(_alone, _suggest, *inputs)) | trained
        )
    ratios = [
        {"method": f"crosstopic / {row['method']}"} | {key: rows[0][key] / row[key] for key in _RATIOS}
        for row in rows[1:]
    ]
    write_table(rows + ratios, options.output, "keywords-benchmark")


if __name__ == "__main__":
    main()
