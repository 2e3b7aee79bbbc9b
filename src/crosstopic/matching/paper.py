"""`--method paper`: Algorithm 1 as printed."""

import jax
import numpy as np

from crosstopic.inference.linalg import one_hot
from crosstopic.inference.matching import chains
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.embedding.joint import embed
from crosstopic.inference.matching.evidence import Evidence
from crosstopic.inference.matching.levels import Clustering, numbered
from crosstopic.inference.matching.start import find_communities
from crosstopic.inference.matching.state import GibbsState, Tokens, init, lay_out, make_priors
from crosstopic.inference.matching.topics import count_topics, in_order
from crosstopic.matching.sampling import check_draws, run_chains, within_budget
from crosstopic.matching.settings import MatcherSettings
from crosstopic.models.clusters import topic_proportions, word_distributions
from crosstopic.models.topics import Topics
from crosstopic.models.views import Ints, Views
from crosstopic.progress import Report


def cluster(corpus: Corpus, settings: MatcherSettings, report: Report) -> Clustering:
    """From random topics and one cluster, or from random clusters if their number is given.

    Counts that are left to be chosen are taken from the default method's start.
    """
    rng, views = np.random.default_rng(settings.seed), corpus.collection.views.select(corpus.collection.modelled)
    n_clusters, n_topics, n_chains = settings.n_clusters or 0, settings.n_topics or 0, settings.n_chains
    if not (n_topics and (n_clusters or settings.process)):
        _, nodes, broad = find_communities(rng, corpus, embed(rng, corpus, n_clusters), n_clusters)[0]
        n_topics = n_topics or count_topics(rng, views.rows(nodes), broad.clusters, len(broad.parents))
        n_clusters = 0 if settings.process else len(broad.parents)

    views = Views(corpus.by_row(views.counts), views.sizes)
    check_draws(views, settings)
    tokens, n_tokens = lay_out(views), int(views.lengths.sum())
    clusters = rng.integers(max(n_clusters, 1), size=(views.n_documents, n_chains))
    priors = make_priors(n_topics, len(views.sizes), n_chains, n_clusters=n_clusters, **settings.priors)
    state = init(tokens, clusters, rng.integers(n_topics, size=(n_tokens, n_chains), dtype=np.int16), priors)
    cells = views.n_documents * len(state.counts.cluster_sizes) + sum(views.sizes)
    budget = within_budget(n_chains * (n_tokens * (8 + n_topics / 2) + 16 * n_topics * cells), 8)
    state, found = run_chains(rng, (state, tokens, chains.Moves()), corpus, budget, settings, report)

    level = numbered(corpus, None, found)
    topics = _point_estimates(state, tokens, corpus.of_row(level.clusters), found.trace["log_joint"][:, -1].argmax())
    tied = np.zeros(corpus.collection.n_languages, bool)
    return Clustering("paper", [level], None, in_order(topics), None, tied, Evidence.of(corpus, None))


def _point_estimates(state: GibbsState, tokens: Tokens, clusters: Ints, chain: np.intp) -> Topics:
    """Eqs. 9 and 10 from one chain's topics, for these clusters."""
    state, tokens = jax.device_get((state, tokens))
    by_cluster = one_hot(clusters, int(clusters.max()) + 1).T @ state.document_topic_counts[: len(clusters), :, chain]
    counts = state.counts._replace(cluster_topic_counts=by_cluster[..., None])
    phi = word_distributions(counts, state.priors, tokens.word_views, tokens.view_sizes)[: tokens.view_sizes.sum()]
    theta = topic_proportions(counts, state.priors)
    return Topics._make(np.asarray(values[..., chain], np.float32) for values in (theta, phi))
