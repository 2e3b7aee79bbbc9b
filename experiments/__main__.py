"""The papers' experiments, and the benchmarks behind every figure in the docs.

    python -m experiments data -o DIR              build the benchmark data from its public sources
    python -m experiments all --data DIR -o OUT    run everything. With --quick it is small, and needs no DIR
    python -m experiments NAME --data DIR -o OUT   run one. `NAME --help` lists its options

Finished work is kept in OUT/stages, so an interrupted run goes on where it stopped.
"""

import os
import subprocess
import sys
from argparse import ArgumentParser, Namespace, RawDescriptionHelpFormatter
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

from crosstopic.inference.chunks import n_cores

# The experiments of one lane share stages, so they follow one another. Lanes run side by side.
LANES = [
    {
        "matching-comparison": "matching.comparison",
        "matching-sensitivity": "matching.sensitivity",
        "matching-examples": "matching.examples",
        "matching-quality": "matching.quality",
        "matching-scenarios": "matching.scenarios",
        "matching-reliability": "matching.reliability",
        "matching-supervision": "matching.supervision",
    },
    {
        "keywords-comparison": "keywords.comparison",
        "keywords-benchmark": "keywords.benchmark",
        "keywords-inspection": "keywords.inspection",
        "keywords-languages": "keywords.languages",
        "keywords-ablation": "keywords.ablation",
    },
]
# These go by the clock, so each has the machine to itself.
TIMED = {
    "matching-speed": "matching.speed",
    "matching-scale": "matching.scale",
    "keywords-scale": "keywords.scale",
    "interfaces": "interfaces",
    "service": "service",
}
EXPERIMENTS = {name: module for group in (*LANES, TIMED) for name, module in group.items()}


def _run(options: Namespace, arguments: list[str], environment: dict[str, str], name: str) -> bool:
    log = options.output / "logs" / f"{name}.log"
    with log.open("w") as file:
        command = [sys.executable, "-m", "experiments", name, *arguments]
        status = subprocess.run(command, stdout=file, stderr=file, env=os.environ | environment).returncode
    print(f"{name}: {'FAILED' if status else 'done'}. See {log}", flush=True)
    return not status


def run_all() -> None:
    from experiments.stages import base_parser, parse

    options, arguments = parse(base_parser("Run every experiment.")), sys.argv[1:]
    (options.output / "logs").mkdir(parents=True, exist_ok=True)
    lanes, timed = [list(lane) for lane in LANES], list(TIMED)
    if options.quick:  # whose times mean nothing
        lanes, timed = [lanes[0] + timed[:2], lanes[1] + timed[2:]], []

    def in_lane(names: list[str]) -> bool:
        return all([_run(options, arguments, {"OMP_NUM_THREADS": "1"}, name) for name in names])  # noqa: C419

    with ThreadPoolExecutor(n_cores()) as pool:
        succeeded = list(pool.map(in_lane, lanes))
    succeeded += [_run(options, arguments, {}, name) for name in timed]
    sys.exit(not all(succeeded))


def main() -> None:
    arguments = ArgumentParser(
        "python -m experiments", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    arguments.add_argument("name", choices=["all", "data", *EXPERIMENTS], metavar="NAME", help="%(choices)s")
    name = arguments.parse_args(sys.argv[1:2]).name
    sys.argv[:2] = [f"python -m experiments {name}"]
    if name == "all":
        run_all()
    else:
        import_module(f"experiments.{EXPERIMENTS.get(name, 'data.build')}").main()


if __name__ == "__main__":
    main()
