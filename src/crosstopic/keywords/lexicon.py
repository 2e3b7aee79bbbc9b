"""The words that a model knows: stems, the parts of compounds, and authors. Languages share equal strings."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from crosstopic.inference.keywords.bags import FIELDS
from crosstopic.inference.parallel import on_all_cores
from crosstopic.inference.sparse import compact, group_matrix, indicator
from crosstopic.models.views import Floats, Ints
from crosstopic.text.stems import stems, stop_words
from crosstopic.text.words import Tokenised, Tokeniser, tokenise

AUTHORS = "authors"  # stands where a language would, for names
GRAM_BUCKETS = 1 << 16
_MOST_STEMS = 250_000
_WORTH_THREADS = 2000  # texts
_STOP_SHARE = 0.08  # of a language's texts; a listed stop word that is rarer may be a subject, as "computer" is


class LanguageTexts(NamedTuple):
    """The texts in one language, split into words. `rows` says where each stood among the texts of all languages."""

    language: str
    rows: Ints
    tokenised: Tokenised
    stems: list[str]
    counts: sparse.csr_array


class WordFrequencies(NamedTuple):
    """How many texts of one language, in each field, have each word. It is all that choosing the words needs."""

    language: str
    words: list[str]
    stems: list[str]
    texts: Ints  # field × word
    sizes: Ints  # field

    @classmethod
    def of(cls, passage: LanguageTexts, fields: Ints) -> Self:
        """`fields` has that of each text, in all languages."""
        own = fields[passage.rows]
        texts = (group_matrix(own, len(FIELDS)) @ indicator(passage.counts)).toarray().astype(np.int64)
        return cls(
            passage.language, passage.tokenised.words, passage.stems, texts, np.bincount(own, minlength=len(FIELDS))
        )


def _names(texts: Sequence[str]) -> Tokenised:
    """One word for each line. "Rehm, Georg" and "Georg Rehm" are one author."""
    words: dict[str, int] = {}
    tokens, starts = [], [0]
    for text in texts:
        for name in unicodedata.normalize("NFC", text).casefold().split("\n"):
            if pieces := re.findall(r"[^\s,.]+", name):
                tokens.append(words.setdefault("@" + " ".join(sorted(pieces)), len(words)))
        starts.append(len(tokens))
    return Tokenised(np.array(tokens, np.int32), np.array(starts), list(words))


def _mapped[T](function: Callable[[Any], T], items: Sequence[Any], n_texts: int) -> list[T]:
    return on_all_cores(function, items) if n_texts >= _WORTH_THREADS else list(map(function, items))


def tokenise_by_language(
    texts: Sequence[str], languages: Sequence[str], tokeniser: Tokeniser | None = None
) -> list[LanguageTexts]:
    """Tokenise and stem texts, language by language."""
    names = np.array(languages, object)

    def read(language: str) -> LanguageTexts:
        rows = np.flatnonzero(names == language)
        chosen = [texts[row] for row in rows.tolist()]
        tokenised = _names(chosen) if language == AUTHORS else tokenise(chosen, language, tokeniser)
        stemmed = tokenised.words if language == AUTHORS else stems(tokenised.words, language)
        return LanguageTexts(language, rows, tokenised, stemmed, compact(tokenised.counts()))

    return _mapped(read, sorted(set(languages)), 0 if tokeniser else len(texts))  # users' code may not suit threads


def for_each[T](function: Callable[[LanguageTexts], T], passages: Sequence[LanguageTexts]) -> list[T]:
    """`map`, on all cores if the passages are large."""
    return _mapped(function, passages, sum(len(passage.rows) for passage in passages))


def in_order(passages: Sequence[LanguageTexts], blocks: Sequence[sparse.csr_array], width: int) -> sparse.csr_array:
    """One matrix for all texts from one for each passage."""
    if not passages:
        return sparse.csr_array((0, width), dtype=np.float32)
    order = np.argsort(np.concatenate([passage.rows for passage in passages]))
    matrix = compact(sparse.vstack(blocks, format="csr")[order] if len(blocks) > 1 else blocks[0])
    matrix.sort_indices()  # so that a text's row is the same in any batch
    return matrix


def most_frequent(frequencies: Floats | Ints, most: int) -> Ints:
    """Those that occur at all or, if they are too many, those above the lowest frequency that leaves few enough."""
    floor = np.sort(frequencies)[-most - 1] if len(frequencies) > most else 0
    return np.flatnonzero(frequencies > floor)


def character_grams(words: Sequence[str]) -> sparse.csr_array:
    """Words × hashed runs of four characters, without accents. They match inflections, compounds and cognates."""
    text = unicodedata.normalize("NFD", "\0".join(f" {word} ".ljust(4) for word in words) + "\0" * 4)
    codes = np.frombuffer(text.translate({ord("k"): "c", ord("z"): "c"}).encode("utf-32-le", "replace"), np.uint32)
    codes = codes[(codes < 0x300) | (codes > 0x36F)]
    windows = np.lib.stride_tricks.sliding_window_view(codes, 4)
    whole = np.flatnonzero(windows.all(1))
    hashes = np.zeros(len(whole), np.uint32)
    for place in range(4):
        hashes = (hashes ^ codes[whole + place]) * np.uint32(0x9E3779B1)
    owners = np.cumsum(codes == 0)[whole]
    return compact(sparse.coo_array((np.ones(len(whole)), (owners, hashes >> 16)), (len(words), GRAM_BUCKETS)))


class Lexicon:
    """Maps words to columns.

    Args:
        words: stems, and authors with a leading @.
        frequencies: how many texts and labels have each. Compounds are split into frequent parts.
    """

    def __init__(self, words: list[str], frequencies: Floats) -> None:
        self.words, self.frequencies = words, frequencies
        self.columns = {word: column for column, word in enumerate(words)}
        self._frequency = {word: n for word, n in zip(words, frequencies.tolist(), strict=True) if n >= 2}
        self.pieces = lru_cache(1 << 18)(self._pieces)

    def __reduce__(self) -> tuple[type, tuple[list[str], Floats]]:
        return Lexicon, (self.words, self.frequencies)

    @classmethod
    def fit(cls, word_frequencies: Iterable[WordFrequencies], labels: Iterable[LanguageTexts]) -> Self:
        frequency: Counter[str] = Counter()
        authors: Counter[str] = Counter()
        for usage in word_frequencies:
            counter = authors if usage.language == AUTHORS else frequency
            for stem, n in zip(usage.stems, usage.texts.sum(0).tolist(), strict=True):
                counter[stem] += n
        in_labels = {stem for passage in labels for stem in passage.stems}
        frequency.update(dict.fromkeys(in_labels, 3))
        kept = dict.fromkeys(in_labels, 0)
        for counter in (frequency, authors):
            words = list(counter)
            chosen = most_frequent(np.fromiter(counter.values(), float), _MOST_STEMS)
            kept.update({words[place]: 0 for place in chosen})
        frequency.update(authors)
        words = sorted(kept, key=lambda word: (-frequency[word], word))
        return cls(words, np.array([frequency[word] for word in words], np.float32))

    def _pieces(self, stem: str) -> tuple[str, ...]:
        """The known stems inside a stem: a compound's most frequent halves (Koehn and Knight, 2003), and theirs."""
        frequency = self._frequency
        own = frequency.get(stem, 0)
        best: tuple[str, ...] = ()
        most = 0.0
        for cut in range(3, len(stem) - 3):
            if (tail := frequency.get(stem[cut:], 0)) > own / 4:
                # The head may have lost an ending and a linking letter to the stemmer.
                for end in range(cut, max(cut - 4, 3 if cut > 3 else 2), -1):
                    if (head := frequency.get(stem[:end], 0)) > own / 4:
                        if (score := head * tail * 0.1 ** (cut - end)) > most:
                            best, most = (stem[:end], stem[cut:]), score
                        break
        if not best and own < 5:  # a rare word may still start or end with a known one
            heads = (stem[:end] for end in range(len(stem) - 1, max(len(stem) // 2, 5) - 1, -1))
            tails = (stem[cut:] for cut in range(3, len(stem) - 4))
            found = (next(filter(frequency.__contains__, pieces), None) for pieces in (heads, tails))
            best = tuple(filter(None, found))
        return best + tuple(inner for piece in best if len(piece) > 7 for inner in self.pieces(piece))

    def whole(self, passage: LanguageTexts) -> sparse.csr_array:
        """The passage's words × columns, each word as its stem."""
        columns = np.array([self.columns.get(stem, -1) for stem in passage.stems], int)
        starts = np.concatenate([[0], np.cumsum(columns >= 0)])
        return compact(
            sparse.csr_array((np.ones(starts[-1]), columns[columns >= 0], starts), (len(columns), len(self.words)))
        )

    def split(self, passage: LanguageTexts) -> sparse.csr_array:
        """The passage's words × columns, each word as its pieces, if it has any."""
        splittable = passage.language != AUTHORS
        pieces = [
            self.pieces(stem) if splittable and len(stem) > 5 and stem.isalpha() else () for stem in passage.stems
        ]
        columns = np.array([self.columns[piece] for word in pieces for piece in word], np.int32)
        starts = np.cumsum([0, *map(len, pieces)])
        return compact(sparse.csr_array((np.ones(len(columns)), columns, starts), (len(pieces), len(self.words))))

    def counts(self, passages: Sequence[LanguageTexts]) -> sparse.csr_array:
        """Texts × columns. A piece counts half."""
        blocks = for_each(lambda passage: passage.counts @ (self.whole(passage) + 0.5 * self.split(passage)), passages)
        return in_order(passages, blocks, len(self.words))

    def stop_columns(self, word_frequencies: Iterable[WordFrequencies]) -> list[int]:
        """The listed stop words that are common."""
        columns = []
        for language, words, stemmed, texts, sizes in word_frequencies:
            common = np.flatnonzero(texts.sum(0) >= _STOP_SHARE * sizes.sum())
            columns += [self.columns[stemmed[word]] for word in common if words[word] in stop_words(language)]
        return columns
