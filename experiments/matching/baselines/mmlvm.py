"""Many-to-many matching latent variable models (Iwata, Hirao and Ueda, 2013), in this project's reading.

Cluster j has z_j ~ N(0, I/(τr)) for all languages, and a document of language d is x ~ N(W_d z_j, I/τ), with
τ ~ Gamma(a, b) and clusters from a Chinese restaurant process. Collapsed Gibbs sweeps alternate with updates of W.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.utils.extmath import randomized_svd

from crosstopic.inference.linalg import one_hot
from crosstopic.models.views import Floats, Ints

A = B = R = GAMMA = 1.0
_SPARE = 16  # empty clusters that are added at a time


class Posterior(NamedTuple):
    """Of z and τ, given the clusters and W."""

    counts: Floats  # language × cluster: N_dj
    grams: Floats  # language × K × K: W_dᵀW_d
    sums: Floats  # cluster × K: h_j
    shape: float  # a′
    scatter: float  # b + ½Σ|x|²

    @classmethod
    def of(cls, vectors: Sequence[Floats], weights: Sequence[Floats], clusters: Sequence[Ints], room: int) -> Self:
        members = [one_hot(own, room).astype(float) for own in clusters]
        return cls(
            np.array([own.sum(0) for own in members]),
            np.array([w.T @ w for w in weights]),
            np.sum([own.T @ (x @ w) for own, x, w in zip(members, vectors, weights, strict=True)], 0),
            A + sum(x.size for x in vectors) / 2,
            B + sum(float(np.vdot(x, x)) for x in vectors) / 2,
        )

    @property
    def precisions(self) -> Floats:
        """P_j."""
        return np.asarray(R * np.eye(self.sums.shape[1]) + np.tensordot(self.counts.T, self.grams, 1))


def sweep(rng: np.random.Generator, posterior: Posterior, language: int, projected: Floats, clusters: Ints) -> Ints:
    """Draw each cluster of one language in turn, given the documents' Wᵀx. The last cluster must be empty.

    While only this language moves, P_j is B_j + N_dj WᵀW. A basis that makes both diagonal leaves no matrix to invert,
    so a move costs nothing for the size of the vocabulary, and K² for each cluster.
    """
    gram, own, sizes = posterior.grams[language], posterior.counts[language].copy(), posterior.counts.sum(0)
    whitening = np.linalg.inv(np.linalg.cholesky(posterior.precisions - own[:, None, None] * gram))
    gains, axes = np.linalg.eigh(whitening @ gram @ whitening.mT)
    bases = axes.mT @ whitening
    sums, clusters = np.einsum("jkl,jl->jk", bases, posterior.sums), clusters.copy()
    for document, vector in enumerate(projected):
        if sizes[-1]:  # keep an empty cluster at the end
            spare = np.linalg.eigh(gram / R)
            blank = 0.0, 0.0, np.zeros(len(gram)), spare.eigenvalues, spare.eigenvectors.T / R**0.5
            own, sizes, sums, gains, bases = (
                np.concatenate([array, [value] * _SPARE])
                for array, value in zip((own, sizes, sums, gains, bases), blank, strict=True)
            )
        old, step = clusters[document], (bases.reshape(-1, len(vector)) @ vector).reshape(sums.shape)
        own[old], sizes[old], sums[old] = own[old] - 1, sizes[old] - 1, sums[old] - step[old]
        without = 1 + own[:, None] * gains
        joined, explained = without + gains, (sums * sums / without).sum(1)
        rate = posterior.scatter - (explained.sum() - explained + ((sums + step) ** 2 / joined).sum(1)) / 2
        odds = -posterior.shape * np.log(rate) - np.log((joined / without).prod(1)) / 2
        chances = np.exp(odds - odds.max()) * np.where(np.arange(len(sizes)) == sizes.argmin(), GAMMA, sizes)
        clusters[document] = new = np.searchsorted(chances.cumsum(), rng.random() * chances.sum())
        own[new], sizes[new], sums[new] = own[new] + 1, sizes[new] + 1, sums[new] + step[new]
    return clusters


def update_weights(posterior: Posterior, vectors: Sequence[Floats], clusters: Sequence[Ints]) -> list[Floats]:
    """W_d = G_d H_d⁻¹."""
    covariances = np.linalg.inv(posterior.precisions)
    means = np.einsum("jkl,jl->jk", covariances, posterior.sums)
    precision = posterior.shape / (posterior.scatter - np.vdot(means, posterior.sums) / 2)
    moments = np.tensordot(posterior.counts, covariances + precision * means[:, :, None] * means[:, None, :], 1)
    each = zip(vectors, clusters, moments, strict=True)
    return [np.linalg.solve(moment, precision * means[own].T @ x).T for x, own, moment in each]


def fit_vectors(rng: np.random.Generator, vectors: Sequence[Floats], n_dimensions: int, n_iterations: int) -> Ints:
    """Every document's cluster, from one cluster and each language's principal axes."""
    clusters: list[Ints] = [np.zeros(len(x), int) for x in vectors]
    weights = []
    for x in vectors:
        scores, lengths, axes = randomized_svd(x, n_dimensions, random_state=int(rng.integers(2**31)))
        skews = np.where((scores**3).sum(0) < 0, -1, 1)  # an axis has no sign, and its skew is the same everywhere
        weights.append(np.pad(axes.T * skews * lengths, [(0, 0), (0, n_dimensions - len(axes))]) / np.linalg.norm(x))

    def posterior() -> Posterior:
        return Posterior.of(vectors, weights, clusters, max(int(own.max()) for own in clusters) + 2)

    for _ in range(n_iterations):
        for language, x in enumerate(vectors):
            clusters[language] = sweep(rng, posterior(), language, x @ weights[language], clusters[language])
        weights = update_weights(posterior(), vectors, clusters)
    return np.concatenate(clusters)


def fit(rng: np.random.Generator, counts: Sequence[sparse.csr_array], n_dimensions: int, n_iterations: int) -> Ints:
    """On TF-IDF vectors of length 1, which suit Gaussian noise far better than counts do.

    They are not centred: each language's mean is then its first axis, and ties the languages together at the start.
    """
    vectors = [TfidfTransformer(sublinear_tf=True).fit_transform(matrix).toarray().astype(float) for matrix in counts]
    return fit_vectors(rng, vectors, n_dimensions, n_iterations)
