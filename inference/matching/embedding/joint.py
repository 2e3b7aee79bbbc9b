"""One space for all languages: learned from the words, joined by any encoder's vectors, and matched by structure."""

from typing import NamedTuple

import numpy as np

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.embedding import joining, pretrained, subspace
from crosstopic.inference.matching.embedding.graph import graph_sample
from crosstopic.inference.matching.embedding.space import Space, mapped
from crosstopic.inference.sharding import all_rows
from crosstopic.models.views import Bools, Floats


class Embedding(NamedTuple):
    """The documents in one space."""

    space: Space
    points: Floats  # document × dimension
    tied: Bools  # language: whether shared words or an encoder put it in one space with another
    support: Floats  # document of the sample: the share of votes for its cluster's match, if structure made it
    ties: Floats  # language: how strongly shared words tie it to another

    def turned(self, matrix: Floats) -> "Embedding":
        return self._replace(space=self.space.turned(matrix), points=unit(self.points @ matrix))


def embed(rng: np.random.Generator, corpus: Corpus, n_clusters: int | None) -> Embedding:
    """`n_clusters` is the count at which languages that share too few words are matched, if the user gave one."""
    collection, sample, seen, mine = corpus.collection, corpus.sample, corpus.seen, corpus.mine
    learned = subspace.learn(rng, corpus)
    if seen.vectors.any():
        learned = pretrained.join(learned, seen, learned.coordinates[sample])
    space, coordinates, families, ties = learned
    points, support = all_rows(space.points(collection, coordinates)[mine]), np.zeros(len(sample), np.float32)
    if families.any():
        some, kin = graph_sample(rng, seen), families[seen.languages]
        joined = joining.join(rng, seen.rows(some), points[sample[some]], kin[some], n_clusters)
        maps = joined.maps[np.r_[families, 0]]
        space, points = space.turned(maps), mapped(points, maps, corpus.languages)
        support = joined.support[kin, (points[sample] @ unit(joined.directions).T).argmax(1)]
    return Embedding(space, points, np.bincount(families)[families] > 1, support, ties)
