"""The service as a process of its own."""

import re
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


def eventually(condition, seconds=120):
    """The first value of the function that is true."""
    end = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < end
        time.sleep(0.1)
    return value


@contextmanager
def serving(*arguments):
    """The process, its address, and a function that gives its log."""
    command = [sys.executable, "-m", "crosstopic", "serve", *map(str, arguments), "--port", "0"]
    with (
        TemporaryDirectory() as folder,
        (path := Path(folder, "log")).open("w") as log,
        subprocess.Popen(command, stderr=log) as process,
    ):
        try:
            ready = eventually(lambda: re.search(r"Ready at (\S+)\n", path.read_text()) or process.poll() is not None)
            assert process.poll() is None, path.read_text()
            yield process, ready[1], path.read_text
        finally:
            process.kill()
