"""Run EM until the evidence stops changing, with a checkpoint after each sweep."""

import hashlib
from pathlib import Path

import jax
import numpy as np
from jax.experimental import multihost_utils

from crosstopic.inference.matching import em
from crosstopic.inference.matching.levels import Posterior, Problem
from crosstopic.inference.matching.topics import cluster_words, fit_topics
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.sparse import group_matrix
from crosstopic.io.checkpoints import Checkpoint
from crosstopic.matching.settings import MatcherSettings
from crosstopic.progress import Report, counted, log

MOST_SWEEPS = 30
TOLERANCE = 1e-3  # of the log evidence, in nats for each document


def fit_em(problem: Problem, settings: MatcherSettings, path: Path | None, report: Report) -> Posterior:
    """EM from the problem's start, or its checkpoint. Every host has the whole problem, and sweeps its share."""
    views, (clusters, rules, allowed, _) = problem.views, problem.start
    members, priors = group_matrix(clusters, allowed.shape[1]), (settings.priors["alpha"], settings.priors["beta"])
    topics = fit_topics(views, cluster_words(views, clusters, allowed.shape[1]), problem.n_topics, *priors)
    start = em.Estimates._make([*topics, members.sum(1), members @ problem.points])
    estimates, constants = em.init(views, start, allowed, *priors, TUNING.kappa)
    run = hashlib.sha256(repr(settings).encode() + clusters.tobytes() + views.counts.indices.tobytes())
    checkpoint, evidence = Checkpoint(path, run.hexdigest()), list[float]()
    if saved := checkpoint.load(estimates):
        estimates, evidence = saved[0], saved[1]["evidence"]
        log.info("Going on from the checkpoint after sweep %d.", len(evidence))
    blocks, most = em.lay_out(views, problem.points, rules), settings.n_sweeps or MOST_SWEEPS

    def converged() -> bool:
        return len(evidence) > 1 and abs(evidence[-1] - evidence[-2]) <= TOLERANCE * views.n_documents

    while True:
        report("Sweeping", len(evidence), most)
        estimates, total, likeliest = em.sweep(estimates, blocks, constants)
        evidence.append(float(total))
        if len(evidence) >= most or (converged() and not settings.n_sweeps):
            break
        checkpoint.save(estimates, evidence=evidence)
    gathered = multihost_utils.process_allgather(likeliest, tiled=True)
    clusters, chances = (some.ravel()[: views.n_documents] for some in gathered)
    verdict = f"EM {'converged' if converged() else 'had not converged'} after {counted(len(evidence), 'sweep')}."
    diagnostics = {"settled": converged(), "sweeps": len(evidence), "devices": jax.device_count(), "verdict": verdict}
    return Posterior(clusters, chances, {"log_evidence": np.array([evidence])}, diagnostics)
