"""A trained model: everything that turns records into ranked keywords."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from crosstopic.errors import InputError
from crosstopic.inference.keywords.bags import IN_TEXT, IN_TITLE, Bags
from crosstopic.inference.keywords.network import decoding
from crosstopic.inference.keywords.network.predictor import CHUNK, Encoded, Predictor
from crosstopic.inference.keywords.reranking import training
from crosstopic.inference.keywords.reranking.candidates import CandidateGenerator
from crosstopic.inference.keywords.reranking.index import Index
from crosstopic.inference.parallel import on_all_cores
from crosstopic.inference.sparse import compact, lookup
from crosstopic.inference.xla import pad
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords.analyser import Analyser
from crosstopic.keywords.records import Records
from crosstopic.keywords.topic_views import TopicWords
from crosstopic.models.views import Bools, Floats, Ints, Sparse
from crosstopic.text.identification import by_words, identifiable, identify
from crosstopic.text.languages import closest
from crosstopic.text.passages import LanguageTexts

_BLOCK = 32 * CHUNK  # records tokenised at once
_SET_CANDIDATES = 32
_PAPER_WIDTH = 128
_LABELS_ONLY = 0.01  # the prior of a language that only the labels have, beside 1 for one of the training records


class Block(NamedTuple):
    """Some of the records, analysed. `start` is the place of the first among all."""

    start: int
    records: Records
    bags: Bags
    passages: list[LanguageTexts]


class Ranking(NamedTuple):
    """Records × candidates, best first. A score of 0 is padding. `rows` are the records' places in their block."""

    rows: Ints
    keywords: Ints
    scores: Floats
    encoded: Encoded
    neighbours: Sparse | None


@dataclass(frozen=True)
class FittedReranker:
    """The default method's second stage. `groups` are the kinds of evidence that it was trained with."""

    index: Index
    parameters: Any
    statistics: Any
    groups: list[str]


