"""A trained model: its fitted parts, and how it reads records."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.keywords.bags import Bags
from crosstopic.inference.keywords.blending.correction import Correction
from crosstopic.inference.keywords.blending.evidence import Observer
from crosstopic.inference.keywords.blending.memory import Background, Memory, Seen
from crosstopic.inference.keywords.network.predictor import CHUNK, Predictor
from crosstopic.inference.keywords.reranking.candidates import CandidateGenerator
from crosstopic.inference.keywords.reranking.index import Index, Tallies
from crosstopic.inference.keywords.shortlists import widened
from crosstopic.inference.sparse import compact, starts_of
from crosstopic.inference.xla import pad
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords.analyser import NEW_WORDS, Analyser
from crosstopic.keywords.holdings import REPLACED, Holdings
from crosstopic.keywords.records import Records
from crosstopic.keywords.topic_views import TopicWords
from crosstopic.models.views import Bools, Ints, Sparse
from crosstopic.text.identification import by_words, identifiable, identify
from crosstopic.text.languages import closest
from crosstopic.text.passages import LanguageTexts

_BLOCK = 32 * CHUNK  # records tokenised at once
_BLOCK_LENGTH = 1 << 23  # and their characters, unless one record has more
_LABELS_ONLY = 0.01  # the prior of a language that only the labels have, beside 1 for one of the training records


class Block(NamedTuple):
    """Some of the records, analysed. `start` is the place of the first among all."""

    start: int
    records: Records
    bags: Bags
    passages: list[LanguageTexts]
    lengths: Ints


@dataclass(frozen=True)
class FittedReranker:
    """The default method's second stage. `groups` are the kinds of evidence that it was trained with."""

    index: Index
    parameters: Any
    statistics: Any
    groups: list[str]


@dataclass(frozen=True)
class LearnedRecords:
    """The records that were taken in after the network's training.

    Attributes:
        keywords: records × keywords.
        fresh: those that are no version of a training record.
        correction: from `learned.fit_correction`.
    """

    holdings: Holdings
    seen: Seen
    keywords: Sparse
    fresh: Bools
    correction: Correction | None

    @cached_property
    def languages(self) -> set[str]:
        return {name for names in set(self.holdings.languages) for name in names.split("+")}

    def widened(self, n_keywords: int) -> LearnedRecords:
        return replace(self, seen=self.seen.widened(n_keywords), keywords=widened(self.keywords, n_keywords))


