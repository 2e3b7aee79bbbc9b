"""From views to clusters: the start, the topics, and the method that the settings ask for."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np
from scipy import sparse
from scipy.special import softmax

from crosstopic.errors import InputError
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.confidence import Resampled
from crosstopic.inference.matching.kmeans import agreements, renumbering
from crosstopic.inference.matching.pooling import CALIBRATION, damped, pooled, powers
from crosstopic.inference.matching.scorer import Scorer
from crosstopic.inference.matching.spaces import one_hot
from crosstopic.inference.matching.starts import Start, find_start
from crosstopic.inference.matching.topics import ALPHA, BETA, count_topics, fit_topics
from crosstopic.inference.sharding import all_rows
from crosstopic.matching import sampling, sweeping
from crosstopic.matching.diagnostics import Trace, kept
from crosstopic.matching.settings import Settings
from crosstopic.models.topics import Topics
from crosstopic.models.views import Bools, Floats, Ints, Views
from crosstopic.progress import Report

MOST_SAMPLED = 1.5e8  # the work of one Gibbs sweep beyond which `auto` is variational


@dataclass(frozen=True)
class Corpus:
    """The documents to fit.

    Attributes:
        names: of the views.
        text: whether words may be damped. Counts of items and the paper's words are taken as they are.
        originals: for each document the first with its words, which stands for it.
        usable: those with a word, a label or a vector, or a link to such a one.
        sample: those that may shape the start, which every host has.
        mine: those that this host read.
    """

    collection: Collection
    names: list[str]
    text: bool
    originals: Ints
    usable: Bools
    sample: Bools
    mine: Bools

    @property
    def counted(self) -> Bools:
        return np.asarray(self.usable & (self.originals == np.arange(len(self.usable))))


class Fit(NamedTuple):
    """Clusters in no particular order."""

    method: str
    clusters: Ints  # document, or −1
    probabilities: Floats  # document × cluster
    topics: Topics
    scorer: Scorer | None  # None where the model alone places documents
    start: Start | None
    judged: Ints  # the documents that `resampled` is for
    resampled: Resampled
    trace: Trace
    diagnostics: dict[str, Any]
    draws: Ints | None  # chain × draw × document, in the chains' own numbers


def _method(corpus: Corpus, views: Views, topics: Topics, settings: Settings) -> str:
    if settings.method == "variational" or settings.sampled:
        return "gibbs" if settings.sampled else "variational"
    n_tokens, n_rows = int(views.lengths[corpus.counted].sum()), int(corpus.counted.sum())
    n_clusters, n_topics = topics.theta.shape
    work = sampling.sweep_work(n_tokens, n_rows, n_clusters, n_topics, sum(views.sizes), settings.n_chains)
    serial = jax.default_backend() == "cpu" and jax.process_count() == 1
    return "gibbs" if serial and work <= MOST_SAMPLED else "variational"


def _topics(rng: np.random.Generator, views: Views, start: Start, corpus: Corpus, settings: Settings) -> Topics:
    rows = np.flatnonzero(corpus.sample)
    seen, members = views.rows(rows), one_hot(start.scores[rows].argmax(1), start.scores.shape[1])
    n_topics = settings.n_topics or count_topics(rng, seen, members)
    return fit_topics(seen, members, n_topics, settings.alpha or ALPHA, settings.beta or BETA)


def _merged(views: Views, corpus: Corpus) -> tuple[Views, Ints, Ints]:
    """One row for each set of linked documents and their copies; each row's first document; each document's row."""
    counted = np.flatnonzero(corpus.counted)
    _, first, rows = np.unique(corpus.collection.known.links[counted], return_index=True, return_inverse=True)
    places = np.full(views.n_documents, -1)
    places[counted] = rows
    adding = sparse.csr_array((np.ones(len(rows), np.int32), (rows, counted)), (len(first), views.n_documents))
    return Views(adding @ views.counts, views.sizes), counted[first], places[corpus.originals]


def aligned(draws: Ints, clusters: Ints) -> Ints:
    """Each draw (the last axis is the document) with its clusters numbered as `clusters` are, as far as they can be."""
    size, usable = int(max(draws.max(), clusters.max())) + 1, clusters >= 0
    flat = draws.reshape(-1, len(clusters))
    renumbered = [renumbering(draw[usable], clusters[usable], size)[draw] for draw in flat]
    return np.where(usable, np.reshape(renumbered, draws.shape), -1).astype(np.int32)


def _run_chains(
    rng: np.random.Generator,
    corpus: Corpus,
    views: Views,
    start: Start | None,
    topics: Topics | None,
    settings: Settings,
    report: Report,
) -> tuple[sampling.Sampled, Ints]:
    """The chains' result, and each document's row in it, or −1. The paper takes only the counts from a start."""
    merged, first, places = _merged(views, corpus)
    origin = sampling.Origin(settings.n_clusters or 0, settings.n_topics or 0, None)
    if start and topics:
        begun = None if settings.paper else (start.scores[first].argmax(1), topics)
        origin = sampling.Origin(0 if settings.process else start.scores.shape[1], topics.theta.shape[1], begun)
    names, languages = [corpus.names[view] for view in corpus.collection.modelled], corpus.collection.languages[first]
    return sampling.sample(rng, merged, names, languages, origin, settings, report), places


def _by_chains(sampled: sampling.Sampled, places: Ints, start: Start | None, corpus: Corpus, settings: Settings) -> Fit:
    """The result where the chains decide. A document's cluster is its commonest in the draws.

    Any one draw has a few documents in passing clusters of their own.
    """
    late = kept(sampled.draws)
    votes = [
        sampled.clusters,
        *aligned(late[:, :: max(late.shape[1] // 100, 1)], sampled.clusters).reshape(-1, late.shape[2]),
    ]
    shares = np.asarray(sum(one_hot(draw, len(sampled.topics.theta)) for draw in votes))[places] / len(votes)
    judged: Ints = np.flatnonzero(corpus.sample)
    if start and not settings.paper:
        judged = start.sample
        resampled = start.resampled._replace(steadiness=start.resampled.steadiness * shares.max(1)[judged])
    else:  # chains from random topics are independent, so that their agreement means something
        finals, untied = sampled.draws[:, -1], np.zeros(corpus.collection.n_languages, bool)
        agreement = agreements(list(finals), int(finals.max()) + 1).mean() if len(finals) > 1 else 0
        resampled = Resampled(shares.max(1)[judged], np.full(len(judged), agreement), untied)
    return Fit(
        method="paper" if settings.paper else "gibbs",
        clusters=np.where(places < 0, -1, shares.argmax(1)),
        probabilities=shares,
        topics=sampled.topics,
        scorer=None,
        start=start,
        judged=judged,
        resampled=resampled,
        trace=sampled.trace,
        diagnostics=sampled.diagnostics,
        draws=sampled.draws[..., places] if settings.save_draws else None,
    )


def fit(corpus: Corpus, settings: Settings, checkpoint: Path | None, report: Report) -> Fit:
    """Cluster and match."""
    collection, mine, rng = corpus.collection, corpus.mine, np.random.default_rng(settings.seed)
    views = collection.views.select(collection.modelled)
    views = views if settings.paper else damped(views, text=corpus.text)
    if settings.sampled and jax.process_count() > 1:
        raise InputError("Gibbs chains run on one host. Leave out --method, --clusters dp and --save-draws.")
    if settings.paper and settings.n_topics and (settings.n_clusters or settings.process):
        return _by_chains(*_run_chains(rng, corpus, views, None, None, settings, report), None, corpus, settings)

    report("Finding clusters", 0, 0)
    start = find_start(rng, collection, settings.n_clusters, corpus.sample, lambda n: report("Finding clusters", n, 0))
    start = start._replace(scores=collection.known.impose(all_rows(start.scores[mine])))
    topics, draws = _topics(rng, views, start, corpus, settings), None
    if (method := _method(corpus, views, topics, settings)) == "variational":
        own = views if mine.all() else views.rows(mine)
        guide, power = CALIBRATION * start.scores[mine], powers(own) * corpus.counted[mine]
        topics, trace, diagnostics = sweeping.sweep(own, guide, power, topics, settings, checkpoint, report)
    else:
        sampled, places = _run_chains(rng, corpus, views, start, topics, settings, report)
        if settings.process or settings.paper:
            return _by_chains(sampled, places, start, corpus, settings)
        topics, trace, diagnostics = sampled.topics, sampled.trace, sampled.diagnostics
        draws = sampled.draws[..., places] if settings.save_draws else None

    scores = all_rows(pooled(start.scores, views, topics)[mine])[corpus.originals]
    probabilities = softmax(collection.known.impose(scores), axis=1)
    return Fit(
        method=method,
        clusters=np.where(corpus.usable, probabilities.argmax(1), -1),
        probabilities=probabilities,
        topics=topics,
        scorer=start.scorer,
        start=start,
        judged=start.sample,
        resampled=start.resampled,
        trace=trace,
        diagnostics=diagnostics,
        draws=draws,
    )
