"""Find a table's header by the columns that it must have."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple, TextIO

from crosstopic.errors import InputError
from crosstopic.io.files import File, open_bytes, open_text
from crosstopic.progress import listed
from crosstopic.text.uris import BRACKETED, is_uri

HEADER_ROWS = 100  # how far down a header may be
_LONGEST_NAME = 200
_DATA = re.compile(r"\d+|([^ ]* ){3}.*", re.S)  # a number or a sentence


def column_name(name: object) -> str:
    """Column names match whatever their letter case or surrounding spaces."""
    return unicodedata.normalize("NFC", str(name)).strip().strip("\ufeff").lower()


class Required(NamedTuple):
    """The columns that a table must have.

    Attributes:
        groups: any one will do. A name that ends in * is a prefix. A group that holds another adds no demand, but
            tells a header from a title or a legend that only has the smaller.
        meanings: what a row of names may stand for, beside themselves.
        remedy: for a table that lacks them.
    """

    groups: Sequence[Sequence[str]] = ((),)
    meanings: Callable[[list[str]], Iterable[str]] = iter
    remedy: str = "Add or rename the columns."

    def fit(self, cells: Iterable[object]) -> list[int]:
        """The sizes of the groups that a row has all of, largest first. The greater list is the better fit."""
        given = [name for cell in cells if len(name := column_name(cell)) < _LONGEST_NAME]
        names = {*given, *self.meanings(given)}

        def present(column: str) -> bool:
            return any(name.startswith(column[:-1]) for name in names) if column.endswith("*") else column in names

        return sorted((len(group) for group in self.groups if all(map(present, group))), reverse=True)


class NoHeaderError(InputError):
    """A table lacks the required columns."""


def no_header(source: object, required: Required, found: Iterable[object]) -> NoHeaderError:
    least = [group for group in required.groups if not any(set(other) < set(group) for other in required.groups)]
    wanted = " or ".join(dict.fromkeys(" and ".join(f"`{name.rstrip('_*')}`" for name in group) for group in least))
    seen = listed((str(name)[:30] for name in found if str(name)), 12) or "nothing"
    return NoHeaderError(f"{source} has no column {wanted} (it starts with: {seen}). {required.remedy}")


def find_header(rows: Sequence[Sequence[Any]], required: Required) -> int | None:
    """The first row that names the most required columns, unless it is a row of data that happens to say `text`."""
    filled = [[name for cell in row if (name := column_name(cell))] for row in rows]
    fits = [required.fit(names) for names in filled]
    if not any(fits):
        return None
    names = filled[number := fits.index(max(fits))]
    like_others = any(map(_DATA.fullmatch, names)) and len(names) in map(len, filled[:number])
    so_far = list(map("\t".join, filled[: number + 1]))
    among_uris = any(map(BRACKETED.search, so_far)) or sum(any(map(is_uri, row.split())) for row in so_far[-2:]) == 2
    return None if max(fits)[0] == 1 and (like_others or among_uris) else number


def first_lines(text: TextIO) -> list[str]:
    """Those that a header may be on."""
    return [line.removeprefix("\ufeff") for line in islice(text, HEADER_ROWS)]


def names_on(line: str, required: Required) -> tuple[list[str], str]:
    """The names that a line would have as a header, and what stands between them, which for a single one is NUL."""
    bare = re.sub(r'"[^"]*"', "", line := line[:100_000])

    def names(separator: str) -> list[str]:
        return [name.strip().strip('"') for name in line.split(separator)]

    def merit(separator: str) -> tuple[list[int], int]:
        padded = any(name.endswith((",", ";")) for name in names(separator))  # by a spreadsheet that split it wrongly
        return [] if padded else required.fit(names(separator)), bare.count(separator)

    separator = "\t" if "\t" in bare.strip() else max(filter(bare.count, "\t;,|"), key=merit, default="\0")
    return names(separator), separator


def has_header(file: File, required: Required) -> bool:
    """Whether a text file is a table, and not one of Annif's lists or a document with a line such as "Abstract"."""
    with open_text(file) as text:
        rows = [names_on(line, required)[0] for line in first_lines(text) if line.strip()]
    if (start := find_header(rows, required)) is None:
        return False
    header, *below = rows[start : start + 2]
    if file.format != ".txt" or required.fit(header)[0] > 1:
        return True
    if len(header) == 1:
        return column_name(header[0]) == required.groups[0][0] or (start == 0 and header[0].islower())
    return all(len(row) > 1 for row in below) and not any(map(_DATA.fullmatch, header))


def quick_first_line(file: File) -> str:
    """Its ASCII characters, which need no detection of the encoding and tell an export from a document."""
    with open_bytes(file) as content:
        return content.readline(1 << 14).replace(b"\0", b"").decode("ascii", "ignore")


def begins_with_names(file: File) -> bool:
    """Whether the first line is like `nr,story`, which no prose is."""
    return bool(re.fullmatch(r"[\w.-]*([,;\t][\w.-]+)+\s*", quick_first_line(file)))
