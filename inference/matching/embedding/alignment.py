"""Turn languages onto each other by the words that they share.

A shared word has a profile in each language: the mean direction of the documents that use it. Two languages are tied
if their profiles covary more than by chance, and a family is a set of languages that ties join.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from crosstopic.inference.linalg import principal_axes, rotation, unit
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.matching.weighting import word_trust
from crosstopic.models.views import Floats, Ints, Sparse

_TESTED = 12  # leading dimensions
_LEAST_WORDS = 8
_PARTNERS = 6


class Profiles(NamedTuple):
    """Shared words as a language, or a family, uses them."""

    words: Ints
    directions: Floats  # word × coordinate, shrunk where few documents have the word
    shares: Floats  # word: the share of the documents that have it
    axes: Floats  # coordinate × the leading principal axes of the documents

    @classmethod
    def of(cls, shared: Sparse, points: Floats) -> "Profiles":
        documents = np.bincount(shared.indices, minlength=shared.shape[1])
        words = np.flatnonzero(documents)
        used = documents[words].astype(np.float32)
        directions = unit(shared[:, words].T @ points) * (used / (used + 1))[:, None]
        return cls(words, directions, used / len(points), principal_axes(points)[1][:, :_TESTED])

    def joined(self, other: "Profiles", turn: Floats) -> "Profiles":
        """With another language's, once those are turned."""
        words = np.union1d(self.words, other.words)
        directions, shares = np.zeros((len(words), len(turn)), np.float32), np.zeros(len(words), np.float32)
        for some, turned in ((self, self.directions), (other, other.directions @ turn)):
            directions[at := np.searchsorted(words, some.words)] += turned
            shares[at] = np.maximum(shares[at], some.shares)
        return Profiles(words, directions, shares, self.axes)


def _paired(first: Profiles, second: Profiles) -> tuple[Floats, Floats, Ints]:
    """The weighted, centred directions of the words that both use, and those words."""
    words, here, there = np.intersect1d(first.words, second.words, assume_unique=True, return_indices=True)
    weights = word_trust(first.shares[here], second.shares[there])
    left, right, means = first.directions[here], second.directions[there], weights / (weights.sum() + 1e-9)
    return (left - means @ left) * np.sqrt(weights)[:, None], (right - means @ right) * np.sqrt(weights)[:, None], words


def _significance(rng: np.random.Generator, first: Profiles, second: Profiles, word_views: Ints) -> float:
    """By how many standard deviations the profiles covary more than with random signs, in the best view."""
    *sides, words = _paired(first, second)
    found = [0.0]
    for view in np.flatnonzero(np.bincount(word_views[words]) >= _LEAST_WORDS):
        rows = word_views[words] == view
        left, right = sides[0][rows] @ first.axes, sides[1][rows] @ second.axes
        signs = rng.choice(np.array([-1, 1], np.float32), (20, len(left), 1))
        shuffled = np.array([np.linalg.norm((left * sign).T @ right) for sign in signs])
        found.append((np.linalg.norm(left.T @ right) - shuffled.mean()) / max(shuffled.std(), 1e-6))
    return max(found)


def tie_strengths(profiles: dict[int, Profiles], n_languages: int) -> Floats:
    """For each language, the log of how far its profiles' covariance exceeds chance, with its best large partner."""
    strengths = np.zeros(n_languages)
    for language, other in product(profiles, list(profiles)[:_PARTNERS]):
        left, right, words = _paired(profiles[language], profiles[other])
        if language != other and len(words) >= 2 * _LEAST_WORDS:
            left, right = left @ profiles[language].axes, right @ profiles[other].axes
            ratio = ((left.T @ right) ** 2).sum() / ((left**2).sum(1) @ (right**2).sum(1) + 1e-12)
            strengths[language] = max(strengths[language], np.log(max(ratio, 1)))
    return strengths


def _turn(first: Profiles, second: Profiles) -> Floats:
    left, right, _ = _paired(first, second)
    return rotation(left.T @ right)


def find_families(rng: np.random.Generator, profiles: dict[int, Profiles], word_views: Ints) -> list[list[int]]:
    """Each family's languages in the order in which they joined it. The first language given begins the first."""
    left, families = list(profiles), []
    while left:
        family = [left.pop(0)]
        pooled, size = profiles[family[0]], 0
        while size < (size := len(family)):
            for language in list(left):
                if _significance(rng, profiles[language], pooled, word_views) > TUNING.significant:
                    pooled = pooled.joined(profiles[language], _turn(profiles[language], pooled))
                    family.append(language)
                    left.remove(language)
        families.append(family)
    return families


def rotations(profiles: dict[int, Profiles], families: list[list[int]]) -> dict[int, Floats]:
    """For each language but a family's first, its rotation onto those before it."""
    turns = {}
    for first, *others in families:
        pooled = profiles[first]
        for language in others:
            turns[language] = _turn(profiles[language], pooled)
            pooled = pooled.joined(profiles[language], turns[language])
    return turns
