"""Mix-KS: a mixture of multinomials in each language, and convex kernelized sorting of the clusters' means."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.special import logsumexp, softmax
from sklearn.cluster import KMeans
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from crosstopic.inference.linalg import one_hot
from crosstopic.models.views import Floats, Ints

_STARTS, _SMOOTHING = 5, 0.1


def _em(counts: sparse.csr_array, members: Floats) -> tuple[float, Ints, Floats]:
    evidence = -np.inf
    while True:
        words = normalize(counts.T @ members + _SMOOTHING, "l1", axis=0)
        scores = counts @ np.log(words) + np.log(members.sum(0) + 1)
        members, before, evidence = softmax(scores, axis=1), evidence, logsumexp(scores, axis=1).sum()
        if evidence - before <= 1e-6 * abs(evidence):
            return evidence, scores.argmax(1), words.T


def mixture(rng: np.random.Generator, counts: sparse.csr_array, n_clusters: int) -> tuple[Ints, Floats]:
    """Each document's cluster and each cluster's word probabilities: the likeliest of several runs of EM.

    Each run starts from a k-means, since from a random start EM hardly moves long documents.
    """
    vectors = TfidfTransformer(sublinear_tf=True).fit_transform(counts)
    starts = (KMeans(n_clusters, random_state=seed).fit_predict(vectors) for seed in rng.integers(2**31, size=_STARTS))
    return max((_em(counts, one_hot(start, n_clusters)) for start in starts), key=lambda run: run[0])[1:]


def kernelized_sorting(left: Floats, right: Floats, n_steps: int = 3000) -> Ints:
    """For each row of the kernel `left`, its partner in `right` (Djuric, Grbovic and Vucetic, 2012).

    Frank and Wolfe's method minimises |KP − PL|² over doubly stochastic P, and one Hungarian step rounds it. The
    kernels must not be centred, or the uniform P, which says nothing, is a minimum.
    """
    plan = np.full(left.shape, 1 / len(left))
    for _ in range(n_steps):
        error = left @ plan - plan @ right
        direction = np.eye(len(left))[linear_sum_assignment(left @ error - error @ right)[1]] - plan
        change = left @ direction - direction @ right
        plan += np.clip(-np.vdot(error, change) / (np.vdot(change, change) + 1e-300), 0, 1) * direction
    return np.asarray(linear_sum_assignment(plan, maximize=True)[1])


def _kernel(words: Floats) -> Floats:
    """Gaussian in the Hellinger distance, with the mean distance as its width, so that languages are on one scale."""
    distances = np.maximum(1 - np.sqrt(words) @ np.sqrt(words).T, 0)
    return np.asarray(np.exp(-distances / (distances.mean() + 1e-12)))


def fit(rng: np.random.Generator, counts: Sequence[sparse.csr_array], n_clusters: int) -> Ints:
    """Every document's cluster, numbered as the first language's are."""
    n_clusters = min(n_clusters, *(matrix.shape[0] for matrix in counts))
    mixtures = [mixture(rng, matrix, n_clusters) for matrix in counts]
    matched = (kernelized_sorting(_kernel(words), _kernel(mixtures[0][1]))[own] for own, words in mixtures[1:])
    return np.concatenate([mixtures[0][0], *matched])
