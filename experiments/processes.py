"""The time and memory of a whole process, for the benchmarks."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile

import psutil

CROSSTOPIC = (sys.executable, "-m", "crosstopic")


def _environment(cache: Path) -> dict[str, str]:
    return os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache), "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}


@contextmanager
def serving(models: Sequence[Path], cache: Path) -> Iterator[tuple[psutil.Popen, str]]:
    """The service on a free port of loopback, once it is ready, and its host and port."""
    command = [*CROSSTOPIC, "serve", *map(str, models), "--port", "0"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True, env=_environment(cache)) as service:
        try:
            yield service, next(line for line in service.stderr if line.startswith("Ready at ")).split("/")[2]
        finally:
            service.kill()


def measure(command: Sequence[object], cache: Path, n_cores: int | None = None) -> dict[str, float]:
    """Wall and CPU seconds, and the most memory that it and its workers held together. `cache` is for compiled code."""
    everywhere, peak = os.sched_getaffinity(0), 0
    os.sched_setaffinity(0, sorted(everywhere)[:n_cores])
    with TemporaryFile() as messages:
        start, before = time.perf_counter(), sum(os.times()[2:4])
        arguments = list(map(str, command))
        process = subprocess.Popen(arguments, env=_environment(cache), stdout=subprocess.DEVNULL, stderr=messages)
        os.sched_setaffinity(0, everywhere)
        while process.poll() is None:
            family = psutil.process_iter(["ppid", "memory_info"])
            held = (one.info["memory_info"].rss for one in family if process.pid in (one.pid, one.info["ppid"]))
            peak = max(peak, sum(held))
            time.sleep(min((time.perf_counter() - start) / 50, 1))
        seconds = time.perf_counter() - start
        if process.returncode:
            messages.seek(0)
            raise RuntimeError(f"{' '.join(arguments)} failed:\n{messages.read().decode()}")
    return {"seconds": seconds, "cpu_seconds": sum(os.times()[2:4]) - before, "gib": peak / 2**30}
