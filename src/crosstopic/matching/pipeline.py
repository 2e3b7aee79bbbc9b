"""From views to clusters: a start, and then the posterior at each level."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from crosstopic.errors import InputError
from crosstopic.inference.linalg import directions, unit
from crosstopic.inference.matching.confidence.features import PartStatistics
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.embedding.starts import Graph, nearest
from crosstopic.inference.matching.prediction import Level, Mixture
from crosstopic.inference.matching.topics import ALPHA, BETA, cluster_words, count_topics, fit_topics
from crosstopic.inference.matching.weighting import damped, thinned
from crosstopic.inference.sharding import all_rows, all_sparse_rows
from crosstopic.inference.sparse import group_matrix
from crosstopic.matching import expectation, posterior, sampling
from crosstopic.matching.posterior import Posterior, Problem
from crosstopic.matching.settings import MatcherSettings
from crosstopic.matching.starting import Placed, broad_rules, find_start, measure_parts, place
from crosstopic.models.topics import Topics
from crosstopic.models.views import Bools, Ints, Views
from crosstopic.progress import Report

MOST_LEVELS = 4
FINE_SWEEPS = 10  # at each finer level
MOST_SAMPLED = 3e8  # the work of one Gibbs sweep beyond which `auto` is EM


class Found(NamedTuple):
    """One level's clusters, numbered by parent and then largest first."""

    clusters: Ints  # document, or −1
    parents: Ints  # cluster
    parts: PartStatistics


class Fit(NamedTuple):
    """The result. All but `levels` and `mixture` is about level 1."""

    method: str
    levels: list[Found]
    posterior: Posterior  # by document
    start: Ints | None  # document: its cluster before inference
    topics: Topics
    mixture: Mixture | None  # None where the topic model alone places documents
    tied: Bools


def _thinned(corpus: Corpus, views: Views) -> Views:
    """A few tokens for each row, from all hosts, over the words that are left."""
    few = Views(all_sparse_rows(thinned(views, posterior.THINNED).counts[corpus.mine], np.int32), views.sizes)
    few = thinned(Views(corpus.by_row(few.counts), views.sizes), posterior.THINNED)
    return few.words(np.unique(few.counts.indices))


def _method(problem: Problem, settings: MatcherSettings) -> str:
    if settings.method == "variational" or settings.sampled:
        return "gibbs" if settings.sampled else "variational"
    sizes = int(problem.views.lengths.sum()), len(problem.points), problem.allowed.shape[1], problem.n_topics
    serial = jax.default_backend() == "cpu" and jax.process_count() == 1
    return "gibbs" if serial and sampling.sweep_work(*sizes, settings.n_chains) <= MOST_SAMPLED else "variational"


def _numbering(clusters: Ints, parents: Ints) -> tuple[Ints, Ints]:
    """The old numbers of the clusters that have documents, by parent and then largest first, and each one's new number.

    The new numbers end with −1, so that no cluster stays none.
    """
    sizes = np.bincount(clusters[clusters >= 0], minlength=len(parents))
    order = np.lexsort((-sizes, parents, sizes == 0))
    return order[: np.count_nonzero(sizes)], np.r_[np.argsort(order), -1]


def _broad(corpus: Corpus, placed: Placed | None, found: Posterior) -> tuple[Found, Posterior, Ints]:
    """Level 1 and its posterior, by document and in their final numbers, and the old number of each cluster."""
    n_used = int(max(found.clusters.max(), 0 if found.draws is None else found.draws.max())) + 1
    order, numbers = _numbering(clusters := corpus.by_document(found.clusters), np.zeros(n_used, int))
    draws = None if found.draws is None else numbers[corpus.by_document(found.draws)].astype(np.int32)
    chances = np.where(clusters < 0, np.nan, found.probabilities[corpus.rows])
    level = Found(
        clusters := numbers[clusters], np.zeros(len(order), int), measure_parts(corpus, placed, clusters, len(order))
    )
    return level, found._replace(clusters=clusters, probabilities=chances, draws=draws), order


def _in_order(topics: Topics) -> Topics:
    """Each cluster's own topic gets its number."""
    theta, phi = map(np.asarray, topics)
    order = np.lexsort((-theta.max(0), theta.argmax(0), theta.max(0) < 0.5))
    return Topics._make([theta[:, order], phi[:, order]])


