"""The documents to fit, and how they become the rows that the model clusters."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.matching.weighting import thinned
from crosstopic.inference.sharding import all_rows, all_sparse_rows
from crosstopic.inference.sparse import group_matrix
from crosstopic.models.views import Bools, Ints, Views


@dataclass(frozen=True)
class Corpus:
    """The documents to fit.

    Attributes:
        names: of the views.
        text: whether words may be damped. Counts of items and the paper's words are taken as they are.
        originals: for each document the first with its words, which stands for it.
        usable: those with a word, a label or a vector, or a link to such a one.
        solid: those that are not boilerplate almost throughout.
        sample: some of those, which every host has.
        mine: those that this host read.
    """

    collection: Collection
    names: list[str]
    text: bool
    originals: Ints
    usable: Bools
    solid: Bools
    sample: Ints
    mine: Bools

    @cached_property
    def counted(self) -> Bools:
        return np.asarray(self.usable & (self.originals == np.arange(len(self.usable))))

    @property
    def modelled(self) -> list[str]:
        """The names of the views that the topic model has."""
        return [self.names[view] for view in self.collection.modelled]

    @cached_property
    def seen(self) -> Collection:
        return self.collection.rows(self.sample)

    @cached_property
    def languages(self) -> Ints:
        """Each document's, as the host that read it found."""
        return all_rows(self.collection.languages[self.mine])

    @cached_property
    def rows(self) -> Ints:
        """Each document's row in the model, or −1. Copies and linked documents share one."""
        rows = np.full(len(self.usable), -1)
        rows[self.counted] = np.unique(self.collection.known.links[self.counted], return_inverse=True)[1]
        return np.asarray(rows[self.originals])

    @cached_property
    def row_languages(self) -> Ints:
        return self.of_row(self.languages)

    @cached_property
    def row_labels(self) -> Ints:
        return self.of_row(self.collection.known.labels)

    def thinned(self, views: Views) -> Views:
        """A few tokens of these views for each row, from all hosts, over the words that are left."""
        few = Views(all_sparse_rows(thinned(views, TUNING.thinned).counts[self.mine], np.int32), views.sizes)
        few = thinned(Views(self.by_row(few.counts), views.sizes), TUNING.thinned)
        return few.words(np.unique(few.counts.indices))

    def by_row[T](self, values: T) -> T:
        """The sums of the documents' values, in which copies count once."""
        summed: T = group_matrix(np.where(self.counted, self.rows, -1), self.rows.max() + 1) @ values
        return summed

    def of_row(self, values: Ints) -> Ints:
        """The largest value among each row's documents."""
        largest = np.full(self.rows.max() + 1, -1)
        np.maximum.at(largest, self.rows[self.counted], values[self.counted])
        return largest

    def by_document(self, clusters: Ints) -> Ints:
        """From clusters whose last axis is the row."""
        return np.where(self.rows < 0, -1, clusters[..., self.rows])
