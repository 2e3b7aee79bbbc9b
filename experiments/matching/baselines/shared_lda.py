"""Shared-LDA: each language has its own topics, and all share one Dirichlet prior on a document's topic proportions."""

from collections.abc import Sequence

import jax
import numpy as np
from scipy import sparse
from scipy.special import digamma
from sklearn.cluster import KMeans

from crosstopic.inference.matching import gibbs, state
from crosstopic.models.views import Floats, Ints, Views

_BLOCK = 10  # sweeps between updates of the prior


def fixed_point(alpha: Floats, counts: Ints, n_steps: int = 10) -> Floats:
    """Minka's iteration towards the α that makes these documents × topics counts likeliest."""
    for _ in range(n_steps):
        gain = (digamma(counts + alpha) - digamma(alpha)).sum(0)
        alpha = np.maximum(alpha * gain / (digamma(counts.sum(1) + alpha.sum()) - digamma(alpha.sum())).sum(), 1e-5)
    return alpha


@jax.jit
def _sweeps(key: jax.Array, start: state.GibbsState, tokens: state.Tokens) -> state.GibbsState:
    keys = jax.random.split(key, _BLOCK)
    return jax.lax.scan(lambda now, key: (gibbs.sample_topics(key, now, tokens), None), start, keys)[0]


def proportions(rng: np.random.Generator, counts: Sequence[sparse.csr_array], n_topics: int, n_sweeps: int) -> Floats:
    """Documents × topics, averaged over the second half of the sweeps.

    LDA is the cluster model with each document alone in a cluster, so the sampler is that model's topic step.
    """
    views = Views(sparse.block_diag(counts, "csr", np.int32), tuple(matrix.shape[1] for matrix in counts))
    tokens, n = state.lay_out(views), views.n_documents
    priors = state.make_priors(n_topics, len(counts), 1, n_clusters=n)
    now = state.init(tokens, np.arange(n)[:, None], rng.integers(n_topics, size=(views.lengths.sum(), 1)), priors)
    alpha, draws = np.asarray(priors.alpha, float)[:, 0], []
    for _ in range(max(n_sweeps // _BLOCK, 1)):
        now = _sweeps(jax.random.key(int(rng.integers(2**31))), now, tokens)
        found = np.asarray(now.document_topic_counts)[:n, :, 0]
        alpha = fixed_point(alpha, found, 2)
        now = now._replace(priors=priors._replace(alpha=jax.numpy.asarray(alpha[:, None], np.float32)))
        draws.append((found + alpha) / (found + alpha).sum(1, keepdims=True))
    return np.asarray(np.mean(draws[len(draws) // 2 :], 0))


def clusters(rng: np.random.Generator, theta: Floats, n_clusters: int) -> Ints:
    return np.asarray(KMeans(n_clusters, n_init=10, random_state=int(rng.integers(2**31))).fit_predict(theta))
