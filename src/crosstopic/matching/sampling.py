"""Run the Gibbs chains until they settle or their budget ends, and read the result off them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from numpy.typing import NDArray

from crosstopic.errors import InputError
from crosstopic.inference.matching import chains
from crosstopic.inference.matching.hyperparameters import Learned
from crosstopic.inference.matching.spaces import one_hot
from crosstopic.inference.matching.state import State, Tokens, init, lay_out, make_priors, token_documents
from crosstopic.inference.matching.topics import ALPHA, BETA, draw_topics
from crosstopic.matching.diagnostics import Trace, diagnose, summarise, verdict
from crosstopic.matching.settings import Settings
from crosstopic.models.clusters import topic_proportions, word_distributions
from crosstopic.models.topics import Topics
from crosstopic.models.views import Ints, Views
from crosstopic.progress import Report

BUDGET = 1e9  # in units of about a nanosecond. It counts work, not time, so that a seed gives one result everywhere.
LEAST_SWEEPS = 40
MOST_DRAWN = 1 << 30  # topics in all chains together


class Origin(NamedTuple):
    """Where the chains begin."""

    n_clusters: int  # of the finite prior, or 0 for the Dirichlet process
    n_topics: int
    aligned: tuple[Ints, Topics] | None  # each document's cluster, and their topics. None is the paper's random start.


class Sampled(NamedTuple):
    """What the chains found."""

    clusters: Ints  # document, the start's under a finite prior, or else the last of the likeliest chain
    topics: Topics
    draws: Ints  # chain × draw × document: every sweep if they are to be saved, or else one in each block
    trace: Trace
    diagnostics: dict[str, Any]


def sweep_work(n_tokens: int, n_rows: int, room: int, n_topics: int, n_words: int, n_chains: int) -> float:
    """What one sweep costs, in the units of `BUDGET`."""
    return float(n_chains * (n_tokens * (8 + n_topics / 2) + n_topics * 16 * (n_rows * room + n_words)))


def _budget(views: Views, state: State, settings: Settings) -> int:
    """The most sweeps. Chains that decide the clusters themselves get more."""
    room, n_topics, n_chains = state.counts.cluster_topic_counts.shape
    work = sweep_work(int(views.lengths.sum()), views.n_documents, room, n_topics, sum(views.sizes), n_chains)
    factor = 8 if settings.process or settings.paper else 1
    return int(np.clip(factor * BUDGET / work, LEAST_SWEEPS, 250 * factor)) // chains.BLOCK * chains.BLOCK


def _first_state(rng: np.random.Generator, views: Views, tokens: Tokens, origin: Origin, settings: Settings) -> State:
    documents, n_chains = token_documents(views), settings.n_chains
    topics: Ints
    if origin.aligned is None:
        clusters = rng.integers(max(origin.n_clusters, 1), size=(views.n_documents, n_chains))
        topics = rng.integers(origin.n_topics, size=(len(documents), n_chains), dtype=np.int16)
    else:
        start, estimates = origin.aligned
        clusters = np.tile(start[:, None], n_chains)
        topics = draw_topics(rng, estimates, np.asarray(tokens.words)[: len(documents)], start[documents], n_chains)
    values = {"alpha": settings.alpha or ALPHA, "beta": settings.beta or BETA, "gamma": settings.gamma or 1.0}
    priors = make_priors(origin.n_topics, len(views.sizes), n_chains, n_clusters=origin.n_clusters, **values)
    return init(tokens, clusters, topics, priors)


def _point_estimates(state: State, tokens: Tokens, clusters: Ints, chain: int, n_clusters: int) -> Topics:
    """Eqs. 9 and 10 from one chain's topics, for these clusters."""
    state, tokens = jax.device_get((state, tokens))
    by_cluster = one_hot(clusters, n_clusters).T @ state.document_topic_counts[: len(clusters), :, chain]
    counts = state.counts._replace(cluster_topic_counts=by_cluster[..., None])  # type: ignore[arg-type]
    phi = word_distributions(counts, state.priors, tokens.word_views, tokens.view_sizes)[: tokens.view_sizes.sum()]
    return Topics._make(
        np.asarray(values[..., chain], np.float32) for values in (topic_proportions(counts, state.priors), phi)
    )


def sample(
    rng: np.random.Generator,
    views: Views,
    names: Sequence[str],
    languages: Ints,
    origin: Origin,
    settings: Settings,
    report: Report,
) -> Sampled:
    """Run chains over the views, which have these names."""
    if views.counts.sum(dtype=np.int64) * settings.n_chains > MOST_DRAWN:
        raise InputError("The chains would hold over a billion topics. Use fewer chains, or the method variational.")
    tokens = lay_out(views)
    state = _first_state(rng, views, tokens, origin, settings)
    learned = Learned(settings.alpha is None, settings.beta is None, settings.gamma is None)
    moves = chains.Moves(learned, jumps=settings.process and not settings.paper)
    most, next_check = settings.n_sweeps or _budget(views, state, settings), LEAST_SWEEPS
    blocks: list[Trace] = []
    draws: list[NDArray[Any]] = []

    report("Sampling", 0, most)
    for state, block in chains.run(int(rng.integers(2**31)), state, tokens, moves, most):  # noqa: B007, B020
        blocks.append(summarise(block, languages, learned))
        draws.append(np.moveaxis(np.array(block.clusters[0 if settings.save_draws else -1 :]), -1, 0))
        report("Sampling", done := min(len(blocks) * chains.BLOCK, most), most)
        if done == most or (done >= next_check and not settings.n_sweeps):
            whole = {name: np.concatenate([block[name] for block in blocks], axis=1) for name in blocks[0]}
            next_check, diagnostics = int(done * 1.5), diagnose(whole, names)
            if diagnostics["settled"]:
                break
    diagnostics["verdict"] = verdict(diagnostics, asked=bool(settings.n_sweeps))
    best = int(whole["log_joint"][:, -1].argmax())
    clusters = origin.aligned[0] if origin.aligned and origin.n_clusters else draws[-1][best, -1]
    topics = _point_estimates(state, tokens, clusters, best, max(origin.n_clusters, int(clusters.max()) + 1))
    return Sampled(clusters, topics, np.concatenate(draws, axis=1), whole, diagnostics)
