"""The aligned start. The Gibbs kernel keeps a right answer but does not find one, so this decides the result."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crosstopic.inference.chunks import on_all_cores
from crosstopic.inference.matching.alignment import families, ties
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.confidence import Matches, Resampled, assess
from crosstopic.inference.matching.counting import Family, Merit, merit, search
from crosstopic.inference.matching.joining import join
from crosstopic.inference.matching.kmeans import consensus
from crosstopic.inference.matching.refinement import Known, linear_scorer, refine, regress, soften
from crosstopic.inference.matching.scorer import BARRED, Scorer, shared_coefficients
from crosstopic.inference.matching.spaces import Space, word_weights
from crosstopic.models.views import Bools, Floats, Ints

SAMPLE = 3000  # documents of each language that the start sees, since it holds all their inner products
IMPLAUSIBLE = 0.35  # a match this unlikely to be right is undone
FEW = 10  # a language with fewer documents, beside a much larger one, is placed by its shared words


class Start(NamedTuple):
    """Clusters for every document, and how they were come by."""

    scores: Floats  # document × cluster
    scorer: Scorer
    sample: Ints  # the documents that it saw
    resampled: Resampled  # for those
    merits: list[Merit]  # of the counts that were tried, best first


def draw_samples(rng: np.random.Generator, languages: Ints, known: Known, size: int) -> list[Ints]:
    """Up to `size` documents of each language from 0 on. Up to half are those with labels or links."""
    labels, links = known
    order = rng.permutation(len(labels))
    told = np.flatnonzero((labels >= 0) | (np.bincount(links)[links] > 1))
    first = told[np.argsort(order[links[told]], kind="stable")][: size // 2]
    order[first] -= len(order)
    pools = (np.flatnonzero(languages == language) for language in range(languages.max() + 1))
    return [np.sort(pool[np.argsort(order[pool])[:size]]) for pool in pools]


def _samples(rng: np.random.Generator, collection: Collection, eligible: Bools, n_clusters: int) -> dict[int, Ints]:
    """The documents that each language is clustered by, if it has enough."""
    size = max(min(SAMPLE, 10 * SAMPLE // collection.n_languages), 600, min(10 * n_clusters, 3 * SAMPLE))
    samples = draw_samples(rng, np.where(eligible, collection.languages, -1), collection.known, size)
    least = max(min(FEW, max(map(len, samples)) / 5), 1)
    return {language: rows for language, rows in enumerate(samples) if len(rows) >= least}


def _undo_forced(matches: Matches, held: int, may_grow: bool) -> tuple[Ints, Bools]:
    """The old number of each new cluster, and language × new cluster: whether it may have documents there.

    A part that is not plausibly its cluster's is a few strays, which go elsewhere, or else a group of its own.
    The first `held` clusters are the user's.
    """
    sizes = matches.sizes.copy()
    sources, allowed = list(range(sizes.shape[1])), list(np.ones_like(sizes, bool).T)
    usual = (matches.correlation.sum(1, keepdims=True) - matches.correlation) / max(sizes.shape[1] - 1, 1)
    # Small beside its partners, more weakly tied to them than other parts are, and not surely theirs.
    thin = (matches.gap < -0.5) & (matches.correlation < 0.65 * usual) & (matches.plausibility < 0.9)
    doubted = ((matches.plausibility < IMPLAUSIBLE) | thin) & matches.tied & (sizes.mean(1, keepdims=True) >= 5)
    for flat in np.argsort(matches.gap, axis=None):
        language, cluster = map(int, np.unravel_index(flat, sizes.shape))
        alone = sizes[language, cluster] == sizes[:, cluster].sum()
        strays = matches.gap[language, cluster] < -0.5
        if doubted[language, cluster] and not alone and (strays or may_grow) and cluster >= held:
            allowed[cluster][language], sizes[language, cluster] = False, 0
            if not strays:
                sources.append(cluster)
                allowed.append(np.arange(len(sizes)) == language)
    return np.array(sources), np.array(allowed).T


def find_start(
    rng: np.random.Generator,
    collection: Collection,
    n_clusters: int | None = None,
    eligible: Bools | None = None,
    report: Callable[[int], None] = lambda count: None,
) -> Start:
    """Cluster and match the documents.

    Args:
        n_clusters: None chooses the count, and lets a group that only one language has be a cluster of its own.
        eligible: the documents that may shape the clusters. At least one must have a word in its own view.
        report: is called with each count that is tried.
    """
    eligible = collection.filled(("embedding",)) & (True if eligible is None else eligible)
    samples = _samples(rng, collection, eligible, n_clusters or 0)
    weights = [np.zeros(0, np.float32)] * collection.n_languages

    def space_of(language: int, rows: Ints) -> Space:
        part = collection.rows(rows)
        weights[language] = word_weights(counts := part.views.view(language))
        return Space(rows, counts, part.features(language, weights[language]), part.shared())

    spaces = dict(zip(samples, on_all_cores(space_of, samples, samples.values()), strict=True))
    strengths, listed = ties(rng, list(spaces.values())), list(spaces.values())
    kin = sorted(families(strengths), key=lambda some: -sum(len(listed[m].rows) for m in some))
    groups = [Family(rng, [listed[m] for m in some], strengths[np.ix_(some, some)], collection.known) for some in kin]
    sample, n_labels = np.concatenate([group.rows for group in groups]), int(collection.known.labels.max()) + 1

    def measure(count: int) -> Merit:
        report(count)
        return merit(groups, count)

    least = max(min(2, len(sample)), n_labels)
    merits = [] if n_clusters else search(measure, least, max(least, min(len(sample) // 5, len(groups[0].rows) // 3)))
    count = n_clusters or merits[0].n_clusters
    votes = [consensus(group.partitions(count), count) for group in groups]
    refined = [refine(g.spaces, g.points(count), some, g.known, 12) for g, some in zip(groups, votes, strict=True)]
    steadiness = np.vstack(votes)[np.arange(len(sample)), np.vstack(refined).argmax(1)]
    joined, support = join(rng, groups, refined)
    tied = np.zeros(collection.n_languages, bool)
    tied[[list(spaces)[m] for some in kin if len(some) > 1 for m in some]] = True
    supports = np.concatenate([row[some.argmax(1)] for row, some in zip(support, joined, strict=True)])
    resampled = Resampled(steadiness, np.where(tied[collection.languages[sample]] & (len(kin) == 1), 1, supports), tied)

    seen, scores = collection.rows(sample), np.vstack(joined)
    sources, allowed = _undo_forced(assess(seen, scores.argmax(1), count, resampled), n_labels, n_clusters is None)
    offsets = np.where(allowed, 0, BARRED).astype(np.float32)
    scores = scores[:, sources] + offsets[seen.languages]
    members, coefficients = soften(scores), [np.zeros((0, len(sources)), np.float32)] * collection.n_languages
    points = groups[0].points(count, least=32)
    axes = [points[:0]] * collection.n_languages
    for language, space in spaces.items():
        coefficients[language] = linear_scorer(space, members[seen.languages == language])
        if space in groups[0].spaces:
            axes[language] = regress(space, points[seen.languages[: len(points)] == language])
    scorer = Scorer(weights, coefficients, axes, offsets, shared_coefficients(seen, members))
    everyone = scorer.scores(collection)
    everyone[sample] = scores
    return Start(everyone, scorer, sample, resampled, merits)
