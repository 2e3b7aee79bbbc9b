"""The state of an unfinished run, which the first host keeps for all."""

import shutil
import zlib
from pathlib import Path
from typing import Any, NamedTuple

import jax
from safetensors import SafetensorError

from crosstopic.errors import InputError
from crosstopic.inference.sharding import exchange
from crosstopic.io.model_files import pack, unpack
from crosstopic.io.writing import staged
from crosstopic.progress import log


def keeps_checkpoints() -> bool:
    return bool(jax.process_index() == 0)


def clear(folder: Path) -> None:
    """Remove the checkpoints in a folder, and the folder if it has nothing else."""
    for file in folder.glob("*.checkpoint"):
        file.unlink()
    for scratch in folder.glob(".crosstopic-*/*.checkpoint"):  # left by a run that was killed while it wrote
        shutil.rmtree(scratch.parent)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


class Checkpoint(NamedTuple):
    """A file with one run's state, which is any tree of arrays. With no path, nothing is kept."""

    path: Path | None
    fingerprint: str  # of the run's input and settings

    def save(self, state: Any, **details: Any) -> None:
        if self.path and keeps_checkpoints():
            arrays = {str(number): leaf for number, leaf in enumerate(jax.tree.leaves(state))}
            with staged(self.path.parent) as scratch:
                (scratch / self.path.name).write_bytes(pack(details | {"fingerprint": self.fingerprint}, arrays))

    def load[T](self, like: T, *, strict: bool = False) -> tuple[T, dict[str, Any]] | None:
        """The state and its details on every host, if this run left any. With `strict`, another run's is an error."""
        path = self.path
        if not (found := exchange(path.read_bytes() if path and keeps_checkpoints() and path.is_file() else b"")[0]):
            return None
        try:
            details, arrays = unpack(found)
        except SafetensorError, KeyError, ValueError, zlib.error:
            log.warning("The checkpoint %s is damaged, so its work is done again.", path)
            return None
        if details.pop("fingerprint", None) == self.fingerprint:
            return jax.tree.unflatten(jax.tree.structure(like), [arrays[str(n)] for n in range(len(arrays))]), details
        if strict:
            raise InputError(
                f"{path} is from other records, settings or another version of crosstopic. "
                "Give the same ones to resume, or train without --resume."
            )
        return None
