"""Run variational sweeps until the evidence stops changing, with a checkpoint after each."""

import hashlib
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from crosstopic.checkpoints import read_checkpoint, write_checkpoint
from crosstopic.inference.matching import variational
from crosstopic.inference.matching.topics import ALPHA, BETA
from crosstopic.inference.sharding import exchange
from crosstopic.matching.diagnostics import Trace
from crosstopic.matching.settings import Settings
from crosstopic.models.topics import Topics
from crosstopic.models.views import Floats, Views
from crosstopic.progress import Report, log

MOST_SWEEPS = 30
TOLERANCE = 1e-5  # of the log evidence, as a share of it


class Swept(NamedTuple):
    topics: Topics
    trace: Trace
    diagnostics: dict[str, Any]


def _resumed(checkpoint: Path | None, run: str, topics: Topics) -> tuple[Topics, list[float]]:
    """The first host's checkpoint, if it is of this very run."""
    details, arrays = read_checkpoint(checkpoint) or ({}, {})
    if details.get("run") != run:
        return topics, []
    log.info("Going on from the checkpoint after sweep %d.", len(details["evidence"]))
    return Topics._make([arrays["theta"], arrays["phi"]]), details["evidence"]


def sweep(
    views: Views,
    guide: Floats,
    power: Floats,
    topics: Topics,
    settings: Settings,
    checkpoint: Path | None,
    report: Report,
) -> Swept:
    """Sweep this host's documents. `guide` and `power` are as in `variational.Blocks`."""
    own = hashlib.sha256(repr(settings).encode() + views.lengths.tobytes() + np.asarray(topics.phi).tobytes())
    run, n_words = hashlib.sha256(b"".join(exchange(own.digest()))).hexdigest(), sum(views.sizes)
    topics, evidence = _resumed(checkpoint, run, topics)
    blocks, most = variational.lay_out(views, guide, power), settings.n_sweeps or MOST_SWEEPS
    placed, model = variational.init(views, topics, settings.alpha or ALPHA, settings.beta or BETA)

    def settled() -> bool:
        return len(evidence) > 1 and abs(evidence[-1] - evidence[-2]) <= TOLERANCE * abs(evidence[-1])

    while len(evidence) < most and (settings.n_sweeps or not settled()):
        report("Sweeping", len(evidence), most)
        placed, total = variational.sweep(placed, blocks, model)
        evidence.append(float(total))
        topics = Topics._make([np.asarray(placed.theta), np.asarray(placed.phi)[:n_words]])
        write_checkpoint(checkpoint, {"run": run, "evidence": evidence}, topics._asdict())
    verdict = f"The variational sweeps {'settled after' if settled() else 'had not settled after'} {len(evidence)}."
    diagnostics = {"settled": settled(), "sweeps": len(evidence), "devices": jax.device_count(), "verdict": verdict}
    return Swept(topics, {"log_evidence": np.array([evidence])}, diagnostics)
