"""The experiments by name, and the order in which to run them all."""

import sys
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path

from crosstopic.inference.parallel import n_cores

# The experiments of one lane share stages, so they follow one another. Lanes run side by side.
LANES = [
    {
        "matching-comparison": "matching.comparison",
        "matching-sensitivity": "matching.sensitivity",
        "matching-examples": "matching.examples",
        "matching-quality": "matching.quality",
        "matching-scenarios": "matching.scenarios",
        "matching-whole": "matching.whole",
        "matching-calibration": "matching.calibration",
        "matching-ablation": "matching.ablation",
        "matching-intervals": "matching.intervals",
        "matching-supervision": "matching.supervision",
    },
    {
        "keywords-comparison": "keywords.comparison",
        "keywords-benchmark": "keywords.benchmark",
        "keywords-inspection": "keywords.inspection",
        "keywords-languages": "keywords.languages",
        "keywords-ablation": "keywords.ablation",
        "keywords-holdings": "keywords.holdings",
        "keywords-blending": "keywords.blending",
    },
]
# These go by the clock, so each has the machine to itself.
TIMED = {
    "matching-scale": "matching.scale",
    "interfaces": "interfaces",
    "matching-speed": "matching.speed",
    "matching-nearest": "matching.nearest",
    "keywords-scale": "keywords.scale",
    "service": "service",
    "accelerator": "accelerator",
}
EXPERIMENTS = {name: module for group in (*LANES, TIMED) for name, module in group.items()}


def run(name: str, arguments: list[str]) -> None:
    sys.argv = [f"python -m experiments {name}", *arguments]
    import_module(f"experiments.{EXPERIMENTS.get(name, 'data.build')}").main()


def _in_turn(names: list[str], arguments: list[str], logs: Path, threads: int | None) -> bool:
    """Whether all succeeded. One that fails does not stop the rest."""
    from threadpoolctl import threadpool_limits

    succeeded = []
    for name in names:
        with (log := logs / f"{name}.log").open("w", encoding="utf-8") as file, threadpool_limits(threads):
            with redirect_stdout(file), redirect_stderr(file):
                try:
                    run(name, arguments)
                    succeeded.append(name)
                except (Exception, SystemExit):
                    traceback.print_exc()
            print(f"{name}: {'done' if name in succeeded else 'FAILED'}. See {log}", flush=True)
    return succeeded == names


def run_all(arguments: list[str]) -> None:
    from experiments.stages import base_parser, parse  # not at the top, since `accelerator` runs without pandas

    sys.argv = ["python -m experiments all", *arguments]
    options = parse(base_parser("Run every experiment."))
    (logs := options.output / "logs").mkdir(parents=True, exist_ok=True)
    lanes, timed = [list(lane) for lane in LANES], list(TIMED)
    if options.quick:  # whose times mean nothing
        lanes, timed = [lanes[0] + timed[:4], lanes[1] + timed[4:]], []
    with ProcessPoolExecutor(n_cores(), get_context("spawn"), max_tasks_per_child=1) as pool:
        started = [pool.submit(_in_turn, names, arguments, logs, 1) for names in lanes]
        succeeded = [lane.result() for lane in started]
        succeeded += [pool.submit(_in_turn, [name], arguments, logs, None).result() for name in timed]
    sys.exit(not all(succeeded))
