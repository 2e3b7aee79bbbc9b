"""Match clusters by their structure alone: which lie near which, how large they are, and how their documents run."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.matching.weighting import weigh, word_weights
from crosstopic.models.views import Floats, Ints, Sparse

_STARTS = 24


class Structure(NamedTuple):
    """What can be said of a language's clusters without knowing a word of it."""

    nearness: Floats  # measure × cluster × cluster, standardised, with zeros on the diagonal
    traits: Floats  # trait × cluster, standardised
    log_shares: Floats  # cluster


def _standard(values: Floats, weights: Floats) -> Floats:
    centred = (values - np.sum(values * weights) / max(float(weights.sum()), 1)) * weights
    scaled: Floats = centred / (np.sqrt(np.sum(centred**2) / max(float(weights.sum()), 1)) + 1e-6)
    return scaled


def _scatter(points: Floats) -> Floats:
    centred = points - points.sum(0) / max(len(points), 1)
    return np.asarray(centred.T @ centred)


def structure_of(counts: Sparse, points: Floats, members: Floats) -> Structure:
    """The shape of a partition, given as document × cluster, of documents with these words and points."""
    sizes = members.sum(0)
    used, average = (sizes > 0).astype(np.float32), members / np.maximum(sizes, 1)
    sums = weigh(counts, word_weights(counts)).T @ members
    products = (sums.T @ sums - np.diag(sizes)) / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    cohesion = np.sqrt(np.maximum(np.diag(products), 1e-4))
    roots = unit(np.sqrt(members.T @ (counts > 0).astype(np.float32)))
    centres = unit(members.T @ points)
    confusion = average.T @ softmax(TUNING.confusion * points @ centres.T, axis=1)
    spreads = unit(np.array([_scatter(points[inside > 0]).ravel() for inside in members.T]))
    nearness = [products / np.outer(cohesion, cohesion), roots @ roots.T, np.log(confusion + confusion.T + 1e-3)]
    nearness += [centres @ centres.T, spreads @ spreads.T]

    present, variety = (counts > 0).astype(np.float32), np.diff(counts.indptr)
    repetition = np.log1p(counts.sum(1)) - np.log1p(variety)
    commonness = present @ np.log1p(present.sum(0)) / np.maximum(variety, 1)
    apartness = np.log(np.abs(np.diag(products) - 2 * products.mean(0) + products.mean()) + 1e-6)
    richness = np.log1p((roots > 0).sum(1)) - np.log1p(variety @ members)
    traits = [repetition @ average, commonness @ average, apartness, richness]
    pairs, log_shares = np.outer(used, used) - np.diag(used), np.log((sizes + 1) / (sizes + 1).sum())
    measures = np.array([_standard(measure, pairs) for measure in nearness])
    return Structure(measures, np.array([_standard(trait, used) for trait in traits]), log_shares)


def _gains(first: Floats, second: Floats, plans: Floats) -> Floats:
    """Plan × cluster × cluster: the slope of the nearnesses' agreement, at each doubly stochastic plan."""
    gains: Floats = 2 * (first @ plans[:, None] @ second).sum(1)
    return gains


def _climb(first: Floats, second: Floats, single: Floats, partners: Ints) -> tuple[float, Ints]:
    """Swap two partners for as long as that helps, up to twice for each cluster."""
    for swaps_left in reversed(range(2 * len(partners) + 1)):
        moved = second[:, partners][:, :, partners]
        paired = (first * moved).sum(0)
        slope = single[:, partners] + 2 * (first @ moved).sum(0)
        gains = slope + slope.T - np.diag(slope) - np.diag(slope)[:, None] + 4 * paired
        a, b = np.unravel_index(gains.argmax(), gains.shape)
        if not (gains[a, b] > 1e-7 and swaps_left):
            break
        partners[[a, b]] = partners[[b, a]]
    return float(paired.sum() + np.trace(single[:, partners])), partners


def match_structures(rng: np.random.Generator, first: Structure, second: Structure, hints: Floats) -> Ints:
    """For each cluster of the first shape, its partner in the second: a quadratic assignment.

    `hints` is cluster × cluster evidence from elsewhere. Graduated assignment from several starts, then swaps.
    """
    size = len(first.log_shares)
    gaps = np.subtract.outer(first.log_shares, second.log_shares) ** 2
    alike = TUNING.trait_weight * first.traits.T @ second.traits - TUNING.size_weight * np.minimum(gaps, 2)
    single = (alike + hints) / size
    left, right = first.nearness.astype(float) / max(size * (size - 1), 1), second.nearness.astype(float)
    plans = softmax(3 * rng.standard_normal((_STARTS, size, size)), axis=2)
    for sharpness in np.geomspace(3, 20, 12) * size:
        plans = softmax(sharpness * (single + _gains(left, right, plans)), axis=2) + 1e-9
        for axis in (1, 2, 1, 2, 1, 2):
            plans /= plans.sum(axis, keepdims=True)
    starts = [linear_sum_assignment(plan, maximize=True)[1] for plan in plans]
    starts = list(np.unique([*starts, *(rng.permutation(size) for _ in range(6))], axis=0))
    return max((_climb(left, right, single, start) for start in starts), key=lambda climbed: climbed[0])[1]
