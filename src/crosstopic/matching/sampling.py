"""Run the Gibbs chains until they converge or their budget ends, and read the result off their draws."""

import jax
import numpy as np

from crosstopic.errors import InputError
from crosstopic.inference.matching import chains
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.hyperparameters import Learned
from crosstopic.inference.matching.levels import Posterior, Problem, aligned, modal_clusters
from crosstopic.inference.matching.state import GibbsState, Tokens, init, lay_out, make_priors, token_documents
from crosstopic.inference.matching.topics import cluster_words, draw_topics, fit_topics
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.xla import round_up
from crosstopic.matching.diagnostics import Trace, diagnose, kept, summarise, verdict
from crosstopic.matching.settings import MatcherSettings
from crosstopic.models.views import Floats, Ints, Views
from crosstopic.progress import Report

BUDGET = 1.5e9  # in units of about a nanosecond. It counts work, not time, so that a seed gives one result everywhere.
LEAST_SWEEPS, MOST_SWEEPS = 40, 250
MOST_SAMPLED = 3e8  # the work of one sweep beyond which `auto` is EM
MOST_DRAWN = 1 << 30  # topics in all chains together
_LEAST_WINDOW, _LEAST_CAPACITY = 12, 256  # with which all levels can mostly share their compiled code

type Chains = tuple[GibbsState, Tokens, chains.Moves]


def _sweep_work(n_tokens: int, n_rows: int, n_clusters: int, n_topics: int, n_chains: int) -> float:
    """What one sweep costs, in the units of `BUDGET`."""
    return float(n_chains * (n_tokens * (50 + 4 * n_topics) + 50 * n_rows * max(n_clusters, _LEAST_WINDOW)))


def choose_method(problem: Problem, settings: MatcherSettings) -> str:
    """Unless the user chose, Gibbs chains run where one CPU can afford them, and EM elsewhere."""
    if settings.method == "variational" or settings.sampled:
        return "gibbs" if settings.sampled else "variational"
    sizes = int(problem.views.lengths.sum()), len(problem.points), len(problem.start.parents), problem.n_topics
    affordable = _sweep_work(*sizes, settings.n_chains) <= MOST_SAMPLED
    return "gibbs" if affordable and jax.process_count() == 1 else "variational"


def suits_a_device(work: float) -> bool:
    """Chains that one CPU could not afford run on the accelerator, if there is one."""
    return work > MOST_SAMPLED and jax.default_backend() != "cpu"


def within_budget(work: float, factor: int = 1) -> int:
    return int(np.clip(factor * BUDGET / work, LEAST_SWEEPS, MOST_SWEEPS * factor)) // chains.BLOCK * chains.BLOCK


def run_chains(
    rng: np.random.Generator, run: Chains, corpus: Corpus, budget: int, settings: MatcherSettings, report: Report
) -> tuple[GibbsState, Posterior]:
    """The last state, and the posterior in which a row's cluster is its commonest in the second half of the draws."""
    (state, tokens, moves), languages = run, corpus.row_languages
    most, next_check = settings.n_sweeps or budget, LEAST_SWEEPS
    blocks, draws, acceptance, moved = list[Trace](), list[Ints](), list[Floats](), list[float]()
    last = np.asarray(state.clusters)[None, : len(languages)]
    report("Sampling", 0, most)
    for state, block in chains.run(int(rng.integers(2**31)), state, tokens, moves, most):  # noqa: B007, B020
        blocks.append(summarise(block, languages, moves.learned))
        moved.extend(np.mean(np.diff(block.clusters, axis=0, prepend=last) != 0, axis=(1, 2)))
        acceptance.extend(np.mean(block.acceptance, axis=2))
        last = np.array(block.clusters[-1:])
        drawn = np.asarray(block.clusters) if settings.save_draws or most <= MOST_SWEEPS else last
        draws.append(np.moveaxis(drawn, -1, 0))
        report("Sampling", done := min(len(blocks) * chains.BLOCK, most), most)
        if done == most or (done >= next_check and not settings.n_sweeps):
            trace = {name: np.concatenate([block[name] for block in blocks], axis=1) for name in blocks[0]}
            next_check, diagnostics = int(done * 1.5), diagnose(trace, corpus.modelled)
            if diagnostics["settled"]:
                break
    rates = np.array(acceptance[done // 2 :]).mean(0).tolist()
    diagnostics["acceptance"] = {move: round(rates[place], 4) for move, place in moves.metropolis.items()}
    diagnostics["moved_in_a_sweep"] = round(float(np.mean(moved[done // 2 :])), 4)
    diagnostics["verdict"] = verdict(diagnostics, asked=bool(settings.n_sweeps))

    every = np.concatenate(draws, axis=1)
    if not moves.blocked or not tokens.choices:  # only a shared start with fixed clusters keeps their numbers alike
        every = aligned(every, every[trace["log_joint"][:, -1].argmax(), -1])
    return state, Posterior(*modal_clusters(kept(every)), trace, diagnostics, every if settings.save_draws else None)


def check_draws(views: Views, settings: MatcherSettings) -> None:
    if views.counts.sum(dtype=np.int64) * settings.n_chains > MOST_DRAWN:
        raise InputError("The chains would hold over a billion topics. Use fewer chains, or the method variational.")


def sample(rng: np.random.Generator, problem: Problem, settings: MatcherSettings, report: Report) -> Posterior:
    """Blocked Gibbs chains from the problem's start."""
    corpus, views, points, (clusters, rules, allowed, _), n_topics = problem
    n_clusters, n_chains, process, values = allowed.shape[1], settings.n_chains, settings.process, settings.priors
    check_draws(views, settings)
    first = allowed.argmax(1)
    width = round_up(int((allowed * np.arange(n_clusters) - first[:, None]).max()) + 1, _LEAST_WINDOW)
    windows = np.take_along_axis(np.pad(allowed, [(0, 0), (0, width)]), first[:, None] + np.arange(width), 1)
    tokens = lay_out(views, points, None if process else (first[rules], windows[rules]))
    documents = token_documents(views)

    estimates = fit_topics(views, cluster_words(views, clusters, n_clusters), n_topics, values["alpha"], values["beta"])
    topics = draw_topics(rng, estimates, np.asarray(tokens.words)[: len(documents)], clusters[documents], n_chains)
    finite = 0 if process else n_clusters
    priors = make_priors(n_topics, len(views.sizes), n_chains, n_clusters=finite, kappa=TUNING.kappa, **values)
    state = init(tokens, np.tile(clusters[:, None], n_chains), topics, priors, 4 if process else _LEAST_CAPACITY)

    learned = Learned(settings.alpha is None, settings.beta is None, settings.gamma is None)
    work = _sweep_work(len(documents), views.n_documents, width, n_topics, n_chains)
    moves = chains.Moves(learned, jumps=process, blocked=True, at_once=not process and suits_a_device(work))
    if moves.at_once:
        state, tokens = jax.device_put((state, tokens), jax.local_devices()[0])
    return run_chains(rng, (state, tokens, moves), corpus, within_budget(work), settings, report)[1]
