"""Learn one space for all languages, from nothing but which documents have which words.

A word's vector is the sum of the points of the documents that have it, and a document's point is the sum of its words'
vectors, less its own part in them. Repeating that is a subspace iteration on the documents' inner products, with three
changes. No document votes for itself, so only what it has in common with others places it. Every point is scaled to
length 1, so a few near twins cannot take a dimension. And each language is centred and whitened on its own, so nothing
is gained by telling languages apart. Shared words have one vector for all languages, which ties those together.
"""

from functools import reduce
from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from crosstopic.inference.linalg import principal_axes, unit, whitening
from crosstopic.inference.matching.collection import Collection, draw_samples
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.embedding.alignment import Profiles, find_families, rotations, tie_strengths
from crosstopic.inference.matching.embedding.products import Pieces, times
from crosstopic.inference.matching.embedding.space import Space, centred, mapped
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.matching.weighting import multilingual_weights, weigh
from crosstopic.inference.parallel import in_chunks
from crosstopic.inference.sharding import all_rows, summed
from crosstopic.inference.sparse import group_matrix
from crosstopic.inference.xla import pad, round_up
from crosstopic.models.views import Bools, Floats, Ints, Sparse

FEW = 10  # a language with fewer documents, beside a much larger one, is placed by its shared words
MOST_ENTRIES = 12_000_000  # that the rounds go through. A last one goes through all documents
_CHUNK = 1 << 16


class Subspace(NamedTuple):
    """A space, and the documents that it was learned from."""

    space: Space
    coordinates: Floats  # document × coordinate, each as if the document were new
    families: Ints  # language: its family, numbered from 0
    ties: Floats  # language: how strongly shared words tie it to another


@jax.jit
def _propagate(by_document: Pieces, by_word: Pieces, points: Array, scales: Array) -> Array:
    """X diag(scales) Xᵀ points, without the diagonal of that kernel."""
    own = times(by_document._replace(values=by_document.values**2), scales, len(points))
    sums = times(by_document, scales * times(by_word, points, len(scales)), len(points)) - own * points
    return _without_rounding_noise(sums, own)


def _without_rounding_noise[T: (Array, Floats)](sums: T, own: T) -> T:
    """Zeros for a document that shares no word with any other."""
    return sums * ((sums**2).sum(1, keepdims=True) > 1e-8 * own**2)


def _means(points: Floats, languages: Ints, large: Bools) -> Floats:
    """Each large language's mean direction, and zeros for any other."""
    members = group_matrix(languages, len(large))
    return np.asarray(members @ unit(points) * (large / np.maximum(members.sum(1), 1))[:, None], np.float32)


def _profiles(seen: Collection, features: Sparse, points: Floats, large: Bools) -> dict[int, Profiles]:
    """Those of each large language, largest first."""
    shared, by_size = features[:, seen.first_shared :], np.argsort(-np.bincount(seen.languages), kind="stable")
    rows = {int(language): seen.languages == language for language in by_size if large[language]}
    return {language: Profiles.of(shared[some], points[some]) for language, some in rows.items()}


def _rounds(
    rng: np.random.Generator, seen: Collection, features: Sparse, scales: Floats, large: Bools
) -> tuple[Floats, list[list[int]], Floats]:
    """The points of a sample, first by each language's own words and then by all, the families, and their ties."""
    languages, pieces = seen.languages, (Pieces.of(features), Pieces.of(features.T.tocsr()))

    def whitened(points: Floats) -> Floats:
        points = centred(points, _means(points, languages, large), languages)
        for rows in (languages == language for language in np.flatnonzero(large)):
            points[rows] = points[rows] @ whitening(points[rows], 1, TUNING.shrinkage)
        return points

    def propagated(points: Floats, scales: Floats) -> Floats:
        padded = (pad(some, round_up(len(some), 1024)) for some in (points, scales))
        return np.array(_propagate(*pieces, *padded))[: len(points)]

    points: Floats = rng.standard_normal((len(languages), TUNING.dimensions), np.float32)
    for _ in range(TUNING.rounds_apart):
        points = propagated(whitened(points), scales * seen.columns((), own=True)[:, None])
    apart = _profiles(seen, features, centred(points, _means(points, languages, large), languages), large)
    families = find_families(rng, apart, seen.views.word_views[seen.first_shared :])
    points = whitened(points) * large[languages, None]
    for _ in range(TUNING.rounds_together):
        for language, turn in rotations(_profiles(seen, features, points, large), families).items():
            points[languages == language] @= turn
        points = whitened(propagated(points, scales))
    return points, families, tie_strengths(apart, seen.n_languages)


