"""Writes that either finish or leave what was there."""

import os
import shutil
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from filelock import FileLock

from crosstopic.errors import InputError

_TOGETHER = ".crosstopic-result-"


RESULT_TABLES = ("assignments", "clusters", "subclusters", "topics", "tree")
RESULT = (
    *(f"{name}.csv" for name in RESULT_TABLES),
    "summary.json",
    "posterior.nc",
    "report.html",
    "excerpts.json",
    "evidence.safetensors",
    "model.safetensors",
)


def check_output(output: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse, before any work is done, an output file that is a folder or an input, or that cannot be written."""
    if output.is_dir():
        raise InputError(f"{output} is a folder. Name a file to write.")
    if output.exists():
        # In a folder that is read, any file may be an input, but for models and the files of an earlier result.
        ours = output.suffix == ".safetensors" or (output.name in RESULT and output.with_name(RESULT[-1]).exists())
        places = [output] if ours else [output, *output.resolve().parents]
        if any(place.samefile(path) for path in inputs if path.exists() for place in places):
            raise InputError(f"{output} is also an input, and would be overwritten. Choose another output.")
    parent = next(folder for folder in output.absolute().parents if folder.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise InputError(f"{parent} is not a folder that can be written to. Choose another output.")


def model_lock(path: Path) -> FileLock:
    """Held from loading a model to saving it in the same place, so that one change cannot undo another."""
    return FileLock(path.resolve().with_name(f".{path.resolve().name}.lock"))


def _on_disk(folder: Path) -> list[Path]:
    for file in (files := sorted(folder.iterdir())):
        with file.open("rb+") as written:
            os.fsync(written.fileno())
    return files


@contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder. Once its files are whole and on disk, each replaces its namesake in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".crosstopic-", dir=folder) as scratch:
        yield Path(scratch)
        for file in _on_disk(Path(scratch)):
            file.replace(folder / file.name)
    with suppress(OSError), ExitStack() as opened:  # or a power cut could undo the renames. Windows has no such call
        opened.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
        os.fsync(descriptor)


def _moves(scratch: Path, files: list[Path]) -> list[tuple[Path, Path]]:
    """Renames after each of which the folder shows all the old files or all the new, so that a kill cannot mix them.

    Each old file becomes a link to itself, by way of `current`. One rename points that at the new files, and those
    then replace the links. A file system with no links gets the last step alone.
    """
    folder = scratch.parent
    last = [(file, folder / file.name) for file in files]
    try:
        for name in ("old", "links"):
            (scratch / name).mkdir()
        for _, place in last:
            if place.exists():
                (scratch / "old" / place.name).hardlink_to(place.resolve())
            (scratch / "links" / place.name).symlink_to(Path(scratch.name, "current", place.name))
        (scratch / "current").symlink_to("old", target_is_directory=True)
        (scratch / "next").symlink_to("new", target_is_directory=True)
    except OSError:
        return last
    first = [(scratch / "links" / place.name, place) for _, place in last]
    return [*first, (scratch / "next", scratch / "current"), *last] if os.name == "posix" else last


@contextmanager
def staged_together(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files all replace their namesakes in `folder` at one stroke. Other files stay."""
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".crosstopic.lock"):  # two runs into one folder take turns
        try:
            scratch = folder / f"{_TOGETHER}{token_hex(4)}"  # not a private one, since others may read through it
            (scratch / "new").mkdir(parents=True)
            yield scratch / "new"
            moves = _moves(scratch, _on_disk(scratch / "new"))
            with ThreadPoolExecutor(1) as thread:  # which Ctrl-C does not reach
                thread.submit(lambda: [source.replace(place) for source, place in moves]).result()
        finally:
            linked = {part for path in folder.iterdir() if path.is_symlink() for part in path.readlink().parts}
            for left in folder.glob(f"{_TOGETHER}*"):  # by this run, or by one that was killed
                if left.name not in linked:
                    shutil.rmtree(left, ignore_errors=True)
