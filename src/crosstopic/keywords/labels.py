"""Finding keywords' labels in texts: as phrases of stems, and as bags of words or character n-grams."""

import re
from collections.abc import Sequence
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
from scipy import sparse

from crosstopic.inference.sparse import compact, group_matrix
from crosstopic.io.vocabulary import Label, Vocabulary
from crosstopic.models.views import Ints, Sparse
from crosstopic.text.languages import UNDETERMINED, primary_language
from crosstopic.text.passages import AUTHORS, LanguageTexts, for_each, in_order, tokenise_by_language
from crosstopic.text.rules import WordRules
from crosstopic.text.uris import is_uri
from crosstopic.text.words import Tokenised

_QUALIFIER = re.compile(r"\s+[<(]([^<>()]*)[>)]\s*$")  # "Bank (Möbel)", "Java <Programmiersprache>"


class _Phrases(NamedTuple):
    """A trie of labels, stemmed as one language. Level n has the sorted keys (node on level n − 1, stem)."""

    stems: dict[str, int]
    levels: list[Ints]
    own: Sparse  # nodes × keywords, for labels in that language
    other: Sparse


def labels_of(keyword: str, labels: list[Label]) -> list[Label]:
    """A keyword without one is its own label, unless it is a URI."""
    return labels or ([] if is_uri(keyword) else [(UNDETERMINED, re.sub(r"^.*::|_", " ", keyword))])


class Labels:
    """Every label of every keyword, in order of keyword."""

    def __init__(self, vocabulary: Vocabulary, default_language: str, rules: WordRules) -> None:
        self.rules = rules
        self.n_keywords, self.default_language = len(vocabulary.keywords), default_language
        rows = []
        for number, (keyword, labels) in enumerate(zip(vocabulary.keywords, vocabulary.labels, strict=True)):
            for language, label in labels_of(keyword, labels):
                qualifier = _QUALIFIER.search(label)
                bare = label[: qualifier.start()] if qualifier else label
                rows.append((number, language, bare.strip(), qualifier[1] if qualifier else ""))
        self.keywords = np.array([row[0] for row in rows], int)
        self.languages = [row[1] for row in rows]
        self.texts, self.qualifiers = [row[2] for row in rows], [row[3] for row in rows]
        self.starts = np.searchsorted(self.keywords, np.arange(self.n_keywords + 1))
        self._phrases: dict[str, _Phrases] = {}

    def _read(self, texts: list[str]) -> list[LanguageTexts]:
        languages = [self.default_language if name == UNDETERMINED else name for name in self.languages]
        return tokenise_by_language(texts, languages, self.rules)

    @cached_property
    def passages(self) -> list[LanguageTexts]:
        return self._read(self.texts)

    @cached_property
    def qualifier_passages(self) -> list[LanguageTexts]:
        return self._read(self.qualifiers)

    def _trie(self, language: str) -> _Phrases:
        if not (trie := self._phrases.get(language)):
            kept = self._phrases if len(self._phrases) < 32 else {}  # a service may be sent any number of languages
            self._phrases = kept | {language: (trie := self._new_trie(language))}
        return trie

    def _new_trie(self, language: str) -> _Phrases:
        tokens, starts, words = self.rules.tokenise(self.texts, language)
        numbers: dict[str, int] = {}
        stemmed = self.rules.stems(words, language)
        tokens = np.array([numbers.setdefault(stem, len(numbers)) for stem in stemmed], int)[tokens]
        lengths = np.diff(starts)
        nodes, levels, n_nodes = np.zeros(len(lengths), int), [], 1
        for depth in range(lengths.max(initial=0)):
            longer = np.flatnonzero(lengths > depth)
            keys, places = np.unique(nodes[longer] * len(numbers) + tokens[starts[longer] + depth], return_inverse=True)
            nodes[longer] = n_nodes + places
            levels.append(keys)
            n_nodes += len(keys)
        native = {name for name in set(self.languages) if primary_language(name) == primary_language(language)}
        is_own = np.array([name in native or name == UNDETERMINED for name in self.languages], bool)
        to_keywords = group_matrix(self.keywords, self.n_keywords).T
        own, other = (compact(group_matrix(nodes, n_nodes, kept) @ to_keywords > 0) for kept in (is_own, ~is_own))
        return _Phrases(numbers, levels, own, compact(other > own))

    def _stem_numbers(self, passage: LanguageTexts) -> Ints:
        return np.fromiter(map(self._trie(passage.language).stems.get, passage.stems, repeat(-1)), np.int32)

    def _occurrences(self, passage: LanguageTexts, trie: _Phrases) -> tuple[Ints, Ints]:
        """The position and the node of each label's occurrences."""
        tokenised: Tokenised = passage.tokenised
        tokens = passage.once(self._stem_numbers)[tokenised.tokens]
        follows = np.append(tokens >= 0, False)
        follows[tokenised.starts] = False  # a phrase does not run on into the next text
        is_label = np.diff(trie.own.indptr) + np.diff(trie.other.indptr) > 0
        positions = np.flatnonzero(tokens >= 0)
        nodes, n_nodes = np.zeros(len(positions), int), 1
        found = [(positions[:0], nodes[:0])]
        for depth, keys in enumerate(trie.levels):
            wanted = nodes * len(trie.stems) + tokens[positions + depth]
            places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
            matched = keys[places] == wanted
            positions, nodes = positions[matched], n_nodes + places[matched]
            found.append((positions[is_label[nodes]], nodes[is_label[nodes]]))
            going_on = follows[positions + depth + 1]
            positions, nodes, n_nodes = positions[going_on], nodes[going_on], n_nodes + len(keys)
        return np.concatenate([pair[0] for pair in found]), np.concatenate([pair[1] for pair in found])

    def find(self, passages: Sequence[LanguageTexts]) -> list[Sparse]:
        """Texts × keywords: counts of labels in the text's language, counts of the others, and how early they come."""

        def in_passage(passage: LanguageTexts) -> list[Sparse]:
            if passage.language == AUTHORS or not self.texts:
                return [sparse.csr_array((len(passage.rows), self.n_keywords), dtype=np.float32)] * 3
            trie = self._trie(passage.language)
            positions, nodes = self._occurrences(passage, trie)
            texts = np.searchsorted(passage.tokenised.starts, positions, "right") - 1
            counts, early = (
                compact(sparse.coo_array((values, (texts, nodes)), (len(passage.rows), trie.own.shape[0])))
                for values in (np.ones(len(nodes)), 1 / (1 + positions - passage.tokenised.starts[texts]))
            )
            return [counts @ trie.own, counts @ trie.other, early @ (trie.own + trie.other)]

        blocks = for_each(in_passage, passages)
        return [in_order(passages, [block[kind] for block in blocks], self.n_keywords) for kind in range(3)]
