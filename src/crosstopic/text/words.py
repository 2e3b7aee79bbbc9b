"""Text to words, in any script."""

import html
import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from html.entities import html5
from itertools import chain, count, repeat
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from icu4py.breakers import WordBreaker
from scipy import sparse

from crosstopic.inference.sparse import spans, starts_of
from crosstopic.models.views import Ints, Sparse
from crosstopic.text.languages import primary_language

EDITION = 2  # of these rules. Models of edition 1 know words with vowel marks, `c` for `C++`, and katakana in pieces
_COLOUR = re.compile(r"\x1b\[[\d;]*m")  # of a terminal
_ENTITY = re.compile(r"&#?\w+;")
_CLOSING = re.compile(r"</([a-z][\w:-]*)\s*>", re.I)
# A tag has attributes as HTML writes them, or else it may be `a<b then c=d, and e>f`.
_MARKUP = re.compile(
    r"""<(script|style)\b[^<>]*>[^<]*</\1>|<(?P<bare>[a-z][\w:-]*)\s*>|</?[a-z][\w:-]*(?:\s+[\w:-]+=[^\s<>]+)*\s*/?>"""
    r"""|<[a-z][\w:-]*\s(?=[^<>]*=\s*["'])[^<>]*>|https?://[!-~]+""",
    re.I,
)
_NEVER_CLOSED = {"br", "hr", "li", "p"}
# Marks that writers may leave out: Arabic's vowels and tatweel, Hebrew's points, and the stress on Cyrillic vowels.
_OPTIONAL = re.compile("[\u0640\u064b-\u0652\u0670\u0591-\u05bd\u05bf\u05c1\u05c2\u05c7\u0301](?<![^а-яА-Я]\u0301)")
# Words that ICU would cut: a run of katakana, by a dictionary that lacks most loanwords, and names such as C++.
_WHOLE = re.compile(
    r"([ァ-ヺcCfF](?:(?<=[ァ-ヺ])[ァ-ヺー]*|(?:\+\+|#(?!\w))(?<![a-zA-Z0-9][cCfF]#)(?<![a-zA-Z0-9].\+\+)))"
)
# NFKC as a whole would damage Thai, so only full-width, half-width and presentation forms are folded.
_COMPATIBLE = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\uff00-\uffef]+")
_INVISIBLE = re.compile("[\u00ad\u200e\u200f\u202a-\u202e\u2060\ufeff\ud800-\udfff]")
_ELISION = re.compile(r"^(?:[cdjlmnst]|\w*qu|un|(?:d[ae]|a|ne|su)ll)'(?=[aeiouyhàâéèêëîïôöœùû])|'s$")
_LONGEST = 64  # longer strings are hashes and encoded data
_PLAIN, _AROUND = f"^[a-zA-ZÀ-ÖØ-öø-įı-ſЀ-џ]{{1,{_LONGEST}}}$", '.,:;!?()[]"“”„«»/-'
_MANY_RUNS = 500

type Tokeniser = Callable[[str], Iterable[str]]
type Splitter = Callable[[Iterable[str], str], Tokenised]  # of texts, and their language


class Tokenised(NamedTuple):
    """Texts as sequences of words: text i is `tokens[starts[i] : starts[i + 1]]`, as indices into `words`."""

    tokens: Ints
    starts: Ints
    words: list[str]

    def counts(self) -> Sparse:
        """Texts × words."""
        ones = np.ones(len(self.tokens), np.int32)
        counts = sparse.csr_array((ones, self.tokens, self.starts), self.shape, copy=True)
        counts.sum_duplicates()
        return counts

    def rows(self, texts: Ints) -> Tokenised:
        """Some of the texts, over the same words."""
        lengths = self.starts[texts + 1] - self.starts[texts]
        return Tokenised(self.tokens[spans(self.starts, texts)[0]], starts_of(lengths), self.words)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, len(self.words)


def concatenate(parts: Iterable[Tokenised]) -> Tokenised:
    """Texts one part after another, over one list of words."""
    words: defaultdict[str, int] = defaultdict(count().__next__)
    tokens, lengths = [], []
    for part in parts:
        tokens.append(np.fromiter(map(words.__getitem__, part.words), np.int32)[part.tokens])
        lengths.append(np.diff(part.starts))
    return Tokenised(np.concatenate(tokens), starts_of(np.concatenate(lengths)), list(words))


def _character(entity: str) -> str:
    return html.unescape(entity) if entity[1] == "#" else html5.get(entity[1:], entity)


def _without_markup(text: str) -> str:
    tags = _NEVER_CLOSED.union(map(str.lower, _CLOSING.findall(text)))
    return _MARKUP.sub(lambda match: match[0] if match["bare"] and match["bare"].lower() not in tags else " ", text)


def cleaned(text: str) -> str:
    """Without HTML and web addresses, and in NFC."""
    text = _ENTITY.sub(lambda entity: _character(entity[0]), text) if "&" in text else text
    text = _COLOUR.sub("", text) if "\x1b" in text else text
    text = _without_markup(text) if "<" in text or "://" in text else text
    if text.isascii():
        return text
    text = _COMPATIBLE.sub(lambda match: unicodedata.normalize("NFKC", match[0]), _INVISIBLE.sub("", text))
    return unicodedata.normalize("NFC", text)


