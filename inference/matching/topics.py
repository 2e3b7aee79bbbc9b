"""Topics, given clusters. That needs only cluster × word counts, so it costs nothing more for more documents."""

import jax
import numpy as np
from jax import Array, lax

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.sparse import group_matrix
from crosstopic.inference.xla import pad, round_up
from crosstopic.models.topics import Topics
from crosstopic.models.views import Floats, Ints, Views

PRIOR = 0.1  # α and β of the topics that are shown, where the user gives none
TESTED_WORDS = 4096  # the commonest, by which the number of topics is chosen
MOST_CHOSEN = 64  # topics, unless more are asked for


def topic_step(topics: Topics, counts: Array, views: Array, alpha: Array, beta: Array) -> Topics:
    """Eqs. 9 and 10 with expected counts in place of sampled ones.

    Args:
        counts: word × cluster.
        views: word × view, 1 where the word is the view's. A word of no view is padding.
        alpha: one value for each topic. A topic with none, and no share of θ, stays unused.
    """
    theta, phi = topics
    ratios = counts / topics.word_probabilities
    theta, phi = theta * (ratios.T @ phi) + alpha, phi * (ratios @ theta) + beta
    return Topics(theta / theta.sum(1, keepdims=True), phi / (views @ (views.T @ phi) + 1 - views.sum(1)[:, None]))


@jax.jit
def _iterate(topics: Topics, counts: Array, views: Array, alpha: Array, beta: Array) -> Topics:
    fitted: Topics = lax.fori_loop(0, 40, lambda _, topics: topic_step(topics, counts, views, alpha, beta), topics)
    return fitted


def view_members(views: Views, n_words: int) -> Floats:
    """Word × view, padded with zeros to `n_words`."""
    members = np.zeros((n_words, len(views.sizes)), np.float32)
    members[np.arange(sum(views.sizes)), views.word_views] = 1
    return members


def _first_topics(counts: Floats, n_topics: int) -> tuple[Floats, Floats]:
    """The most distinct clusters each begin a topic. Further topics begin as the whole corpus, a little disturbed."""
    shares, whole = counts / np.maximum(counts.sum(0), 1e-9), counts.sum(1, keepdims=True) / (counts.sum() + 1e-9)
    left, chosen = unit(np.sqrt(shares.T)) * (counts.sum(0) / (counts.sum(0) + 100))[:, None], []
    for _ in range(min(n_topics, counts.shape[1])):
        chosen.append(int(np.linalg.norm(left, axis=1).argmax()))
        left = left - np.outer(left @ unit(left[chosen[-1]]), unit(left[chosen[-1]]))
    others = whole * np.random.default_rng(0).uniform(0.8, 1.2, (len(counts), n_topics - len(chosen)))
    theta = np.full((counts.shape[1], n_topics), 0.1 / n_topics)
    theta[chosen, np.arange(len(chosen))] = 1
    theta[:, len(chosen) :] = 1 / max(n_topics - len(chosen), 1)
    return theta, np.hstack([0.9 * shares[:, chosen] + 0.1 * whole, others]) + 1e-12


def cluster_words(views: Views, clusters: Ints, n_clusters: int) -> Floats:
    """Word × cluster counts. A document of cluster −1 is left out."""
    return np.asarray((group_matrix(clusters, n_clusters).astype(np.float32) @ views.counts).T.toarray(), np.float32)


def fit_topics(
    views: Views, counts: Floats, n_topics: int, alpha: float | None = None, beta: float | None = None
) -> Topics:
    """The topics of these word × cluster counts."""
    (n_words, n_clusters), theta, phi = counts.shape, *_first_topics(counts, n_topics)
    words, capacity = round_up(n_words, 1024), round_up(max(n_topics, n_clusters + 1))
    start = jax.device_put(Topics(pad(theta, (capacity, capacity)), pad(phi, (words, capacity))))
    priors = pad(np.full(n_topics, alpha or PRIOR, float), capacity), np.float32(beta or PRIOR)
    theta, phi = jax.device_get(_iterate(start, pad(counts, (words, capacity)), view_members(views, words), *priors))
    return Topics._make([theta[:n_clusters, :n_topics], phi[:n_words, :n_topics]])


def count_topics(rng: np.random.Generator, views: Views, clusters: Ints, n_clusters: int) -> int:
    """The fewest topics that predict held-out documents about as well as any number does.

    The clusters' word distributions span at most as many dimensions as there are clusters, so the data cannot tell of
    more topics than that, and one for the words that all share.
    """
    totals, held_out = views.counts.sum(0), rng.random(len(clusters)) < 0.3
    views = views.words(np.sort(np.argsort(-totals, kind="stable")[:TESTED_WORDS]))
    seen = cluster_words(views, np.where(held_out, -1, clusters), n_clusters)
    unseen = cluster_words(views, np.where(held_out, clusters, -1), n_clusters)
    weights, scores = np.bincount(clusters, minlength=n_clusters)[:, None] / len(clusters), {}

    def enough(n_topics: int) -> bool:
        fitted = np.asarray(fit_topics(views, seen, n_topics).word_probabilities)
        # Real words come in bursts, so a fit is shrunk toward the whole corpus by as much as suits it.
        mixed = ((1 - share) * fitted + share * fitted @ weights for share in (0, 0.1, 0.3, 0.6))
        scores[n_topics] = max(np.sum(unseen * np.log(some)) for some in mixed) / max(unseen.sum(), 1)
        return bool(scores[n_topics] >= max(scores.values()) - TUNING.topic_gain)

    low, high = 1, min(n_clusters + 1, MOST_CHOSEN)
    enough(high)
    middle = high - 1
    while low < high:
        low, high = (low, middle) if enough(middle) else (middle + 1, high)
        middle = (low + high) // 2
    return int(high if unseen.any() else min(n_clusters, MOST_CHOSEN))


def draw_topics(rng: np.random.Generator, topics: Topics, words: Ints, clusters: Ints, n_chains: int) -> Ints:
    """Token × chain: topics drawn for tokens with these words and clusters."""
    theta, phi = map(np.asarray, topics)
    drawn = np.zeros((len(words), n_chains), np.int16)
    for start in range(0, len(words), 1 << 16):
        span = slice(start, start + (1 << 16))
        cumulative = np.cumsum(theta[clusters[span]] * phi[words[span]], axis=1)
        chances = rng.random((len(cumulative), n_chains), np.float32) * cumulative[:, -1:]
        for partial in cumulative.T[:-1]:
            drawn[span] += partial[:, None] < chances
    return drawn


def in_order(topics: Topics) -> Topics:
    """Each cluster's own topic gets its number."""
    theta, phi = map(np.asarray, topics)
    order = np.lexsort((-theta.max(0), theta.argmax(0), theta.max(0) < 0.5))
    return Topics._make([theta[:, order], phi[:, order]])
