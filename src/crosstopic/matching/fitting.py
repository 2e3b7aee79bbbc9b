"""From views to clusters: the space, a start from its neighbour graph, and the posterior at each level."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from crosstopic.errors import InputError
from crosstopic.inference.matching import embedding, joining, pretrained
from crosstopic.inference.matching.collection import Collection, Known, draw_samples
from crosstopic.inference.matching.confidence import Parts, measure, unmatch
from crosstopic.inference.matching.placing import BARRED, Level, Mixture
from crosstopic.inference.matching.points import adding, directions, unit
from crosstopic.inference.matching.space import Space, mapped
from crosstopic.inference.matching.starts import Graph, Start, discriminating, nearest
from crosstopic.inference.matching.topics import ALPHA, BETA, cluster_words, count_topics, fit_topics
from crosstopic.inference.matching.weighting import damped, thinned
from crosstopic.inference.sharding import all_rows, all_sparse_rows
from crosstopic.matching import posterior, sampling, sweeping
from crosstopic.matching.posterior import Posterior, Problem
from crosstopic.matching.settings import Settings
from crosstopic.models.topics import Topics
from crosstopic.models.views import Bools, Floats, Ints, Views
from crosstopic.progress import Report

GRAPH = 12_000  # documents in the neighbour graph, which compares all their pairs
MOST_LEVELS = 4
FINE_SWEEPS = 20  # at each finer level
MOST_SAMPLED = 3e8  # the work of one Gibbs sweep beyond which `auto` is EM


@dataclass(frozen=True)
class Corpus:
    """The documents to fit.

    Attributes:
        names: of the views.
        text: whether words may be damped. Counts of items and the paper's words are taken as they are.
        originals: for each document the first with its words, which stands for it.
        usable: those with a word, a label or a vector, or a link to such a one.
        solid: those that are not boilerplate almost throughout.
        sample: some of those, which every host has.
        mine: those that this host read.
    """

    collection: Collection
    names: list[str]
    text: bool
    originals: Ints
    usable: Bools
    solid: Bools
    sample: Ints
    mine: Bools

    @cached_property
    def counted(self) -> Bools:
        return np.asarray(self.usable & (self.originals == np.arange(len(self.usable))))

    @cached_property
    def seen(self) -> Collection:
        return self.collection.rows(self.sample)

    @cached_property
    def languages(self) -> Ints:
        """Each document's, as the host that read it found."""
        return all_rows(self.collection.languages[self.mine])

    @cached_property
    def rows(self) -> Ints:
        """Each document's row in the model, or −1. Copies and linked documents share one."""
        rows = np.full(len(self.usable), -1)
        rows[self.counted] = np.unique(self.collection.known.links[self.counted], return_inverse=True)[1]
        return rows[self.originals]

    def by_row[T](self, values: T) -> T:
        """The sums of the documents' values, in which copies count once."""
        summed: T = adding(np.where(self.counted, self.rows, -1), self.rows.max() + 1) @ values
        return summed

    def of_row(self, values: Ints) -> Ints:
        """The largest value among each row's documents."""
        largest = np.full(self.rows.max() + 1, -1)
        np.maximum.at(largest, self.rows[self.counted], values[self.counted])
        return largest

    def by_document(self, clusters: Ints) -> Ints:
        """From clusters whose last axis is the row."""
        return np.where(self.rows < 0, -1, clusters[..., self.rows])


class Placed(NamedTuple):
    """The documents in one space."""

    space: Space
    points: Floats  # document × dimension
    tied: Bools  # language: whether shared words or an encoder put it in one space with another
    support: Floats  # document of the sample: the share of votes for its cluster's match, if structure made it


class Found(NamedTuple):
    """One level's clusters, numbered by parent and then largest first."""

    clusters: Ints  # document, or −1
    parents: Ints  # cluster
    parts: Parts


class Fit(NamedTuple):
    """The result. All but `levels` and `mixture` is about level 1."""

    method: str
    levels: list[Found]
    posterior: Posterior  # by document
    start: Ints | None  # document: its cluster before inference
    topics: Topics
    mixture: Mixture | None  # None where the topic model alone places documents
    tied: Bools


def _graph_sample(rng: np.random.Generator, languages: Ints, known: Known) -> Ints:
    """Up to `GRAPH` documents. A small language has all of its own, and the larger ones share the rest equally."""
    sizes = np.sort(np.bincount(languages))
    fair = (GRAPH - np.cumsum(sizes) + sizes) // np.arange(len(sizes), 0, -1)
    return draw_samples(rng, languages, known, int(fair.max()))


