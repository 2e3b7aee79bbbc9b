"""Quality, training time, memory, speed and size against Omikuji, on all TIB subjects or on a million titles.

Each method trains from a file in a fresh process, and suggests in another. Each has a core of its own, and they run
side by side, so that a busy machine slows them alike. Times are CPU seconds. They include reading, tokenising and, for
crosstopic, compiling with no cache. Loading the model is timed apart from suggesting.
"""

import os
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from queue import SimpleQueue
from typing import Any

import jax
import pandas as pd
from threadpoolctl import threadpool_limits

from crosstopic.cli import keep_freed_memory
from experiments.keywords.methods import METHODS, installed
from experiments.keywords.stages import main_task, parser, stage_folder
from experiments.keywords.tasks import TASKS, Task, score
from experiments.stages import parse, stage, write_table

_RATIOS = ("training_cpu_s", "training_peak_mb", "records_per_s", "model_mb")


def peak_mb() -> float:
    """The most memory that this process has held."""
    status = Path("/proc/self/status").read_text("ascii")  # `getrusage` would count the parent's too
    return int(status.partition("VmHWM:")[2].split()[0]) / 2**10


def _train(name: str, task: Task, records: Path, folder: Path) -> dict[str, float]:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    start = time.process_time()
    METHODS[name].train(task._replace(train=records if name == "crosstopic" else pd.read_parquet(records)), folder)
    return {
        "training_cpu_s": time.process_time() - start,
        "training_peak_mb": peak_mb(),
        "model_mb": sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6,
    }


def _suggest(name: str, task: Task, records: Path, folder: Path) -> dict[str, float]:
    dev, start = task.tests["dev"], time.process_time()
    rank, loaded = METHODS[name].load(folder), time.process_time()
    ranked, finished = rank(dev), time.process_time()
    new = ~dev["title"].isin(pd.read_parquet(records, columns=["title"])["title"])
    unseen = score([keywords for keywords, kept in zip(ranked, new, strict=True) if kept], list(dev["keywords"][new]))
    speed = {"loading_cpu_s": loaded - start, "records_per_s": len(dev) / (finished - loaded)}
    return score(ranked, list(dev["keywords"])) | {f"new_titles_{key}": value for key, value in unseen.items()} | speed


def _quietly(log: Path, cached: bool, core: int) -> None:
    """Omikuji writes its progress straight to the terminal."""
    os.sched_setaffinity(0, [core])
    threadpool_limits(1)
    keep_freed_memory()
    jax.config.update("jax_enable_compilation_cache", cached)
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--task", default="tib", choices=["tib", "finna"])
    arguments.add_argument("--peers", nargs="*", default=["bonsai"], choices=["bonsai", "parabel", "popular"])
    options, cores = parse(arguments), SimpleQueue[int]()
    (folder := stage_folder(options)).mkdir(parents=True, exist_ok=True)
    task = main_task(options) if options.quick else TASKS[options.task](options.data, options.share)
    task.train.to_parquet(records := folder / f"{options.task}.parquet", index=False)
    task = task._replace(train=None)

    def row(name: str) -> dict[str, Any]:
        stem, core = f"{options.task}-{name}", cores.get()

        def alone(function: Callable[..., Any]) -> Any:
            with ProcessPoolExecutor(
                1, get_context("spawn"), _quietly, (folder / f"{stem}.log", options.quick, core)
            ) as pool:
                return pool.submit(function, name, task, records, folder / stem).result()

        try:
            trained = stage(folder, f"{stem}-train", partial(alone, _train))
            return {"method": name, **stage(folder, f"{stem}-suggest", partial(alone, _suggest)), **trained}
        finally:
            cores.put(core)

    for core in sorted(os.sched_getaffinity(0)):
        cores.put(core)
    with ThreadPoolExecutor() as threads:
        rows = list(threads.map(row, installed(["crosstopic", *options.peers])))
    ratios = [
        {"method": f"crosstopic / {row['method']}"} | {key: rows[0][key] / row[key] for key in _RATIOS}
        for row in rows[1:]
    ]
    write_table(rows + ratios, options.output, f"keywords-benchmark-{options.task}")


if __name__ == "__main__":
    main()
