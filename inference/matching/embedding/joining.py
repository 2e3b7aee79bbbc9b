"""Bring families of languages that share too few words into one space, by their clusters' structure."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from crosstopic.inference.linalg import group_means, one_hot, rotation
from crosstopic.inference.matching.collection import TRUSTED, Collection
from crosstopic.inference.matching.embedding.association import Association, compare_associations
from crosstopic.inference.matching.embedding.partitions import Graph, Partition
from crosstopic.inference.matching.embedding.structure import Structure, match_structures, structure_of
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.models.views import Bools, Floats, Ints

MOST_MATCHED = 32  # clusters. Structure cannot tell more apart


class Joined(NamedTuple):
    """How to turn each family onto the first, and how sure that is."""

    maps: Floats  # family × dimension × dimension
    directions: Floats  # cluster × dimension: the first family's clusters, which the others' were matched with
    support: Floats  # family × cluster: the share of the votes for that match


class _Side(NamedTuple):
    """One partition of a family."""

    shape: Structure
    association: Association
    overlap: Floats  # the best partition's cluster × this one's cluster, in rows that sum to 1


def _sides(documents: Collection, points: Floats, partitions: list[Partition], size: int) -> list[_Side]:
    best, shared = one_hot(partitions[0].clusters, size), documents.shared_counts
    counts = documents.views.counts[:, : documents.first_shared]
    return [
        _Side(
            structure_of(counts, points, members := one_hot(partition.clusters, size)),
            Association.of(shared, partition.clusters, size),
            (best.T @ members + 1e-3 * np.eye(size)) / (best.sum(0)[:, None] + 1e-3),
        )
        for partition in partitions
    ]


def _votes(rng: np.random.Generator, first: list[_Side], second: list[_Side], trusted: Bools) -> Floats:
    """Cluster × cluster of the best partitions: how often the partitions put the two together."""
    size = len(first[0].overlap)
    votes = np.zeros((size, size))
    for a, b in zip(first, second, strict=True):
        evidence = compare_associations(a.association, b.association, trusted)
        # Many words that are together not significant are noise, and must not outvote the shapes by their number.
        hints = TUNING.hint_weight * size * evidence.product / np.sqrt(1 + size**2 * evidence.variance.mean() / 4)
        votes += a.overlap @ b.overlap[:, match_structures(rng, a.shape, b.shape, hints)].T
    return votes / len(first)


def _onto(own: Floats, reference: Floats) -> Floats:
    """The map that takes these clusters' means to their partners', and only rotates what the clusters do not span."""
    turn = rotation(own.T @ reference)
    return np.asarray(turn + np.linalg.solve(own.T @ own + 0.01 * np.eye(len(turn)), own.T @ (reference - own @ turn)))


def join(rng: np.random.Generator, seen: Collection, points: Floats, families: Ints, n_clusters: int | None) -> Joined:
    """Cluster each family alone, and match the clusters. `families` has each of the `seen` documents' family."""
    rows = [np.flatnonzero(families == family) for family in range(families.max() + 1)]
    graphs = [Graph(rng, points[some], seen.languages[some]) for some in rows]
    least = max(seen.known.labels.max() + 1, 2)
    counts = [min(n_clusters, MOST_MATCHED)] if n_clusters else graphs[0].broad_counts(least)
    tried = [graph.replicates(counts) for graph in graphs]
    fits = np.array([[partitions[0].penalised_fit for partitions in each] for each in tried])
    best = int(np.argmax(list(map(len, rows)) @ fits))
    size, trusted = counts[best], seen.columns(TRUSTED)[seen.first_shared :]
    sides = [_sides(seen.rows(some), points[some], each[best], size) for some, each in zip(rows, tried, strict=True)]
    means = [group_means(points[some], each[best][0].clusters, size) for some, each in zip(rows, tried, strict=True)]

    orders, support = [np.arange(size)], np.zeros((len(rows), size))
    for new in range(1, len(rows)):
        votes = np.array([_votes(rng, sides[old], sides[new], trusted)[order] for old, order in enumerate(orders[:3])])
        orders.append(linear_sum_assignment(votes.mean(0), maximize=True)[1])
        chosen = votes[:, np.arange(size), orders[new]]
        support[new] = chosen.mean(0)
        support[: len(chosen)] = np.maximum(support[: len(chosen)], chosen)
    maps = [_onto(own[order], means[0]) for own, order in zip(means[1:], orders[1:], strict=True)]
    return Joined(np.array([np.eye(points.shape[1]), *maps], np.float32), means[0], support)