def spreading(points: Floats) -> Floats:
    """The least whitening under which the points spread over enough dimensions, by their participation ratio.

    Without it, one or two directions of pixel or basket counts would outweigh all the others.
    """
    values, powers = principal_axes(points)[0], np.linspace(0, 0.8, 9)
    spectra = values ** (1 - powers[:, None])
    too_few = spectra.sum(1) ** 2 / (spectra**2).sum(1) < TUNING.least_spread
    return whitening(points, powers[min(too_few.sum(), len(powers) - 1)])


def learn(rng: np.random.Generator, corpus: Corpus) -> Subspace:
    """The space of the corpus's solid documents, in which copies count once."""
    collection, sample, mine, counted = corpus.collection, corpus.sample, corpus.mine, corpus.counted & corpus.solid
    counts, languages = collection.views.counts, collection.languages
    weights = multilingual_weights(seen := corpus.seen)
    if (share := MOST_ENTRIES / max(seen.views.counts.nnz, 1)) < 1:
        size = int(share * len(sample) / seen.n_languages) + FEW
        seen = collection.rows(sample := sample[draw_samples(rng, seen.languages, seen.known, size)])
    sizes = np.bincount(seen.languages, minlength=seen.n_languages + 1)
    large, features = sizes >= max(min(FEW, sizes.max() / 5), 1), weigh(seen.views.counts, weights)
    scales = (((features**2).sum(0) + 1e-3) ** -TUNING.damping)[:, None]
    learned, families, ties = _rounds(rng, seen, features, scales, large)

    own = np.flatnonzero(mine)
    points, vectors = np.zeros((len(languages), TUNING.dimensions), np.float32), scales * (features.T @ learned)
    maps = np.tile(np.eye(TUNING.dimensions, dtype=np.float32), (len(large), 1, 1))
    if len(rest := np.setdiff1d(np.flatnonzero(mine & counted), sample)):
        space = Space(weights, vectors, _means(features @ vectors, seen.languages, large), maps)
        points[rest] = space.coordinates(collection)[rest]
    points[sample] = learned

    def word_sums(at: Ints) -> Floats:
        return np.asarray(weigh(counts[own[at]], weights).T @ points[own[at]].astype(float))

    # In float64, so that it hardly matters how the documents are divided among hosts.
    totals = summed(reduce(np.add, in_chunks(word_sums, len(own), _CHUNK)))
    vectors = np.asarray(scales * totals, np.float32)

    def left_out(at: Ints) -> Floats:
        some = weigh(counts[own[at]], weights)
        part = some**2 @ scales
        return np.asarray(_without_rounding_noise(some @ vectors - part * points[own[at]], part))

    sums = all_rows(np.vstack(in_chunks(left_out, len(own))))
    means = _means(sums[sample], seen.languages, large)
    coordinates = centred(sums, means, corpus.languages)
    for language, turn in rotations(_profiles(seen, features, coordinates[sample], large), families).items():
        maps[language] = turn
    numbers = np.zeros(seen.n_languages, int)
    for number, family in enumerate(families):
        numbers[family] = number
    space = Space(weights, vectors, means, maps).turned(spreading(mapped(coordinates[sample], maps, seen.languages)))
    return Subspace(space, coordinates, numbers, ties)
