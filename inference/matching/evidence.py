"""What a fit knows of its documents, which is enough to describe and judge any other clustering of them."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from crosstopic.inference.matching.collection import Collection
from crosstopic.models.views import Floats, Ints

if TYPE_CHECKING:  # these need JAX, and a fitted model does not
    from crosstopic.inference.matching.corpus import Corpus
    from crosstopic.inference.matching.embedding.joint import Embedding

MOST_ENTRIES = 12_000_000  # of the sample's counts that are kept after the fit


class Evidence(NamedTuple):
    """Every document's place, and a sample's words."""

    seen: Collection  # the sample's views
    sample: Ints  # its documents
    points: Floats  # document × dimension, with one column of zeros where the method has no space
    support: Floats  # document of the sample: the share of votes for its match, if structure made it
    ties: Floats  # language: how strongly shared words tie it to another
    labels: Ints  # document: the user's label, or −1

    @classmethod
    def of(cls, corpus: "Corpus", embedding: "Embedding | None") -> "Evidence":
        n, sample = len(labels := corpus.collection.known.labels), corpus.sample
        nothing = np.zeros((n, 1), np.float32), np.zeros(len(sample)), np.zeros(corpus.collection.n_languages)
        space = (embedding.points, embedding.support, embedding.ties) if embedding else nothing
        return cls._make([corpus.seen, sample, *space, labels])

    def kept(self) -> "Evidence":
        """Of a bounded size but for the points, which get the precision that they are saved with."""
        n_rows, n_entries = len(self.sample), self.seen.views.counts.nnz
        rows = np.sort(np.random.default_rng(0).permutation(n_rows)[: n_rows * MOST_ENTRIES // max(n_entries, 1)])
        seen = self.seen._replace(vectors=self.seen.vectors[:, :0]).rows(rows)
        points = self.points.astype(np.float16).astype(np.float32)
        return self._replace(seen=seen, sample=self.sample[rows], points=points, support=self.support[rows])