def _as_printed(
    rng: np.random.Generator, corpus: Corpus, views: Views, settings: MatcherSettings, report: Report
) -> Fit:
    """Algorithm 1. Counts that are left to be chosen are taken from the default's start."""
    if not (settings.n_topics and (settings.n_clusters or settings.process)):
        *_, nodes, start = find_start(rng, corpus, place(rng, corpus, settings), settings)
        n_topics = settings.n_topics or count_topics(rng, views.rows(nodes), start.clusters, len(start.parents))
        settings = replace(settings, n_clusters=None if settings.process else len(start.parents), n_topics=n_topics)
    merged, languages = Views(corpus.by_row(views.counts), views.sizes), corpus.of_row(corpus.languages)
    found = sampling.sample_as_printed(rng, merged, corpus.modelled, languages, settings, report)
    level, found, order = _broad(corpus, None, found)
    assert found.topics
    topics, tied = found.topics._replace(theta=found.topics.theta[order]), np.zeros(corpus.collection.n_languages, bool)
    return Fit("paper", [level], found, None, _in_order(topics), None, tied)


def _finer(
    corpus: Corpus,
    placed: Placed,
    graph: Graph,
    nodes: Ints,
    problem: Problem,
    above: Found,
    infer: Callable[[Problem], Posterior],
) -> Found | None:
    """The level within the clusters `above`, if the documents bear one."""
    rules, n_above = corpus.of_row(above.clusters), len(above.parents)
    if not (start := graph.finer(above.clusters[nodes], n_above, len(rules))):
        return None
    poles = directions(graph.points, start.clusters, len(start.parents))
    first, allowed = nearest(problem.points, poles, start.parents, rules), start.parents == np.arange(n_above)[:, None]
    clusters = corpus.by_document(infer(problem._replace(clusters=first, rules=rules, allowed=allowed)).clusters)
    used, numbers = _numbering(clusters, start.parents)
    return Found(numbers[clusters], start.parents[used], measure_parts(corpus, placed, numbers[clusters], len(used)))


def _mixture(corpus: Corpus, placed: Placed, levels: list[Found], allowed: Bools) -> Mixture:
    """What places new documents. `allowed` is language × cluster."""

    def estimated(level: Found) -> Level:
        members = group_matrix(np.where(corpus.counted, level.clusters, -1), len(level.parents))
        return Level(posterior.KAPPA * unit(members @ placed.points), members.sum(1), level.parents)

    return Mixture(placed.space, list(map(estimated, levels)), np.pad(allowed, [(0, 1), (0, 0)], constant_values=True))


def fit(corpus: Corpus, settings: MatcherSettings, checkpoint: Path | None, report: Report) -> Fit:
    """Cluster and match."""
    collection, sample, rng = corpus.collection, corpus.sample, np.random.default_rng(settings.seed)
    if settings.sampled and jax.process_count() > 1:
        raise InputError("Gibbs chains run on one host. Leave out --method, --clusters dp and --save-draws.")
    if settings.paper:
        return _as_printed(rng, corpus, collection.views.select(collection.modelled), settings, report)

    report("Learning the space", 0, 0)
    placed = place(rng, corpus, settings)
    report("Finding clusters", 0, 0)
    placed, graph, nodes, start = find_start(rng, corpus, placed, settings)
    points, languages = unit(corpus.by_row(placed.points)), corpus.of_row(corpus.languages)
    first, rules, allowed = broad_rules(corpus, placed, points, nodes, start, settings)

    views = damped(collection.views.select(collection.modelled), text=corpus.text)
    n_topics = settings.n_topics or count_topics(rng, views.rows(sample), first[corpus.rows[sample]], allowed.shape[1])
    problem = Problem(_thinned(corpus, views), corpus.modelled, languages, points, first, rules, allowed, n_topics)
    if (method := _method(problem, settings)) == "gibbs":
        found, briefly = (
            sampling.sample(rng, problem, settings, report),
            replace(settings, n_sweeps=FINE_SWEEPS, save_draws=False),
        )
        infer = partial(sampling.sample, rng, settings=briefly, report=report)
    else:
        found = expectation.sweep(problem, settings, checkpoint, report)
        infer = partial(
            expectation.sweep, settings=replace(settings, n_sweeps=FINE_SWEEPS), checkpoint=None, report=report
        )
    level, found, order = _broad(corpus, placed, found)

    levels = [level]
    while len(levels) < MOST_LEVELS and not settings.process:
        if not (finer := _finer(corpus, placed, graph, nodes, problem, levels[-1], infer)):
            break
        levels.append(finer)

    own = cluster_words(views, np.where(corpus.counted & corpus.mine, level.clusters, -1), len(order))
    topics = fit_topics(views, all_rows(own[None]).sum(0), n_topics, settings.alpha or ALPHA, settings.beta or BETA)
    shape = collection.n_languages, len(order)
    mixture = _mixture(corpus, placed, levels, np.ones(shape, bool) if settings.process else allowed[: shape[0], order])
    return Fit(method, levels, found, corpus.by_document(first), _in_order(topics), mixture, placed.tied)
