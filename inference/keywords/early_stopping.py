"""The one training loop: epochs until a validation loss stops falling."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from crosstopic.inference.xla import copied

type Row = dict[str, float]  # an epoch's figures; `validation` decides


class Run(NamedTuple):
    """The best state so far, and every epoch's figures. `outcome` is "running", "finished" or "diverged"."""

    state: Any
    history: list[Row]
    outcome: str = "running"

    @property
    def best_epoch(self) -> int:
        return int(np.argmin([row["validation"] for row in self.history]))


class Patience(NamedTuple):
    """Stop after `epochs` that together gain less than the share `gain` of the loss, or after `most` epochs."""

    epochs: int
    gain: float
    most: int


def early_stopping(
    run: Run, train: Callable[[Any, int], tuple[Any, Row]], validate: Callable[[Any], Row], patience: Patience
) -> Iterator[Run]:
    """Yield the run at each new best state, and at its end. Given one that was yielded, it goes on as it would have.

    `train(state, epoch)` may consume its state. It reports a `training` loss, which has diverged if it is not finite,
    or is far above the `loss` that `validate` reported at the start.
    """
    best, history = run.state, list(run.history or [validate(run.state)])
    state = best
    while run.outcome == "running":
        losses = [row["validation"] for row in history]
        if len(losses) > patience.most or (
            len(losses) > patience.epochs
            and min(losses[-patience.epochs :]) > (1 - patience.gain) * min(losses[: -patience.epochs])
        ):
            run = Run(best, history, "finished")
        else:
            state, row = train(copied(best) if state is best else state, len(history))
            row |= validate(state)
            if not np.isfinite(list(row.values())).all() or row["training"] > 3 * history[0]["loss"] + 3:
                run = Run(best, history, "diverged")
            else:
                history.append(row)
                if row["validation"] >= min(losses):
                    continue
                best = state
                run = Run(best, list(history))
        yield run
