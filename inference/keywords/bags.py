"""Records as bags of words: the one form in which the network and the evidence see them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from crosstopic.inference.sparse import compact, group_matrix, indicator, spans
from crosstopic.models.views import Floats, Ints, Sparse

FIELDS = ("title", "abstract", "authors")
TITLE, ABSTRACT, NAMES = range(3)
IN_TITLE, IN_TEXT, IN_NAMES = (1, 0, 0), (1, 1, 0), (0, 0, 1)  # weights of the fields, for `Bags.merged`
LABEL_MATRICES = ("found", "borrowed", "earliness")
MATRICES, BY_PART = ("words", *LABEL_MATRICES, "grams"), ("fields", "languages", "sources")


@dataclass(frozen=True)
class Bags:
    """The parts of some records, in order of record. A part is what one record has of one source.

    Attributes:
        words: parts × words, TF-IDF in rows of length 1. Words are stems, authors and the labels found.
        found: parts × keywords, how often a label in the part's own language occurs as a phrase.
        borrowed: the same for labels in other languages.
        earliness: parts × keywords, the sum of 1 / (1 + its place in the text) over such phrases.
        grams: parts × hashed character n-grams.
        languages: an index into the model's languages, or -1 for any other and for authors.
        vectors: parts × dimensions, from a pretrained encoder, if the model has one.
        given: records × keywords, those that a cataloguer has accepted, if any has.
    """

    words: Sparse
    found: Sparse
    borrowed: Sparse
    earliness: Sparse
    grams: Sparse
    records: Ints
    fields: Ints
    languages: Ints
    sources: Ints
    n_records: int
    vectors: Floats | None = None
    given: Sparse | None = None

    @classmethod
    def joined(cls, some: Sequence["Bags"]) -> "Bags":
        """One after another, without vectors or given keywords."""
        firsts = np.cumsum([0, *(one.n_records for one in some)])
        arrays = {name: sparse.vstack([getattr(one, name) for one in some], format="csr") for name in MATRICES}
        arrays |= {name: np.concatenate([getattr(one, name) for one in some]) for name in BY_PART}
        records = np.concatenate([one.records + first for one, first in zip(some, firsts, strict=False)])
        return cls(**arrays, records=records, n_records=int(firsts[-1]))

    @cached_property
    def starts(self) -> Ints:
        return np.searchsorted(self.records, np.arange(self.n_records + 1))

    @cached_property
    def labelled(self) -> Sparse:
        """Parts × keywords: how often any of the labels occurs."""
        return self.found + self.borrowed

    @cached_property
    def _gatherings(self) -> dict[Any, Sparse]:
        return {}

    def parts(self, kept: Ints) -> "Bags":
        """The same records with only some parts."""
        arrays = (*MATRICES, "records", *BY_PART)
        vectors = None if self.vectors is None else self.vectors[kept]
        return replace(self, vectors=vectors, **{name: getattr(self, name)[kept] for name in arrays})

    def rows(self, records: Ints) -> "Bags":
        """Some of the records, numbered from 0."""
        if len(records) == self.n_records and np.array_equal(records, np.arange(self.n_records)):
            return self
        kept, owners = spans(self.starts, records)
        return replace(self.parts(kept), records=owners, n_records=len(records), given=self.given_to(records))

    def given_to(self, records: Ints) -> Sparse | None:
        return None if self.given is None else self.given[records]

    def spoken(self, n_languages: int) -> Sparse:
        """Records × languages: 1 where the record has a part in that one of the model's languages."""
        return indicator(self.merged(compact(group_matrix(self.languages, n_languages).T)))

    def merged(self, matrix: Sparse, field_weights: Any = (1, 1, 1)) -> Sparse:
        """Records × columns from parts × columns."""
        if (weights := tuple(field_weights)) not in self._gatherings:
            self._gatherings[weights] = group_matrix(self.records, self.n_records, np.asarray(weights)[self.fields])
        merged = self._gatherings[weights] @ matrix
        merged.sort_indices()
        return merged


def random_parts(records: Ints, languages: Ints, drop: float, rng: np.random.Generator) -> Ints:
    """A random subset of parts, with at least one for each record. Half of the records keep only one language."""
    if not len(records):
        return records
    priority = rng.random(len(records)) + (languages >= 0)
    order = np.lexsort((priority, records))
    last = np.r_[records[1:] != records[:-1], True]
    sure = order[last][np.cumsum(last) - last]  # the part that each part's record keeps for sure
    other_language = (languages >= 0) & (languages != languages[sure]) & (rng.random(len(records)) < 0.5)[sure]
    dropped = other_language | (rng.random(len(records)) < drop)
    return np.flatnonzero(~dropped | (sure == np.arange(len(records))))
