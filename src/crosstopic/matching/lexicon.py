"""From raw words to the columns of views: one view for each language, then those that languages share."""

from collections import Counter
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from typing import Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

from crosstopic.inference.matching.tuning import TUNING
from crosstopic.matching.cleaning import Bags
from crosstopic.models.views import Ints, Sparse
from crosstopic.text.rules import WordRules
from crosstopic.text.subwords import cognate_keys
from crosstopic.text.words import column_matrix

# How words become columns. "roots": the default for text. "words": the paper's way. "items": as they are.
# "tokens": the user's own, which are pruned but not stemmed.
Analysis = Literal["roots", "words", "items", "tokens"]
Dictionary = dict[str, list[list[str]]]  # for each language, the words of each entry
Keys = list[Sequence[str]]  # for each raw word, the columns that it counts toward

PAPER_WORDS = 3000
MOST_WORDS = 50_000


class ViewWords(NamedTuple):
    """One view's columns."""

    keys: list[str]
    words: list[str]  # the commonest spelling of each


def _numbered(keys: Sequence[str]) -> dict[str, int]:
    return {key: column for column, key in enumerate(keys)}


class _Part(NamedTuple):
    """One language's documents, over the content words that they use."""

    language: str
    rows: Ints
    counts: Sparse
    words: list[str]


def _census(parts: Sequence[_Part], keys: Sequence[Keys]) -> tuple[ViewWords, Ints, Ints]:
    """Every key with its commonest spelling, the documents that have it in each part, and its tokens in all."""
    columns = sorted({key for some in keys for key in chain.from_iterable(some)})
    mappings = list(map(partial(column_matrix, columns=_numbered(columns)), keys))
    counts = [part.counts @ mapping for part, mapping in zip(parts, mappings, strict=True)]
    uses = sparse.vstack([m * part.counts.sum(0)[:, None] for part, m in zip(parts, mappings, strict=True)]).tocoo()
    spellings, commonest = [word for part in parts for word in part.words], np.zeros(len(columns), np.int64)
    order = np.argsort(uses.data, kind="stable")
    commonest[uses.col[order]] = uses.row[order]
    frequencies = np.array([np.bincount(some.indices, minlength=len(columns)) for some in counts])
    return ViewWords(columns, [spellings[row] for row in commonest]), frequencies, uses.sum(0)


def _some(vocabulary: ViewWords, columns: Ints) -> ViewWords:
    return ViewWords._make([values[column] for column in np.sort(columns)] for values in vocabulary)