def _place(rng: np.random.Generator, corpus: Corpus, settings: Settings) -> Placed:
    """Learn the space, add any encoder's vectors, and match by structure the languages that are still apart."""
    collection, sample, seen, mine = corpus.collection, corpus.sample, corpus.seen, corpus.mine
    learned = embedding.learn(rng, collection, sample, corpus.counted & corpus.solid, mine)
    if seen.vectors.any():
        learned = pretrained.join(learned, seen, learned.coordinates[sample])
    space, coordinates, families = learned
    points, support = all_rows(space.points(collection, coordinates)[mine]), np.zeros(len(sample), np.float32)
    if families.any():
        some = _graph_sample(rng, seen.languages, seen.known)
        kin = families[seen.languages]
        joined = joining.join(rng, seen.rows(some), points[sample[some]], kin[some], settings.n_clusters)
        space, points = (
            space.turned(maps := joined.maps[np.append(families, 0)]),
            mapped(points, maps, corpus.languages),
        )
        support = joined.support[kin, (points[sample] @ unit(joined.directions).T).argmax(1)]
    return Placed(space, points, np.bincount(families)[families] > 1, support)


def _start(
    rng: np.random.Generator, corpus: Corpus, placed: Placed, settings: Settings
) -> tuple[Placed, Graph, Ints, Start]:
    """Level 1 from the neighbour graph, and the space sharpened by it. Also gives the graph's documents."""
    seen = corpus.seen
    some = _graph_sample(rng, seen.languages, seen.known)
    others = np.setdiff1d(np.flatnonzero(corpus.counted), nodes := corpus.sample[some])
    known = corpus.collection.known.labels
    first = others[np.unique(known[others], return_index=True)[1]]  # every label needs a document, and every cluster
    nodes = np.union1d(
        nodes, np.r_[first[known[first] >= 0], others[: max(2 * (settings.n_clusters or 0) - len(nodes), 0)]]
    )
    labels = corpus.of_row(known)[corpus.rows[nodes]]
    graph = Graph(rng, placed.points[nodes], corpus.languages[nodes], labels)
    start = graph.broad(settings.n_clusters)
    sharper = discriminating(placed.points[nodes], start)
    placed = placed._replace(space=placed.space.turned(sharper), points=unit(placed.points @ sharper))
    graph.points = placed.points[nodes]
    return placed, graph, nodes, start


def _parts(corpus: Corpus, placed: Placed | None, clusters: Ints, n_clusters: int) -> Parts:
    nothing = np.zeros(len(corpus.sample), np.float32)
    points, support = (placed.points[corpus.sample], placed.support) if placed else (nothing[:, None], nothing)
    return measure(corpus.seen, points, support, clusters[corpus.sample], n_clusters)


def _broad_rules(
    corpus: Corpus, placed: Placed, points: Floats, nodes: Ints, start: Start, settings: Settings
) -> tuple[Ints, Ints, Bools]:
    """Each row's first cluster and rule, and rule × cluster. There is a rule for each language and for each cluster."""
    held, languages = corpus.of_row(corpus.collection.known.labels), corpus.of_row(corpus.languages)
    poles = directions(placed.points[nodes], start.clusters, len(start.parents))
    scores, allowed = points @ poles.T, np.ones((corpus.collection.n_languages, len(start.parents)), bool)
    scores[corpus.rows[nodes], start.clusters] += 2
    if settings.n_clusters:  # each cluster keeps its most typical document, so that none ends empty
        for cluster in np.setdiff1d(np.arange(len(start.parents)), held):
            held[np.where(held < 0, scores[:, cluster], -np.inf).argmax()] = cluster
    elif not settings.process:
        parts = _parts(corpus, placed, corpus.by_document(np.where(held < 0, scores.argmax(1), held)), scores.shape[1])
        sources, allowed = unmatch(parts, int(held.max()) + 1)
        scores = scores[:, sources]
    rules, allowed = (
        np.where(held < 0, languages, len(allowed) + held),
        np.vstack([allowed, np.eye(scores.shape[1], dtype=bool)]),
    )
    return (scores + BARRED * ~allowed[rules]).argmax(1), rules, allowed


def _thinned(corpus: Corpus, views: Views) -> Views:
    """A few tokens for each row, from all hosts, over the words that are left."""
    few = Views(all_sparse_rows(thinned(views, posterior.THINNED).counts[corpus.mine], np.int32), views.sizes)
    few = thinned(Views(corpus.by_row(few.counts), views.sizes), posterior.THINNED)
    return few.words(np.unique(few.counts.indices))


def _method(problem: Problem, settings: Settings) -> str:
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
    return order[: np.count_nonzero(sizes)], np.append(np.argsort(order), -1)


def _broad(corpus: Corpus, placed: Placed | None, found: Posterior) -> tuple[Found, Posterior, Ints]:
    """Level 1 and its posterior, by document and in their final numbers, and the old number of each cluster."""
    n_used = int(max(found.clusters.max(), 0 if found.draws is None else found.draws.max())) + 1
    order, numbers = _numbering(clusters := corpus.by_document(found.clusters), np.zeros(n_used, int))
    draws = None if found.draws is None else numbers[corpus.by_document(found.draws)].astype(np.int32)
    chances = np.where(clusters < 0, np.nan, found.probabilities[corpus.rows])
    level = Found(
        clusters := numbers[clusters], np.zeros(len(order), int), _parts(corpus, placed, clusters, len(order))
    )
    return level, found._replace(clusters=clusters, probabilities=chances, draws=draws), order


