"""A map of documents on which near means similar: t-SNE of some landmarks, and each document among its nearest."""

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax
from sklearn.manifold import TSNE

from crosstopic.inference.linalg import directions, unit
from crosstopic.models.views import Floats

LANDMARKS = 150  # t-SNE of all the documents takes ten times as long, and keeps their neighbours no better
_PULL = 4  # of a landmark on a document, for each unit of their cosine


def lay_out(rng: np.random.Generator, points: Floats) -> Floats:
    """Document × 2, within −1 and 1."""
    points, jitter = unit(points), rng.normal(size=(len(points), 2))
    landmarks = points[rng.permutation(len(points))[: min(LANDMARKS, len(points) // 4 + 4)]]
    for _ in range(5):
        nearest = np.unique((points @ landmarks.T).argmax(1), return_inverse=True)[1]
        landmarks = directions(points, nearest, nearest.max() + 1)
    if (n := len(landmarks)) > 3 and points.shape[1] > 1:
        places = TSNE(perplexity=n / 4, method="exact", max_iter=400, random_state=0).fit_transform(landmarks)
    else:
        places = np.c_[np.cos(angles := 2 * np.pi * np.arange(n) / n), np.sin(angles)]
    # Only landmarks beside its nearest pull on a document, or one between two themes would lie among a third.
    distances, cosines = cdist(places, places), points @ landmarks.T
    reach = np.median(np.sort(distances)[:, min(n // 16 + 1, n - 1)]) + 1e-9
    found = softmax(_PULL * cosines - (distances[cosines.argmax(1)] / reach) ** 2 / 2, axis=1) @ places
    found += jitter * (np.ptp(found) / 100 + 1e-3)  # so that none hides another
    found -= (found.max(0) + found.min(0)) / 2
    return np.asarray(found / (np.abs(found).max() + 1e-9))
