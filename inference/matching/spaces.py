"""One language's documents as points: weighted words, and their principal components."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from crosstopic.models.views import Floats, Ints

RIDGE = 2.0
NEIGHBOURS = 10


class Shared(NamedTuple):
    """A view that documents of several languages fill."""

    counts: sparse.csr_array  # document × word
    trusted: bool  # the user vouches that a word means the same in every language


def unit(points: Floats) -> Floats:
    """The points scaled to length 1 along the last axis. Zeros stay."""
    scaled: Floats = points / np.maximum(np.linalg.norm(points, axis=-1, keepdims=True), 1e-9)
    return scaled


def one_hot(labels: Ints, n_clusters: int) -> Floats:
    """Document × cluster. A label of −1 gives zeros."""
    members: Floats = (labels[..., None] == np.arange(n_clusters)).astype(np.float32)
    return members


def word_weights(counts: sparse.csr_array) -> Floats:
    """Inverse document frequency, raised a little for words that come in bursts, as topical words do."""
    documents = np.bincount(counts.indices, minlength=counts.shape[1])
    seen = np.maximum(documents, 1)
    weights = (np.log((counts.shape[0] + 1) / seen) + 0.3) * (counts.sum(0) / seen) ** 0.25
    return np.asarray(weights, np.float32)


def weigh(counts: sparse.csr_array, weights: Floats) -> sparse.csr_array:
    """Damped counts times the words' weights, in rows of length 1, so that no document counts for more than another."""
    weighted = counts.astype(np.float32)
    weighted.data = np.log1p(weighted.data) * weights[weighted.indices]
    weighted.data /= np.repeat(np.maximum(np.sqrt((weighted * weighted).sum(1)), 1e-9), np.diff(weighted.indptr))
    return weighted


class Products:
    """Inner products of the rows of two sparse matrices.

    The commonest words cost most in a sparse product, so those in over a `share` of the rows go through a dense one.
    """

    def __init__(self, first: sparse.csr_array, second: sparse.csr_array, share: float) -> None:
        shares = [np.bincount(side.indices, minlength=side.shape[1]) / side.shape[0] for side in (first, second)]
        common = np.sqrt(shares[0] * shares[1]) > share
        self.shape = first.shape[0], second.shape[0]
        self._dense, self._rest = first[:, common].toarray(), first[:, ~common]
        self._other_dense = (self._dense if second is first else second[:, common].toarray()).T
        self._other_rest = second[:, ~common].T.tocsr()

    def __getitem__(self, rows: Ints | slice) -> Floats:
        """Some rows of the first × all of the second."""
        products: Floats = self._dense[rows] @ self._other_dense
        products += (self._rest[rows] @ self._other_rest).toarray()
        return products


def _centred(kernel: Floats) -> Floats:
    means = kernel.mean(0)
    kernel -= means
    kernel -= (means - means.mean())[:, None]
    return kernel


def _components(kernel: Floats, rank: int) -> Floats:
    """Coordinates on the leading eigenvectors, by subspace iteration."""
    basis = np.random.default_rng(0).standard_normal((len(kernel), min(rank + 16, len(kernel))), np.float32)
    for _ in range(5):
        basis = linalg.qr(kernel @ basis, mode="economic", check_finite=False)[0]
    values, vectors = np.linalg.eigh(basis.T @ kernel @ basis)
    points: Floats = (basis @ vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :rank]
    return np.ascontiguousarray(points)


def _diffused(kernel: Floats) -> Floats | None:
    """Where documents have many near twins, as images and baskets do, a kernel that follows chains of neighbours."""
    if len(kernel) < 20 * NEIGHBOURS:
        return None
    lengths = np.sqrt(np.maximum(np.diag(kernel), 1e-9))
    probe = kernel[:200] / lengths[:200, None] / lengths
    if np.median(np.partition(probe, -NEIGHBOURS)[:, -NEIGHBOURS]) < 0.5:
        return None
    nearest = np.argpartition(kernel / lengths, -NEIGHBOURS)[:, -NEIGHBOURS:]
    graph = np.zeros_like(kernel)
    np.put_along_axis(graph, nearest, 1, axis=1)
    graph += graph.T
    graph /= np.sqrt(np.outer(graph.sum(0), graph.sum(0)))
    for _ in range(3):
        graph = graph @ graph
    return _centred(graph)


class Space:
    """A sample of one language's documents.

    Attributes:
        rows: where the documents are among those of all languages.
        counts: document × word, in the language's own view.
        features: document × feature, in rows of length 1.
        shared: the same documents in the shared views.
        diffused: whether the points follow chains of neighbours, not the features themselves.
        inverse: (K + λI)⁻¹, from which ridge regression's leave-one-out predictions follow at once.
    """

    def __init__(
        self, rows: Ints, counts: sparse.csr_array, features: sparse.csr_array, shared: Sequence[Shared]
    ) -> None:
        self.rows, self.counts, self.features, self.shared = rows, counts, features, shared
        kernel = _centred(Products(features, features, 1 / 40)[:])
        diffused = _diffused(kernel)
        self.diffused, self._kernel = diffused is not None, kernel if diffused is None else diffused
        self._points = _components(self._kernel, 48)
        regular = kernel + RIDGE * np.eye(len(rows), dtype=np.float32)
        upper = linalg.lapack.spotri(linalg.cholesky(regular.T, overwrite_a=True, check_finite=False))[0]
        self.inverse: Floats = upper + np.triu(upper, 1).T

    def points(self, rank: int) -> Floats:
        """Document × principal component, with fewer components if there are fewer documents."""
        if self._points.shape[1] < min(rank, len(self.rows)):
            self._points = _components(self._kernel, max(rank, 2 * self._points.shape[1]))
        return self._points[:, :rank]
