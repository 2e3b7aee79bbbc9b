"""What words have in common below the word: cognate keys, character n-grams, and the parts of compounds."""

import re
import string
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import groupby

import numpy as np
from anyascii import anyascii
from scipy import sparse

from crosstopic.inference.sparse import compact
from crosstopic.models.views import Sparse

GRAM_BUCKETS = 1 << 16
_ALIKE = str.maketrans("cqywz", "kkivs", string.punctuation + " ")
_NO_VOWELS = str.maketrans("", "", "aeiouh")
_DIGIT = re.compile(r"[\d_]")


@lru_cache(1 << 18)
def cognate_keys(word: str, length: int) -> tuple[str, ...]:
    """What a word may have in common with its cognates and transliterations: its beginning, and its consonants."""
    latin = "" if _DIGIT.search(word) else (word if word.isascii() else anyascii(word).lower()).translate(_ALIKE)
    consonants = "".join(letter for letter, _ in groupby(latin.translate(_NO_VOWELS)))
    keys = ("~" + latin[:length],) if len(latin) >= 4 else ()
    return (*keys, "#" + consonants[:length]) if len(consonants) >= 3 else keys


def character_grams(words: Sequence[str]) -> Sparse:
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


def compound_pieces(frequency: Mapping[str, float], stem: str) -> tuple[str, ...]:
    """The known stems inside a stem: a compound's most frequent halves (Koehn and Knight, 2003), and theirs."""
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
    return best + tuple(inner for piece in best if len(piece) > 7 for inner in compound_pieces(frequency, piece))
