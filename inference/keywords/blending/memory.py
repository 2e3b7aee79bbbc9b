"""The records that were taken in after training, and their indexes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.inference.keywords.bags import LABEL_MATRICES, Bags
from crosstopic.inference.keywords.blending.evidence import Observer
from crosstopic.inference.keywords.reranking.index import Index, Tallies
from crosstopic.inference.keywords.shortlists import Scores, widened
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import compact, entry_rows, indicator, unit_rows, with_values
from crosstopic.inference.top_n import top, top_product, trimmed
from crosstopic.models.views import Floats, Ints, Sparse

OPINIONS = ("prior", "whole", "passages")
_VOTERS, _WORDS = 16, 80  # for a record, and its words by which they are found
_UNSEEN = 20  # records that are taken to lack every word, so that among a few no word seems common


class Seen(NamedTuple):
    """Some records as the trained model saw them.

    Attributes:
        bags: whose `words` are counts, with more columns for the words that the model lacks.
        opinions: its probabilities: its final ones, which are the "prior", and those of the "whole" and the "passages".
    """

    bags: Bags
    lengths: Ints
    opinions: Scores

    def rows(self, records: Ints) -> "Seen":
        opinions = {name: matrix[records] for name, matrix in self.opinions.items()}
        return Seen(self.bags.rows(records), self.lengths[records], opinions)

    def widened(self, n_keywords: int) -> "Seen":
        found = {name: widened(getattr(self.bags, name), n_keywords) for name in LABEL_MATRICES}
        opinions = {name: widened(matrix, n_keywords) for name, matrix in self.opinions.items()}
        return Seen(replace(self.bags, **found), self.lengths, opinions)

    @classmethod
    def joined(cls, some: Sequence["Seen"]) -> "Seen":
        opinions = {name: sparse.vstack([one.opinions[name] for one in some], format="csr") for name in OPINIONS}
        return cls(Bags.joined([one.bags for one in some]), np.concatenate([one.lengths for one in some]), opinions)


class Background(NamedTuple):
    """The training records: each word's inverse document frequency and share of all words, and the median length."""

    weights: Floats
    shares: Floats
    length: float


@dataclass(frozen=True)
class Memory:
    """The indexes of some learned records, which have these records × keywords `keywords`."""

    seen: Seen
    keywords: Sparse
    background: Background
    observer: Observer

    @cached_property
    def frequencies(self) -> Floats:
        words = self.seen.bags.merged(self.seen.bags.words)
        return np.bincount(words.indices, minlength=words.shape[1]).astype(np.float32)

    @cached_property
    def counts(self) -> Floats:
        """Each keyword's learned records."""
        return np.asarray(self.keywords.sum(axis=0))

    @cached_property
    def novelty(self) -> Floats:
        """The share of each keyword's records that were learned, and not trained on."""
        return np.asarray(self.counts / (self.counts + self.observer.tallies.records + 1e-6))

    @cached_property
    def _weights(self) -> Floats:
        """Between a word's rarity here and in training: it may be common in only one of them."""
        here = np.log((len(self.seen.lengths) + _UNSEEN) / (self.frequencies + 1))
        return np.asarray(np.sqrt(self.background.weights * here), np.float32)

    def _weighed(self, counts: Sparse) -> Sparse:
        return unit_rows(with_values(counts, np.log1p(counts.data) * self._weights[counts.indices]))

    def _texts(self, bags: Bags) -> Sparse:
        """Records × words. All fields are weighed together, or a title such as "Hello" would be half of its record."""
        return unit_rows(top(self._weighed(bags.merged(bags.words)), _WORDS))

    @cached_property
    def _own_texts(self) -> tuple[Sparse, Sparse]:
        """By record, and by word."""
        return (texts := self._texts(self.seen.bags)), trimmed(compact(texts.T), TUNING.postings)

    @cached_property
    def _index(self) -> Index:
        bags = replace(self.seen.bags, words=self._weighed(self.seen.bags.words))
        return Index.build(bags, np.arange(bags.n_records), self.keywords, int(bags.languages.max(initial=0)) + 1)

    @cached_property
    def histories(self) -> dict[str, Floats]:
        """Each keyword's records here and its label's worth, against what the trained model expected of them."""
        tallies = Tallies(*self._index.tallies.T)
        prior = self.seen.opinions["prior"]
        expected = prior.sum(axis=0) * (self.keywords.multiply(indicator(prior)).sum() + 1) / (prior.sum() + 1)
        in_title, in_text = tallies.precisions()
        return {
            "learned.records": np.log1p(tallies.records),
            "learned.unused": np.float32(tallies.records == 0),
            "learned.surprise": np.log((tallies.records + 1) / (expected + 1), dtype=np.float32),
            "learned.precision": np.log(in_text),
            "learned.title_precision": np.log(in_title),
            "learned.novelty": self.novelty,
            "trained.records": np.log1p(self.observer.tallies.records),
        }

    def rows(self, records: Ints) -> "Memory":
        return replace(self, seen=self.seen.rows(records), keywords=self.keywords[records])

    def recall(self, bags: Bags) -> Scores:
        """What the index says of records whose words are counts."""
        return self._index.recall(replace(bags, words=self._weighed(bags.words)))[0]

    def voters(self, bags: Bags) -> Sparse:
        """Records × learned records: the cosines of the nearest."""
        (texts, postings), own = self._own_texts, self._texts(bags)
        near = top_product(own, postings, _VOTERS)
        return with_values(near, np.minimum(own[entry_rows(near)].multiply(texts[near.indices]).sum(axis=1), 1))
