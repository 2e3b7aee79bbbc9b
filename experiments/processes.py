"""The time and memory of a whole process, for the benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

import psutil

CROSSTOPIC = (sys.executable, "-m", "crosstopic")


def measure(command: Sequence[object], cache: Path, n_cores: int | None = None) -> dict[str, float]:
    """Wall and CPU seconds, and the most memory that it and its workers held together. `cache` is for compiled code."""
    environment = {"JAX_COMPILATION_CACHE_DIR": str(cache), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
    everywhere, peak = os.sched_getaffinity(0), 0
    os.sched_setaffinity(0, sorted(everywhere)[:n_cores])
    with TemporaryFile() as messages:
        start, before = time.perf_counter(), sum(os.times()[2:4])
        arguments = list(map(str, command))
        process = subprocess.Popen(arguments, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=messages)
        os.sched_setaffinity(0, everywhere)
        while process.poll() is None:
            family = psutil.process_iter(["ppid", "memory_info"])
            held = (one.info["memory_info"].rss for one in family if process.pid in (one.pid, one.info["ppid"]))
            peak = max(peak, sum(held))
            time.sleep(min((time.perf_counter() - start) / 50, 0.3))
        seconds = time.perf_counter() - start
        if process.returncode:
            messages.seek(0)
            raise RuntimeError(f"{' '.join(arguments)} failed:\n{messages.read().decode()}")
    return {"seconds": seconds, "cpu_seconds": sum(os.times()[2:4]) - before, "gib": peak / 2**30}
