"""Run each stage of training until it stops gaining, with its best state so far on disk."""

import hashlib
import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax

from crosstopic.inference.keywords.early_stopping import Patience, Row, Run, early_stopping
from crosstopic.io.checkpoints import Checkpoint, clear, keeps_checkpoints
from crosstopic.keywords.batches import Outline
from crosstopic.keywords.preparing import Selection
from crosstopic.keywords.settings import RecommenderSettings
from crosstopic.progress import log

RERANKER = "scorer"  # its stage in `history_`


def fingerprint(records: Outline, selection: Selection, settings: RecommenderSettings) -> str:
    """What a checkpoint must have been made from."""
    plain = [*settings[:-1], settings.rules.added, getattr(settings.rules.tokeniser, "__qualname__", None)]
    named = selection.vocabulary.keywords, selection.vocabulary.labels, records.holdings.languages
    digest = hashlib.sha256(json.dumps([version("crosstopic"), plain, *named]).encode())
    for array in (records.holdings.digests, records.bodies, selection.keywords.indices, selection.keywords.indptr):
        digest.update(array)
    return digest.hexdigest()


class Stages:
    """One training's loops, and the history of all. With no `folder`, no checkpoint is kept."""

    def __init__(self, folder: Path | None, fingerprint: str, resume: bool) -> None:
        self.folder, self.fingerprint, self.resume = folder, fingerprint, resume
        self.history, self.diverged = list[dict[str, Any]](), False
        if keeps_checkpoints() and folder and not resume:
            clear(folder)
        elif keeps_checkpoints() and resume and not (folder and any(folder.glob("*.checkpoint"))):
            log.warning("There is no checkpoint to resume from, so training starts from the beginning.")

    def run(
        self, stage: str, start: Any, train: Callable[..., Any], validate: Callable[[Any], Row], patience: Patience
    ) -> Run:
        checkpoint = Checkpoint(self.folder and self.folder / f"{stage}.checkpoint", self.fingerprint)
        name = stage.replace(RERANKER, "reranker")
        if self.resume and (saved := checkpoint.load(start, strict=True)):
            run = Run(jax.device_put(saved[0]), **saved[1])
            log.info("Resuming %s after epoch %d.", name, len(run.history) - 1)
        else:
            run = Run(start, [])
        del start
        for run in early_stopping(run, train, validate, patience):  # noqa: B020
            checkpoint.save(run.state, history=run.history, outcome=run.outcome)
        if run.outcome == "diverged" and not self.diverged:  # a small collection's other networks would say the same
            self.diverged = True
            log.warning(
                "Training of the %s diverged in epoch %d: its loss grew without bound. It was stopped, and keeps the "
                "weights of epoch %d. Lower the learning rate.",
                *(name.partition("-")[0], len(run.history), run.best_epoch),
            )
        self.history += [{"stage": stage, "epoch": epoch, **row} for epoch, row in enumerate(run.history)]
        return run
