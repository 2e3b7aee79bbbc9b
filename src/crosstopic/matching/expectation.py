"""Run EM until the evidence stops changing, with a checkpoint after each sweep."""

import hashlib
from pathlib import Path

import jax
import numpy as np
from jax.experimental import multihost_utils

from crosstopic.inference.matching import em
from crosstopic.inference.matching.topics import cluster_words, fit_topics
from crosstopic.inference.sparse import group_matrix
from crosstopic.io.checkpoints import read_checkpoint, write_checkpoint
from crosstopic.matching import posterior
from crosstopic.matching.posterior import Posterior, Problem
from crosstopic.matching.settings import MatcherSettings
from crosstopic.progress import Report, log

MOST_SWEEPS = 30
TOLERANCE = 1e-3  # of the log evidence, in nats for each document


def _resumed(checkpoint: Path | None, run: str, start: em.Estimates) -> tuple[em.Estimates, list[float]]:
    """The first host's checkpoint, if it is of this very run."""
    details, arrays = read_checkpoint(checkpoint) or ({}, {})
    if details.get("run") != run:
        return start, []
    log.info("Going on from the checkpoint after sweep %d.", len(details["evidence"]))
    return em.Estimates._make(arrays[name] for name in em.Estimates._fields), details["evidence"]


def sweep(problem: Problem, settings: MatcherSettings, checkpoint: Path | None, report: Report) -> Posterior:
    """EM from the problem's start. Every host has the whole problem, and sweeps its share."""
    views, members = problem.views, group_matrix(problem.clusters, n_clusters := problem.allowed.shape[1])
    alpha, beta = settings.alpha or posterior.ALPHA, settings.beta or posterior.BETA
    topics = fit_topics(views, cluster_words(views, problem.clusters, n_clusters), problem.n_topics, alpha, beta)
    start = em.Estimates._make([*topics, members.sum(1), members @ problem.points])
    run = hashlib.sha256(
        repr(settings).encode() + problem.clusters.tobytes() + views.counts.indices.tobytes()
    ).hexdigest()
    start, constants = em.init(views, start, problem.allowed, alpha, beta, posterior.KAPPA)
    estimates, evidence = _resumed(checkpoint, run, start)
    blocks, most = em.lay_out(views, problem.points, problem.rules), settings.n_sweeps or MOST_SWEEPS

    def settled() -> bool:
        return len(evidence) > 1 and abs(evidence[-1] - evidence[-2]) <= TOLERANCE * views.n_documents

    while True:
        report("Sweeping", len(evidence), most)
        estimates, total, likeliest = em.sweep(estimates, blocks, constants)
        evidence.append(float(total))
        if len(evidence) >= most or (settled() and not settings.n_sweeps):
            break
        write_checkpoint(checkpoint, {"run": run, "evidence": evidence}, estimates._asdict())
    clusters, chances = (
        some.ravel()[: views.n_documents] for some in multihost_utils.process_allgather(likeliest, tiled=True)
    )
    verdict = f"The sweeps of EM {'settled after' if settled() else 'had not settled after'} {len(evidence)}."
    diagnostics = {"settled": settled(), "sweeps": len(evidence), "devices": jax.device_count(), "verdict": verdict}
    return Posterior(clusters, chances, {"log_evidence": np.array([evidence])}, diagnostics)
