"""Limits on the input. Each is far above what users bring, and stops a mistake before it fills the memory."""

from collections.abc import Collection

from crosstopic.errors import InputError

LONGEST_DOCUMENT = 50_000_000  # characters of a cell, or bytes of a file that is one document
LARGEST_FILE = 2 << 30  # bytes, of a format that must be read whole
SAFE_SIZE = 256 << 20  # a file may unpack to this many bytes however small it is
MOST_PACKING = 100  # and otherwise to this many times its size. Text packs to about a tenth
LARGEST_TEXT = 20 << 20  # bytes of UTF-8, of all the texts in a request
LARGEST_REQUEST = 3 * LARGEST_TEXT + (1 << 20)  # since a form may spell each byte in three
LARGEST_COUNT = 10**7
MOST_KEYWORDS = 3_000_000
MOST_LANGUAGES = 200
MOST_CLUSTERS = 1000
MOST_LABELS = 500
MOST_TOPICS = 1000
MOST_GROUPS = 10_000  # that are compared


def most_unpacked(size: int) -> int:
    return max(SAFE_SIZE, MOST_PACKING * size)


def check_languages(names: Collection[str], source: object) -> None:
    if len(names) > MOST_LANGUAGES:
        raise InputError(
            f"{source} brings the languages to more than {MOST_LANGUAGES}, which is the limit. "
            "Check which column is the language."
        )


def check_keywords(names: Collection[str], source: object) -> None:
    if len(names) > MOST_KEYWORDS:
        raise InputError(f"{source} has more than {MOST_KEYWORDS:,} keywords, which is the limit. Give a part of them.")