def _word(segment: str, turkic: bool) -> str:
    """The word that a segment spells, or "" for spaces and punctuation."""
    if segment.isalpha() and len(segment) <= _LONGEST and not turkic:  # as nearly all are
        return segment.replace("İ", "i").lower()
    if len(segment) > _LONGEST or not any(map(str.isalnum, segment)):
        return ""
    word = (segment.replace("I", "ı") if turkic else segment).replace("İ", "i").lower().replace("’", "'")
    if "'" in word:
        word = word.partition("'")[0] if turkic else _ELISION.sub("", word)
    if word[:1].isdecimal():  # numbers are strings that languages share, however each writes them
        word = "".join(str(unicodedata.decimal(sign, sign)) for sign in word).replace(",", ".")
    return word


def numbered(texts: Iterable[Iterable[str]], spell: Callable[[str], str]) -> Tokenised:
    """Each text's segments as the words that they spell. Those that spell "" go."""
    segments: defaultdict[str, int] = defaultdict(count().__next__)
    found, ends = array("i"), [0]
    for text in texts:
        found.extend(map(segments.__getitem__, text))
        ends.append(len(found))
    words: defaultdict[str, int] = defaultdict(count().__next__, {"": -1})
    tokens = np.array([words[spell(segment)] for segment in segments], np.int32)[np.asarray(found, np.int32)]
    kept = np.flatnonzero(tokens >= 0)
    return Tokenised(tokens[kept], np.searchsorted(kept, ends), list(words)[1:])


def _segments(text: str) -> Iterator[str]:
    """Words, spaces and punctuation, in order."""
    pieces = enumerate(_WHOLE.split(_OPTIONAL.sub("", text)))
    return chain.from_iterable((piece,) if place % 2 else WordBreaker(piece, "und") for place, piece in pieces)


def _by_rules(runs: list[str], turkic: bool, edition: int) -> Tokenised:
    lines = "\n".join([*runs, ""])
    segments = _segments(lines) if edition > 1 else iter(WordBreaker(lines, "und"))
    return numbered((iter(segments.__next__, "\n") for _ in runs), partial(_word, turkic=turkic))


def _of_runs(runs: Any, turkic: bool, edition: int) -> Tokenised:
    """The words of each run between spaces. Most are plain letters within punctuation, which the rules leave whole."""
    if turkic or len(runs) < _MANY_RUNS:
        return _by_rules(runs.to_pylist(), turkic, edition)
    plain = pc.match_substring_regex(cores := pc.utf8_trim(runs, _AROUND), _PLAIN)
    others = _by_rules(runs.filter(pc.invert(plain)).to_pylist(), turkic, edition)
    words = pa.concat_arrays([pa.array(others.words, runs.type), pc.utf8_lower(cores.filter(plain))])
    own = np.arange(1, len(words) - len(others.words) + 1)
    both = Tokenised(
        np.r_[others.tokens, len(others.words) + own - 1], np.r_[others.starts, len(others.tokens) + own], []
    )
    tokens, starts, _ = both.rows(np.argsort(np.argsort(plain.to_numpy(zero_copy_only=False), kind="stable")))
    found = pc.dictionary_encode(words.take(tokens))
    return Tokenised(found.indices.to_numpy(), starts, found.dictionary.to_pylist())


def tokenise(
    texts: Iterable[str], language: str, tokeniser: Tokeniser | None = None, edition: int = EDITION
) -> Tokenised:
    """Split texts of one language into lower-case words, by Unicode's rules. HTML tags and web addresses go.

    The user's own `tokeniser` replaces all that.
    """
    if tokeniser:
        return numbered(map(tokeniser, texts), str)
    # No word spans a space, so the slow rules need to see each different run between spaces only once.
    runs = pc.ascii_split_whitespace(pa.array(list(map(cleaned, texts)), pa.large_string()))
    distinct = pc.dictionary_encode(runs.flatten())
    turkic = primary_language(language) in ("tr", "az")
    tokens, starts, words = _of_runs(distinct.dictionary, turkic, edition).rows(distinct.indices.to_numpy())
    return Tokenised(tokens, starts[runs.offsets.to_numpy()], words)


def column_matrix(keys: Sequence[Sequence[str]], columns: Mapping[str, int]) -> Sparse:
    """Word × column, from the keys that each word counts toward. A key with no column is left out."""
    found = np.fromiter(map(columns.get, chain.from_iterable(keys), repeat(-1)), np.int32)
    starts = starts_of(found >= 0)[starts_of(np.fromiter(map(len, keys), int))]
    return sparse.csr_array((np.ones(starts[-1], np.int32), found[found >= 0], starts), (len(keys), len(columns)))


def tokenise_names(texts: Iterable[str]) -> Tokenised:
    """One word for each line, with a leading @. "Rehm, Georg" and "Georg Rehm" are one author."""

    def spell(name: str) -> str:
        pieces = sorted(re.findall(r"[^\s,.]+", name))
        return "@" + " ".join(pieces) if pieces else ""

    return numbered((unicodedata.normalize("NFC", text).casefold().split("\n") for text in texts), spell)