def _in_order(topics: Topics) -> Topics:
    """Each cluster's own topic gets its number."""
    theta, phi = map(np.asarray, topics)
    order = np.lexsort((-theta.max(0), theta.argmax(0), theta.max(0) < 0.5))
    return Topics._make([theta[:, order], phi[:, order]])


def _as_printed(rng: np.random.Generator, corpus: Corpus, views: Views, settings: Settings, report: Report) -> Fit:
    """Algorithm 1. Counts that are left to be chosen are taken from the default's start."""
    if not (settings.n_topics and (settings.n_clusters or settings.process)):
        *_, nodes, start = _start(rng, corpus, _place(rng, corpus, settings), settings)
        n_topics = settings.n_topics or count_topics(rng, views.rows(nodes), start.clusters, len(start.parents))
        settings = replace(settings, n_clusters=None if settings.process else len(start.parents), n_topics=n_topics)
    merged, names = (
        Views(corpus.by_row(views.counts), views.sizes),
        [corpus.names[v] for v in corpus.collection.modelled],
    )
    found = sampling.sample_as_printed(rng, merged, names, corpus.of_row(corpus.languages), settings, report)
    level, found, order = _broad(corpus, None, found)
    assert found.topics
    topics, tied = found.topics._replace(theta=found.topics.theta[order]), np.zeros(corpus.collection.n_languages, bool)
    return Fit("paper", [level], found, None, _in_order(topics), None, tied)


def fit(corpus: Corpus, settings: Settings, checkpoint: Path | None, report: Report) -> Fit:
    """Cluster and match."""
    collection, rng = corpus.collection, np.random.default_rng(settings.seed)
    if settings.sampled and jax.process_count() > 1:
        raise InputError("Gibbs chains run on one host. Leave out --method, --clusters dp and --save-draws.")
    if settings.paper:
        return _as_printed(rng, corpus, collection.views.select(collection.modelled), settings, report)

    report("Learning the space", 0, 0)
    placed = _place(rng, corpus, settings)
    report("Finding clusters", 0, 0)
    placed, graph, nodes, start = _start(rng, corpus, placed, settings)
    views, points = damped(collection.views.select(collection.modelled), text=corpus.text), corpus.by_row(placed.points)
    first, rules, allowed = _broad_rules(corpus, placed, points := unit(points), nodes, start, settings)
    n_topics = settings.n_topics or count_topics(
        rng, views.rows(corpus.sample), first[corpus.rows[corpus.sample]], allowed.shape[1]
    )
    names, languages = [corpus.names[view] for view in collection.modelled], corpus.of_row(corpus.languages)
    problem = Problem(_thinned(corpus, views), names, languages, points, first, rules, allowed, n_topics)
    method = _method(problem, settings)

    def infer(problem: Problem, settings: Settings, checkpoint: Path | None) -> Posterior:
        if method == "gibbs":
            return sampling.sample(rng, problem, settings, report)
        return sweeping.sweep(problem, settings, checkpoint, report)

    level, found, order = _broad(corpus, placed, infer(problem, settings, checkpoint))
    levels, briefly = [level], replace(settings, n_sweeps=FINE_SWEEPS if method == "gibbs" else None, save_draws=False)
    while len(levels) < MOST_LEVELS and not settings.process:
        above, n_above = corpus.of_row(levels[-1].clusters), len(levels[-1].parents)
        if not (finer := graph.finer(above[corpus.rows[nodes]], n_above, len(points))):
            break
        begun = nearest(points, directions(graph.points, finer.clusters, len(finer.parents)), finer.parents, above)
        within = {"rules": above, "allowed": finer.parents == np.arange(n_above)[:, None]}
        clusters = corpus.by_document(infer(problem._replace(clusters=begun, **within), briefly, None).clusters)
        used, numbers = _numbering(clusters, finer.parents)
        levels.append(
            Found(numbers[clusters], finer.parents[used], _parts(corpus, placed, numbers[clusters], len(used)))
        )

    own = cluster_words(views, np.where(corpus.counted & corpus.mine, level.clusters, -1), len(order))
    topics = fit_topics(views, all_rows(own[None]).sum(0), n_topics, settings.alpha or ALPHA, settings.beta or BETA)
    open_to = np.ones((collection.n_languages + 1, len(order)), bool)
    open_to[:-1] = True if settings.process else allowed[: collection.n_languages, order]
    members = (adding(np.where(corpus.counted, some.clusters, -1), len(some.parents)) for some in levels)
    fitted = [
        Level(posterior.KAPPA * unit(of @ placed.points), of.sum(1), some.parents)
        for of, some in zip(members, levels, strict=True)
    ]
    mixture = Mixture(placed.space, fitted, open_to)
    return Fit(method, levels, found, corpus.by_document(first), _in_order(topics), mixture, placed.tied)
