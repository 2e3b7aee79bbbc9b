"""What every catalogue format's reader gives for a record."""

import unicodedata
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

COLUMNS = ["id", "language", "title", "abstract", "authors", "keywords", "given", "marc"]
UNDECODED = "it has bytes that do not fit its encoding, which --encoding can name"


class Entry(NamedTuple):
    """`marc` reads a MARC record again, whole. That takes far less memory than to keep it."""

    id: str = ""
    language: str = ""
    title: str = ""
    abstract: str = ""
    authors: Sequence[str] = ()
    keywords: Sequence[str] = ()
    marc: Callable[[], Any] | None = None

    def cells(self) -> list[Any]:
        """Under `COLUMNS`. A MARC record goes back to its catalogue, so its subjects count as given."""
        texts = [unicodedata.normalize("NFC", text.strip()) for text in self[:4]]
        authors = [unicodedata.normalize("NFC", name) for name in self.authors]
        given, marc = (list(self.keywords), [self.marc]) if self.marc else ([], [])
        return [*texts, authors, list(self.keywords), given, marc]


class Damaged(NamedTuple):
    """A record that cannot be read, with its id if that can."""

    problem: str
    id: str = ""

    def said(self, number: int) -> str:
        return f"record {number}{f' ({self.id[:60]})' * bool(self.id)} is damaged: {self.problem}"