@dataclass(frozen=True)
class RecommenderModel:
    """The fitted parts.

    Attributes:
        reranker: None for the paper's method.
        allowed: the keywords that may be suggested.
        listed: the keywords that the vocabulary in force has.
        record_ids: the ids of the training records.
        held_out: scores and examples for the report, from `held_out.assess`.
        width: the number of columns, if the training records were a count matrix.
    """

    analyser: Analyser
    predictor: Predictor
    reranker: FittedReranker | None
    topic_words: TopicWords
    allowed: Bools
    listed: Bools
    record_ids: list[str]
    history: list[dict[str, Any]]
    held_out: dict[str, Any]
    width: int | None

    @property
    def vocabulary(self) -> Vocabulary:
        return self.analyser.vocabulary

    @cached_property
    def _generator(self) -> CandidateGenerator:
        assert self.reranker
        index, groups = self.reranker.index, self.reranker.groups
        return CandidateGenerator(self.predictor, index, self.analyser.label_bags, self.allowed[self._heirs], groups)

    @cached_property
    def _heirs(self) -> Ints:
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
        records = records.in_fields({source.field for source in self.analyser.sources})
        return replace(records.spelled(self.analyser.languages), label_languages=shown, guessed=undeclared)

    def blocks(self, records: Records) -> Iterator[Block]:
        for start in range(0, len(records), _BLOCK):
            block = records.rows(np.arange(start, min(start + _BLOCK, len(records))))
            yield Block(start, block, *self.analyser.analyse(block.parts, len(block)))

    def chunks(self, block: Block) -> Iterator[tuple[Ints, Bags, Encoded]]:
        for start in range(0, len(block.records), CHUNK):
            rows = np.arange(start, min(start + CHUNK, len(block.records)))
            bags = block.bags.rows(rows)
            yield rows, bags, self.predictor.encode(bags)

    def rank(self, block: Block, excluded: Bools | None = None) -> list[Ranking]:
        """Each record's candidates, chunk by chunk. A record with no known word, author or label has none."""

        def of_chunk(rows: Ints, bags: Bags, encoded: Encoded) -> Ranking:
            keywords, scores, neighbours = self._rerank(bags, encoded) if self.reranker else self._decode(encoded)
            usable = np.diff(bags.merged(bags.words).indptr) > 0
            found = np.diff(bags.merged(bags.labelled).indptr) > 0
            added = keywords[: len(rows)] >= self.analyser.n_keywords
            scores = scores[: len(rows)] * (usable[:, None] | (found[:, None] & added))
            keywords = self._heirs[keywords[: len(rows)]]
            if self.vocabulary.successors:  # a keyword and its predecessors count once, by the best of them
                order = np.lexsort((-scores, keywords))
                keywords = np.take_along_axis(keywords, order, 1)
                scores = np.take_along_axis(scores, order, 1) * (np.diff(keywords, prepend=-1) != 0)
            if excluded is not None:
                scores *= ~excluded[keywords]
            order = np.argsort(-scores, 1, kind="stable")
            keywords = np.take_along_axis(keywords, order, 1)
            return Ranking(rows, keywords, np.take_along_axis(scores, order, 1), encoded, neighbours)

        first, *others = self.chunks(block)  # the first builds and compiles what all need
        return [of_chunk(*first), *on_all_cores(of_chunk, *zip(*others, strict=True))]

    def _rerank(self, bags: Bags, encoded: Encoded) -> tuple[Ints, Floats, Sparse | None]:
        assert self.reranker
        keywords, features, neighbours = (generator := self._generator)(bags, encoded)
        scores = special.expit(training.log_odds(self.reranker.parameters, self.reranker.statistics, features))
        # The reranker holds a lack of records against a keyword. That is unfair to one that was added after training:
        # where its label is found, it is as likely as the average keyword whose label is found.
        if (added := (keywords >= self.analyser.n_keywords) & features.valid).any():
            for fields, precision in ((IN_TITLE, generator.title_precision), (IN_TEXT, generator.text_precision)):
                found = lookup(bags.merged(bags.labelled, fields), np.arange(len(scores))[:, None], keywords)
                scores = np.maximum(scores, precision[keywords] * added * (found > 0))
        return keywords, scores, neighbours

    def _decode(self, encoded: Encoded) -> tuple[Ints, Floats, None]:
        predictor, n = self.predictor, len(self.predictor.counts)
        arrays = predictor.weights, encoded.vectors, predictor.keywords[:n], predictor.shares[:n]
        n_paths = int(np.clip(16_384 // n, 2, 16))
        scores = (
            np.asarray(decoding.path_probabilities(predictor.architecture, *arrays, n_paths))
            * self.allowed[self._heirs[:n]]
        )
        keywords = np.argpartition(-scores, min(_PAPER_WIDTH, n) - 1, 1)[:, :_PAPER_WIDTH]
        return keywords, np.take_along_axis(scores, keywords, 1), None

    def best_sets(self, ranking: Ranking) -> Bools:
        """Records × candidates: each record's most probable set of keywords, which is never empty if it has any."""
        if self.reranker:  # whose probabilities already hold what the RNN knows of how keywords go together
            return np.asarray(ranking.scores > np.where(np.arange(ranking.scores.shape[1]), 0.5, 0))
        predictor, size = self.predictor, len(ranking.encoded.vectors)
        # Keywords are numbered most frequent first, which is the order of the paper's decoder.
        order = np.argsort(ranking.keywords[:, :_SET_CANDIDATES], 1, kind="stable")
        keywords, valid = (pad(np.take_along_axis(a, order, 1), size) for a in (ranking.keywords, ranking.scores > 0))
        arrays = ranking.encoded.vectors, predictor.keywords[keywords], predictor.shares[keywords], valid
        chosen = np.asarray(decoding.best_sets(predictor.architecture, predictor.weights, *arrays)) & valid
        sets = np.zeros(ranking.scores.shape, bool)
        np.put_along_axis(sets, order, chosen[: len(sets)], 1)
        return sets

    def with_vocabulary(self, update: Vocabulary) -> RecommenderModel:
        """The same training under another vocabulary. Keywords that it drops are retired, and a successor inherits."""
        old = self.vocabulary
        merged = update.with_keywords(old.keywords)
        earlier = {name: update.successors.get(new, new) for name, new in old.successors.items()}
        merged.successors = {
            name: new for name, new in earlier.items() if name not in update.numbers
        } | update.successors
        for number, labels in enumerate(old.labels):
            merged.labels[number] = merged.labels[number] or labels
        analyser = replace(self.analyser, vocabulary=merged)
        n_old, listed = len(old.keywords), np.array([keyword in update.numbers for keyword in merged.keywords])
        was_listed, allowed = (np.pad(array, (0, len(listed) - n_old)) for array in (self.listed, self.allowed))
        allowed = np.where(listed == was_listed, allowed, listed)
        allowed[[merged.numbers[keyword] for keyword in update.deprecated if keyword in merged.numbers]] = False
        allowed[[merged.numbers[new] for name, new in update.successors.items() if name in old.numbers]] = True
        labels = analyser.descriptions()[n_old:] * bool(self.reranker)
        labels.eliminate_zeros()  # the paper's network knows nothing of labels
        predictor = replace(self.predictor, labels=compact(sparse.vstack([self.predictor.labels, labels])))
        return replace(self, analyser=analyser, predictor=predictor, allowed=allowed, listed=listed)
