"""Stems and stop words."""

import tomllib
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

import Stemmer

from crosstopic.text.languages import primary_language


def stems(words: Sequence[str], language: str) -> list[str]:
    """Snowball stems, or the words themselves in a language that has no stemmer."""
    try:
        stemmer = Stemmer.Stemmer(primary_language(language), 0)
    except KeyError, UnicodeError:
        return list(words)
    return [stem or word for stem, word in zip(stemmer.stemWords(words), words, strict=True)]


@cache
def _function_words() -> dict[str, frozenset[str]]:
    lists = tomllib.loads(files("crosstopic.text").joinpath("function_words.toml").read_text("utf-8"))
    return {language: frozenset(words.split()) for language, words in lists.items()}


def stop_words(language: str) -> frozenset[str]:
    """The language's function words, or none if it has no list."""
    return _function_words().get(primary_language(language), frozenset())
