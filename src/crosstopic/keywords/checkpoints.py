"""Each stage's best state so far, on disk, so that an interrupted training can go on."""

import shutil
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

from crosstopic.errors import InputError
from crosstopic.inference.keywords.early_stopping import Run
from crosstopic.io.checkpoints import keeps_checkpoints, read_checkpoint, write_checkpoint
from crosstopic.progress import log


def clear(folder: Path) -> None:
    """Remove the checkpoints in a folder, and the folder if it has nothing else."""
    for file in folder.glob("*.checkpoint"):
        file.unlink()
    for scratch in folder.glob(".crosstopic-*/*.checkpoint"):  # left by a run that was killed while it wrote
        shutil.rmtree(scratch.parent)
    if folder.is_dir() and not any(folder.iterdir()):
        folder.rmdir()


class Checkpoints:
    """A folder of checkpoints for one training, which `fingerprint` identifies. With no folder, nothing is kept."""

    def __init__(self, folder: Path | None, fingerprint: str, resume: bool) -> None:
        self.folder, self.fingerprint, self.resume = folder, fingerprint, resume
        if keeps_checkpoints() and folder and not resume:
            clear(folder)
        elif keeps_checkpoints() and resume and not (folder and any(folder.glob("*.checkpoint"))):
            log.warning("There is no checkpoint to resume from, so training starts from the beginning.")

    def load(self, stage: str, start: Any) -> Run:
        """The stage's run as it was saved, or a new one from the state `start`."""
        path = self.folder and self.folder / f"{stage}.checkpoint"
        if not (self.resume and (saved := read_checkpoint(path))):
            return Run(start, [])
        details, arrays = saved
        if details["fingerprint"] != self.fingerprint:
            raise InputError(
                f"{path} is from other records, settings or another version of crosstopic. "
                "Give the same ones to resume, or train without --resume."
            )
        log.info("Resuming %s after epoch %d.", stage, len(details["history"]) - 1)
        leaves = [jnp.asarray(arrays[str(number)]) for number in range(len(arrays))]
        return Run(jax.tree.unflatten(jax.tree.structure(start), leaves), details["history"], details["outcome"])

    def save(self, stage: str, run: Run) -> None:
        details = {"fingerprint": self.fingerprint, "history": run.history, "outcome": run.outcome}
        arrays = dict(enumerate(jax.tree.leaves(run.state)))
        write_checkpoint(self.folder and self.folder / f"{stage}.checkpoint", details, arrays)
