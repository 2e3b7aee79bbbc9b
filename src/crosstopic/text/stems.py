"""Stems and stop words."""

from collections.abc import Sequence
from functools import cache

import Stemmer
import stopwordsiso

from crosstopic.text.languages import primary_language


def stems(words: Sequence[str], language: str) -> list[str]:
    """Snowball stems, or the words themselves in a language that has no stemmer."""
    try:
        stemmer = Stemmer.Stemmer(primary_language(language), 0)
    except KeyError, UnicodeError:
        return list(words)
    return [stem or word for stem, word in zip(stemmer.stemWords(words), words, strict=True)]


@cache
def stop_words(language: str) -> frozenset[str]:
    """The language's list from stopwords-iso, which is empty for many. The English one includes some content words."""
    return frozenset(stopwordsiso.stopwords(primary_language(language)))