@dataclass
class Lexicon:
    """The vocabularies of a fitted model.

    Attributes:
        own: for each language.
        shared: under "strings", "cognates" and "dictionary", those that there are.
        entries: for each language and key of its own view, the dictionary's rows that have it.
    """

    analysis: Analysis
    rules: WordRules
    own: dict[str, ViewWords] = field(default_factory=dict)
    shared: dict[str, ViewWords] = field(default_factory=dict)
    entries: dict[str, dict[str, list[str]]] = field(default_factory=dict)

    @cached_property
    def _own_columns(self) -> dict[str, dict[str, int]]:
        return {language: _numbered(vocabulary.keys) for language, vocabulary in self.own.items()}

    @cached_property
    def _shared_columns(self) -> list[dict[str, int]]:
        return [_numbered(vocabulary.keys) for vocabulary in self.shared.values()]

    def _stop_words(self, language: str) -> frozenset[str]:
        return frozenset(self.rules.added) if self.analysis == "items" else self.rules.stop_words(language)

    def _parts(self, bags: Bags, languages: Sequence[str]) -> list[_Part]:
        parts, names = [], np.array(languages, object)
        for language in dict.fromkeys(languages):
            rows, stopped = np.flatnonzero(names == language), self._stop_words(language)
            counts = bags.counts[rows]
            used = [word for word in np.flatnonzero(counts.sum(0)).tolist() if bags.words[word] not in stopped]
            parts.append(_Part(language, rows, counts[:, np.array(used, int)], [bags.words[word] for word in used]))
        return parts

    def own_keys(self, words: Sequence[str], language: str) -> Keys:
        """The column that each word has, or would have, in its language's view."""
        if self.analysis != "roots":
            return [(word,) for word in words]
        stemmed, root = self.rules.stems(words, language), TUNING.root_length
        whole: Container[str]
        if language in self.own:
            whole = self._own_columns[language]
        else:
            beginnings = Counter(stem[:root] for stem in set(stemmed))
            whole = {stem for stem in stemmed if beginnings[stem[:root]] > TUNING.crowded}
        return [(stem if stem in whole or not stem.isalpha() else stem[:root],) for stem in stemmed]

    def knows(self, words: Sequence[str], language: str) -> list[bool]:
        """Whether each word is in the language's view or among its stop words."""
        keys, stopped = self._own_columns[language], self._stop_words(language)
        pairs = zip(words, self.own_keys(words, language), strict=True)
        return [key in keys or word in stopped for word, (key,) in pairs]

    def _shared_keys(self, view: str, words: Sequence[str], language: str) -> Keys:
        if view == "dictionary":
            entries = self.entries.get(language, {})
            return [entries.get(key, ()) for (key,) in self.own_keys(words, language)]
        return [cognate_keys(word, TUNING.root_length) if view == "cognates" else (word,) for word in words]

    def _own_vocabulary(self, part: _Part) -> ViewWords:
        vocabulary, (frequencies,), totals = _census([part], [self.own_keys(part.words, part.language)])
        if self.analysis == "items":
            return vocabulary
        if self.analysis == "words":
            return _some(vocabulary, np.argsort(-totals, kind="stable")[:PAPER_WORDS])
        least = 2 if len(part.rows) >= 10 else 1
        ranked = np.argsort(-frequencies, kind="stable")[: np.sum(frequencies >= least)]
        # Words in most documents are stop words that no list had, unless the vocabulary has little else.
        stopped = min(np.sum(frequencies > max(len(part.rows) / 2, 10)), len(ranked) // 10)
        return _some(vocabulary, ranked[stopped : stopped + MOST_WORDS])

    def _shared_vocabulary(self, view: str, parts: Sequence[_Part]) -> ViewWords:
        vocabulary, frequencies, _ = _census(parts, [self._shared_keys(view, p.words, p.language) for p in parts])
        shares = frequencies / np.array([len(part.rows) for part in parts])[:, None]
        telling = (frequencies > 0) & ((shares <= 0.6) | (frequencies <= 10))
        ranked = np.argsort(-frequencies.sum(0), kind="stable")
        return _some(vocabulary, ranked[telling.sum(0)[ranked] >= 2][:MOST_WORDS])

    def fit(self, bags: Bags, languages: Sequence[str], shared: Sequence[str], dictionary: Dictionary) -> Self:
        """Choose the columns of each language's view, and of the `shared` views that turn out to have any."""
        parts = sorted(self._parts(bags, languages), key=lambda part: part.language)
        self.own = {part.language: self._own_vocabulary(part) for part in parts}
        for language, cells in dictionary.items():
            numbers = [str(number) for number, words in enumerate(cells) for _ in words]
            entries = self.entries[language] = {}
            for number, (key,) in zip(numbers, self.own_keys(list(chain(*cells)), language), strict=True):
                entries.setdefault(key, []).append(number)
        vocabularies = {view: self._shared_vocabulary(view, parts) for view in shared if len(parts) > 1}
        self.shared = {view: vocabulary for view, vocabulary in vocabularies.items() if vocabulary.keys}
        self.rules = self.rules.remembering({part.language: self._known_stems(part) for part in parts})
        return self

    def _known_stems(self, part: _Part) -> dict[str, str]:
        """The stem of each of the language's words that has a column."""
        keys, columns = self.own_keys(part.words, part.language), self._own_columns[part.language]
        words = [
            word for word, (key,) in zip(part.words, keys, strict=True) if key in columns and self.analysis == "roots"
        ]
        return dict(zip(words, self.rules.stems(words, part.language), strict=True))

    def mapping(self, words: Sequence[str], used: Ints, language: str) -> Sparse:
        """Raw word × the columns of every view, for the `used` words of one language."""
        columns, stopped = [*self._own_columns.values(), *self._shared_columns], self._stop_words(language)
        if not len(used):
            return sparse.csr_array((len(words), sum(map(len, columns))), dtype=np.int32)
        used = np.array([word for word in used.tolist() if words[word] not in stopped], np.int64)
        content = [words[word] for word in used]
        nowhere: Keys = [()] * len(content)
        own = [self.own_keys(content, name) if name == language else nowhere for name in self.own]
        keys = own + [self._shared_keys(view, content, language) for view in self.shared]
        entries = sparse.hstack(list(map(column_matrix, keys, columns, strict=True)), format="coo")
        mapping = sparse.csr_array((entries.data, (used[entries.row], entries.col)), (len(words), entries.shape[1]))
        return sparse.csr_array((mapping.data, *sparse.safely_cast_index_arrays(mapping)), mapping.shape)
