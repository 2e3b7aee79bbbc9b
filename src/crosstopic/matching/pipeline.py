"""Cluster matching from end to end. Read it from the top: each stage takes only what the earlier ones gave."""

from dataclasses import replace
from pathlib import Path

import jax
import numpy as np

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.embedding.joint import embed
from crosstopic.inference.matching.evidence import Evidence
from crosstopic.inference.matching.levels import Clustering, Posterior, Problem, mixture, numbered
from crosstopic.inference.matching.self_training import SelfTrainer
from crosstopic.inference.matching.start import Start, broad_start, find_communities, finer_start
from crosstopic.inference.matching.topics import cluster_words, count_topics, fit_topics, in_order
from crosstopic.inference.matching.weighting import damped
from crosstopic.inference.sharding import summed
from crosstopic.matching import expectation, paper, sampling
from crosstopic.matching.describing import describe
from crosstopic.matching.documents import Documents
from crosstopic.matching.model import MatcherModel
from crosstopic.matching.preparing import Given, prepare
from crosstopic.matching.settings import MatcherSettings
from crosstopic.models.views import Views
from crosstopic.progress import Report

MOST_LEVELS = 4
FINE_SWEEPS = 10  # at each finer level


def fit(own: Documents, given: Given, settings: MatcherSettings, path: Path | None, report: Report) -> MatcherModel:
    """Fit a model to this host's documents, and those of any other hosts. EM keeps its checkpoint at `path`."""
    settings.check_hosts(jax.process_count())
    documents, vectoriser, corpus = prepare(own, given, settings)
    table = documents.table
    del own, documents  # and with them the tokens
    found = paper.cluster(corpus, settings, report) if settings.paper else cluster(corpus, settings, path, report)
    return describe(table, vectoriser, corpus, found, settings)


def _modelled(corpus: Corpus) -> Views:
    return damped(corpus.collection.views.select(corpus.collection.modelled), text=corpus.text)


def cluster(corpus: Corpus, settings: MatcherSettings, path: Path | None, report: Report) -> Clustering:
    """The default method."""
    rng, sample, process = np.random.default_rng(settings.seed), corpus.sample, settings.process

    # 1. One space for all languages.
    report("Learning the space", 0, 0)
    embedding = embed(rng, corpus, settings.n_clusters)

    # 2. A start, from the communities of the neighbour graph.
    report("Finding clusters", 0, 0)
    communities, embedding = find_communities(rng, corpus, embedding, settings.n_clusters)
    points = unit(corpus.by_row(embedding.points))
    start = broad_start(corpus, embedding, points, communities, exact=bool(settings.n_clusters), process=process)
    first = corpus.by_document(start.clusters)

    # 3. Level 1's posterior, given each document's self-trained point and a few of its words.
    views = _modelled(corpus)
    n_topics = settings.n_topics or count_topics(rng, views.rows(sample), first[sample], len(start.parents))
    problem = Problem(corpus, corpus.thinned(views), points, start, n_topics)
    del views  # which are quick to make again, and large
    method = sampling.choose_method(problem, settings)
    trainer = SelfTrainer(corpus, embedding, points, communities.nodes)

    def infer(start: Start, settings: MatcherSettings, path: Path | None = None) -> Posterior:
        level = problem._replace(start=start, points=trainer.refined(start))
        if method == "gibbs":
            return sampling.sample(rng, level, settings, report)
        return expectation.fit_em(level, settings, path, report)

    levels = [numbered(corpus, embedding, infer(start, settings, path))]

    # 4. Finer levels, each within the one above.
    briefly = replace(settings, n_sweeps=FINE_SWEEPS, save_draws=False)
    while len(levels) < MOST_LEVELS and not process:
        if not (finer := finer_start(corpus, points, communities, levels[-1].clusters)):
            break
        levels.append(numbered(corpus, embedding, infer(finer, briefly), finer.parents))

    # 5. Level 1's topics, on all the words, and what places new documents.
    views = _modelled(corpus)
    own = cluster_words(views, np.where(corpus.counted & corpus.mine, levels[0].clusters, -1), len(levels[0].parents))
    topics = in_order(fit_topics(views, summed(own), n_topics, settings.alpha, settings.beta))
    placing = mixture(corpus, embedding, levels, None if process else start)
    return Clustering(method, levels, first, topics, placing, embedding.tied, Evidence.of(corpus, embedding))