@dataclass(frozen=True)
class RecommenderModel:
    """The fitted parts.

    Attributes:
        reranker: None for the paper's method, and for a vocabulary alone.
        allowed: the keywords that may be suggested.
        listed: the keywords that the vocabulary in force has.
        holdings: the training records. There are none for a vocabulary alone.
        typical_length: the characters of the median training record.
        held_out: scores and examples for the report, from `held_out.assess`.
        width: the number of columns, if the training records were a count matrix.
    """

    analyser: Analyser
    predictor: Predictor
    reranker: FittedReranker | None
    topic_words: TopicWords
    allowed: Bools
    listed: Bools
    holdings: Holdings
    typical_length: float
    history: list[dict[str, Any]]
    held_out: dict[str, Any]
    width: int | None
    learned: LearnedRecords | None = None

    @property
    def vocabulary(self) -> Vocabulary:
        return self.analyser.vocabulary

    @property
    def record_ids(self) -> list[str]:
        """Of the training records that were not replaced, and then of the learned ones."""
        trained = list(compress(self.holdings.ids, self.holdings.digests != REPLACED))
        return trained + self.learned.holdings.ids if self.learned else trained

    @property
    def record_counts(self) -> Ints:
        """Each keyword's records, trained and learned."""
        trained = self.reranker.index.keywords.sum(axis=0) if self.reranker else self.predictor.counts
        learned = self.learned.keywords.sum(axis=0) if self.learned else 0
        return np.asarray(pad(trained, len(self.allowed)) + learned, int)

    @cached_property
    def observer(self) -> Observer:
        tallies = self.reranker.index.tallies if self.reranker else self.predictor.counts[:, None]
        counts = Tallies(*pad(tallies, (len(self.allowed), len(Tallies._fields))).T)
        return Observer(self.analyser.concepts, counts, len(self.holdings.ids), self.allowed[self.heirs])

    @cached_property
    def memory(self) -> Memory:
        assert self.learned
        weights = self.analyser.weights
        weights = np.r_[weights, np.full(NEW_WORDS, weights.max(), np.float32)]
        # A weight is log((records + 2) / (those with the word + 1)). The hashed words, which none had, add nothing.
        shares = np.exp(-weights) / np.exp(-weights[:-NEW_WORDS]).sum(where=weights[:-NEW_WORDS] > 0)
        background = Background(weights, shares, self.typical_length)
        return Memory(self.learned.seen, self.learned.keywords, background, self.observer)

    @cached_property
    def generator(self) -> CandidateGenerator:
        assert self.reranker
        index, groups = self.reranker.index, self.reranker.groups
        return CandidateGenerator(self.predictor, index, self.analyser.concepts, self.allowed[self.heirs], groups)

    @cached_property
    def heirs(self) -> Ints:
        """For each keyword, the one that is suggested in its place: its successor, or itself."""
        numbers, heirs = self.vocabulary.numbers, np.arange(len(self.allowed))
        for old, new in self.vocabulary.successors.items():
            if old in numbers and new in numbers:
                heirs[numbers[old]] = numbers[new]
        return heirs

    def _identify(self, texts: list[str]) -> list[str]:
        trained = self.analyser.languages
        if all(map(identifiable, trained)):
            labelled = [name for name in self.vocabulary.languages if identifiable(name) and not closest(name, trained)]
            return identify(texts, dict.fromkeys(trained, 1.0) | dict.fromkeys(labelled, _LABELS_ONLY), others=True)
        typical = {name: set(self.analyser.rules.stop_words(name)) for name in trained}
        for source, words in zip(self.analyser.sources, self.topic_words.spellings, strict=True):
            typical.get(source.language, set()).update(words[:500])
        return by_words(texts, typical)

    def fitted_to(self, records: Records) -> Records:
        """The records in the model's fields and languages. One that names no language is identified, by itself."""
        if records.width != self.width:
            forms = (f"a matrix of {n} columns" if n else "text" for n in (records.width, self.width))
            raise InputError("The records are {}, and the model was trained on {}. Give it that.".format(*forms))
        undeclared, records = records.undeclared(), records.identified(self._identify)
        shown = [names.partition("+")[0] for names in records.languages]
        return replace(records.spelled(self.analyser.languages), label_languages=shown, guessed=undeclared)

    def blocks(self, records: Records, given: Sparse | None = None) -> Iterator[Block]:
        """`given` is records × keywords, for those that are accepted already."""
        start, before = 0, starts_of(lengths := records.lengths())
        while start < len(records):
            fitting = int(np.searchsorted(before, int(before[start]) + _BLOCK_LENGTH, "right")) - 1
            block = records.rows(rows := np.arange(start, np.clip(fitting, start + 1, start + _BLOCK)))
            bags, passages = self.analyser.analyse(block.parts, len(block))
            yield Block(
                start, block, replace(bags, given=None if given is None else given[rows]), passages, lengths[rows]
            )
            start += len(rows)

    def with_keywords(self, vocabulary: Vocabulary) -> RecommenderModel:
        """Under a vocabulary that begins with the present one's keywords. Those that it adds may be suggested."""
        old, pretrained = self.vocabulary, self.analyser.pretrained
        analyser = replace(
            self.analyser, vocabulary=vocabulary, pretrained=pretrained and pretrained.updated(old, vocabulary)
        )
        labels = analyser.descriptions()[len(old.keywords) :] * bool(self.reranker)
        labels.eliminate_zeros()  # the paper's network knows nothing of labels
        predictor = replace(self.predictor, labels=compact(sparse.vstack([self.predictor.labels, labels])))
        added = 0, labels.shape[0]
        allowed, listed = np.pad(self.allowed, added, constant_values=True), np.pad(self.listed, added)
        learned = self.learned and self.learned.widened(len(allowed))
        return replace(self, analyser=analyser, predictor=predictor, allowed=allowed, listed=listed, learned=learned)

    def with_vocabulary(self, update: Vocabulary) -> RecommenderModel:
        """The same training under another vocabulary. Keywords that it drops are retired, and a successor inherits.

        A keyword from outside the old vocabulary that is a label in the new one has that concept for its successor.
        """
        old = self.vocabulary
        free = (
            name for name, own in zip(old.keywords, old.labels, strict=True) if not own and name not in update.numbers
        )
        adopted = {name: concept for name in free if (concept := update.resolve(name)) in update.numbers}
        update = replace(update, deprecated=[*update.deprecated, *adopted], successors=update.successors | adopted)
        merged = update.with_keywords(old.keywords)
        earlier = {name: update.successors.get(new, new) for name, new in old.successors.items()}
        merged.successors = {
            name: new for name, new in earlier.items() if name not in update.numbers
        } | update.successors
        for number, labels in enumerate(old.labels):
            merged.labels[number] = merged.labels[number] or labels
        n_old, listed = len(old.keywords), np.array([keyword in update.numbers for keyword in merged.keywords])
        was_listed, allowed = (np.pad(array, (0, len(listed) - n_old)) for array in (self.listed, self.allowed))
        allowed = np.where(listed == was_listed, allowed, listed)
        allowed[[merged.numbers[keyword] for keyword in update.deprecated if keyword in merged.numbers]] = False
        allowed[[merged.numbers[new] for name, new in update.successors.items() if name in old.numbers]] = True
        return replace(self.with_keywords(merged), allowed=allowed, listed=listed)
