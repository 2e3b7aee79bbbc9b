"""The training records as arrays. Each host has the words of its own records, and every record's keywords."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import numpy as np

from crosstopic.inference.keywords.bags import BY_PART, MATRICES, Bags
from crosstopic.inference.sharding import all_rows, all_sparse_rows, all_values, rows_before
from crosstopic.models.jmvae_rnn import Architecture
from crosstopic.models.views import Floats, Ints, Sparse, Views


def _all_bags(own: Bags) -> Bags:
    """Every host's bags, in order of host."""
    arrays: dict[str, Any] = {name: all_sparse_rows(getattr(own, name)) for name in MATRICES}
    arrays |= {name: all_rows(getattr(own, name)) for name in BY_PART}
    records = all_rows(own.records + rows_before(own.n_records))
    return Bags(**arrays, records=records, n_records=sum(all_values(own.n_records)))


@dataclass(frozen=True)
class TrainingSet:
    """The training records, and the network that is to learn from them.

    Attributes:
        bags, views: of this host's records, which follow those of earlier hosts.
        keywords: all records × keywords. Those that have records come first.
        labels: keywords × words.
        embedded: the words that have a row in the network's table.
    """

    bags: Bags
    views: Views
    keywords: Sparse
    labels: Sparse
    embedded: Ints
    architecture: Architecture

    @cached_property
    def first(self) -> int:
        """The number of this host's first record."""
        return rows_before(self.bags.n_records)

    @cached_property
    def indexed(self) -> Ints:
        """The records that have keywords."""
        return np.flatnonzero(np.diff(self.keywords.indptr))

    @cached_property
    def batch_size(self) -> int:
        shown = min(self.keywords.shape[0], 2 * len(self.indexed))
        return next((size for size in (512, 256, 128, 64) if shown >= 48 * size), 32)

    def counts(self, records: Ints) -> Floats:
        """How many of these records have each keyword that has a row in the table."""
        n_keywords = self.architecture.n_rows - len(self.embedded)
        return np.bincount(self.keywords[records].indices, minlength=n_keywords).astype(np.float32)

    def own(self, records: Ints) -> Ints:
        """Where in `bags` those of the records are that this host has."""
        return np.asarray(records[(records >= self.first) & (records < self.first + self.bags.n_records)] - self.first)

    def rows(self, records: Ints) -> tuple[Bags, Views]:
        """The words of some records, from whichever hosts have them."""
        if jax.process_count() == 1:
            return self.bags.rows(records), self.views.rows(records)
        distinct, order = np.unique(records, return_inverse=True)
        counts = all_sparse_rows(self.views.counts[own := self.own(distinct)], np.int32)
        return _all_bags(self.bags.rows(own)).rows(order), Views(counts[order], self.views.sizes)
