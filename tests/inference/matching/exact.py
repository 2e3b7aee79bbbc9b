"""The posterior of a tiny corpus by enumeration, in plain Python, and a test that chains have it.

Every test here compares independent chains with exact probabilities by a chi-squared or Kolmogorov-Smirnov test, and
fails below a p-value of `ALARM`. So a right sampler fails one such comparison once in ten thousand seeds.
"""

from collections import Counter
from functools import cache
from itertools import product
from math import lgamma, log
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from crosstopic.inference.matching.state import init, lay_out, make_priors
from crosstopic.models.views import Views

ALARM = 1e-4
ALPHA, BETA, GAMMA, TOPICS = 0.4, 0.6, 1.3, 2
# Four documents in two languages. The second and the fourth also have a word of a shared view.
VIEWS = Views.stack(
    [
        np.array([[2, 0], [0, 1], [0, 0], [0, 0]]),
        np.array([[0, 0], [0, 0], [1, 0], [0, 1]]),
        np.array([[0, 0], [1, 0], [0, 0], [1, 0]]),
    ]
)
TOKENS = [(d, w) for d, row in enumerate(VIEWS.counts.toarray()) for w, count in enumerate(row) for _ in range(count)]


KAPPA, DIMENSIONS = 6.0, 12
POINTS = np.pad(np.array([[4, 0, 0], [2, 3, 1], [3, -2, 1], [-1, 3, -2]]) / 4, [(0, 0), (0, DIMENSIONS - 3)])
ALLOWED = [(0, 1), (0, 1), (1, 2), (0, 1)]  # each document's clusters, where they are restricted


class Target(NamedTuple):
    """Which posterior."""

    n_clusters: int  # of the finite prior, or 0 for the process
    points: bool = False
    restricted: bool = False


def canonical(clusters):
    """The partition, with clusters numbered as they first occur."""
    numbers = {}
    return tuple(numbers.setdefault(cluster, len(numbers)) for cluster in clusters)


def _polya(counts, prior, size):
    return (
        lgamma(prior * size)
        - lgamma(prior * size + sum(counts))
        + sum(lgamma(prior + n) - lgamma(prior) for n in counts)
    )


def log_joint(clusters, topics, target):
    """Eq. 1, and the points. Under the finite prior it is for one numbering of the clusters."""
    n_clusters = target.n_clusters
    sizes = list(Counter(clusters).values())
    if n_clusters:
        total = _polya(sizes, GAMMA / n_clusters, n_clusters)
    else:
        total = sum(log(GAMMA) + lgamma(size) for size in sizes) + lgamma(GAMMA) - lgamma(GAMMA + len(clusters))
    tokens = [(clusters[d], word, topic) for (d, word), topic in zip(TOKENS, topics, strict=True)]
    for cluster in set(clusters):
        total += _polya(Counter(k for at, _, k in tokens if at == cluster).values(), ALPHA, TOPICS)
        if target.points:  # the mean of exp(κ μ·s) over the sphere
            length = KAPPA * np.linalg.norm(POINTS[np.equal(clusters, cluster)].sum(0))
            total += log(special.hyp0f1(DIMENSIONS / 2, length**2 / 4))
    for view, topic in product(range(len(VIEWS.sizes)), range(TOPICS)):
        words = Counter(word for _, word, k in tokens if k == topic and word // 2 == view)
        total += _polya(words.values(), BETA, VIEWS.sizes[view])
    return total


@cache
def posterior(target):
    """Every state as (clusters, topics), and its probability."""
    numberings = product(range(target.n_clusters or VIEWS.n_documents), repeat=VIEWS.n_documents)
    numberings = product(*ALLOWED) if target.restricted else numberings
    partitions = list(numberings) if target.n_clusters else sorted(set(map(canonical, numberings)))
    states = list(product(partitions, product(range(TOPICS), repeat=len(TOKENS))))
    weights = np.exp([log_joint(*state, target) for state in states])
    return states, weights / weights.sum()


def chains_at(states, target):
    """One chain in each of the states."""
    clusters, topics = (np.array(values).T for values in zip(*states, strict=True))
    values = {"alpha": ALPHA, "beta": BETA, "gamma": GAMMA, "kappa": KAPPA, "n_clusters": target.n_clusters}
    priors = make_priors(TOPICS, len(VIEWS.sizes), len(states), **values)
    choices = np.min(ALLOWED, axis=1), np.tile([True, True, False], (len(ALLOWED), 1))
    tokens = lay_out(VIEWS, POINTS if target.points else None, choices if target.restricted else None)
    return init(tokens, clusters, topics, priors), tokens


def exact_draws(n_chains, target):
    states, chances = posterior(target)
    return [states[at] for at in np.random.default_rng(0).choice(len(states), n_chains, p=chances)]


def states_of(state):
    clusters, topics = np.asarray(state.clusters)[: VIEWS.n_documents], np.asarray(state.topics)[: len(TOKENS)]
    return list(zip(map(tuple, clusters.T.tolist()), map(tuple, topics.T.tolist()), strict=True))


def p_value(found, target):
    """Of the chains' states under the posterior: the less of that for partitions and that for whole states, doubled."""

    def tested(key):
        expected = Counter()
        for state, chance in zip(*posterior(target), strict=True):
            expected[key(state)] += chance * len(found)
        seen = Counter(map(key, found))
        assert set(seen) <= set(expected)
        cells = np.array([(seen[cell], mean) for cell, mean in expected.items()])
        rare = cells[:, 1] < 10
        cells = np.vstack([cells[~rare], cells[rare].sum(0)]) if rare.any() else cells
        return stats.chisquare(*cells.T).pvalue

    return 2 * min(tested(lambda state: canonical(state[0])), tested(lambda state: (canonical(state[0]), state[1])))
