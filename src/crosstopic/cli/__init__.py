"""The command line. Commands import the numerical libraries only when they run, so that `--help` is quick."""

import atexit
import ctypes
import gc
import io
import logging
import os
import sys
import warnings

import typer

from crosstopic.cli import analysis, demo, keywords, matching, models, serving
from crosstopic.cli.compiled import use_cache
from crosstopic.errors import explained

app = typer.Typer(
    help="Topic models that work across languages: match clusters of documents, and recommend keywords.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo.demo, *matching.COMMANDS, *analysis.COMMANDS, *keywords.COMMANDS, *models.COMMANDS, serving.serve):
    app.command()(command)


def keep_freed_memory() -> None:
    """Have glibc reuse what is freed. It would hand back each step's buffers, which slows training by half."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        trim_threshold, mmap_threshold, mmap_max, arena_max = -1, -3, -4, -8  # their numbers in malloc.h
        mallopt(trim_threshold, 1 << 30)
        mallopt(arena_max, 1)
        if not mallopt(mmap_threshold, 1 << 28):  # larger arrays would leave holes. An old glibc refuses this size
            mallopt(mmap_max, 0)


def main() -> None:
    """Run a command. A mistake of the user's ends in one message and exit status 2."""
    keep_freed_memory()
    # The libraries make millions of objects that last. The collector would go through them often, and again at exit.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    warnings.filterwarnings("ignore", module="openpyxl")  # of what it would drop if it saved the workbook
    use_cache()
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # or JAX would take three quarters of a GPU
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log = logging.getLogger("crosstopic")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = False
    try:
        app(prog_name="crosstopic")
    except Exception as error:
        if not (message := explained(error)):
            raise
        print(f"Error: {message}", file=sys.stderr)
        sys.exit(2)
