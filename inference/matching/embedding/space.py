"""The learned space: a linear map from any document to a point on the unit sphere. Using it needs no JAX."""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.weighting import weigh
from crosstopic.inference.parallel import in_chunks
from crosstopic.models.views import Floats, Ints


def centred(points: Floats, means: Floats, languages: Ints) -> Floats:
    """Directions from each language's mean direction. Zeros stay."""
    return unit(unit(points) - means[languages] * points.any(1, keepdims=True))


def mapped(points: Floats, maps: Floats, languages: Ints) -> Floats:
    """Each point by its language's matrix, and then scaled to length 1."""
    result = np.zeros((len(points), maps.shape[2]), np.float32)
    for language in np.unique(languages):
        result[languages == language] = unit(points[languages == language] @ maps[language])
    return result


class Pretrained(NamedTuple):
    """How an encoder's vectors join the coordinates that words give."""

    means: Floats  # language × the encoder's dimension
    axes: Floats  # the encoder's dimension × component
    regression: Floats  # coordinate × component: what the words predict of the vector
    trust: Floats  # language: how far the vector is used in place of that prediction

    def components(self, vectors: Floats, languages: Ints) -> Floats:
        return unit(centred(vectors, self.means, languages) @ self.axes)

    def joined(self, coordinates: Floats, vectors: Floats, languages: Ints) -> Floats:
        """The coordinates, and beside them the vectors' components. A document needs no vector."""
        components = coordinates @ self.regression
        if vectors.size:
            trust = (self.trust[languages] * vectors.any(1))[:, None]
            components += trust * (self.components(vectors, languages) - components)
        return np.hstack([coordinates, components])


class Space(NamedTuple):
    """Arrays by language have a last row for any language that the corpus lacked."""

    weights: Floats  # word
    vectors: Floats  # word × coordinate
    means: Floats  # language × coordinate
    maps: Floats  # language × (coordinate, and then any of the encoder's components) × dimension
    pretrained: Pretrained | None = None

    def coordinates(self, collection: Collection) -> Floats:
        """Document × coordinate: the sum of its words' vectors, centred in its language."""

        def of_chunk(rows: Ints) -> Floats:
            sums = weigh(collection.views.counts[rows], self.weights) @ self.vectors
            return centred(sums, self.means, collection.languages[rows])

        return np.vstack(in_chunks(of_chunk, len(collection.languages)))

    def points(self, collection: Collection, coordinates: Floats | None = None) -> Floats:
        """Document × dimension, with zeros for a document that has nothing to be placed by."""
        coordinates = self.coordinates(collection) if coordinates is None else coordinates
        if self.pretrained:
            coordinates = self.pretrained.joined(coordinates, collection.vectors, collection.languages)
        return mapped(coordinates, self.maps, collection.languages)

    def turned(self, maps: Floats) -> "Space":
        """The space followed by one more matrix, or by one for each language."""
        return self._replace(maps=np.asarray(self.maps @ maps, np.float32))
