"""Find a table's header by the columns that it must have."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from crosstopic.errors import InputError
from crosstopic.io.files import open_text
from crosstopic.text.uris import BRACKETED, is_uri

# The columns that a table must have: any one of these groups. A name that ends in * is a prefix.
# A group that holds another adds no demand, but tells a header from a title or a legend that only has the smaller.
type Required = Sequence[Sequence[str]]

HEADER_ROWS = 100  # how far down a header may be
_DATA = re.compile(r"\d+|([^ ]* ){3}.*", re.S)  # a number or a sentence


def column_name(name: object) -> str:
    """Column names match whatever their letter case or surrounding spaces."""
    return unicodedata.normalize("NFC", str(name)).strip().strip("\ufeff").lower()


def fit(names: Iterable[str], required: Required) -> list[int]:
    """The sizes of the groups that the names have all of, largest first. The greater list is the better fit."""
    names = set(names)

    def present(column: str) -> bool:
        return any(name.startswith(column[:-1]) for name in names) if column.endswith("*") else column in names

    return sorted((len(group) for group in required if all(map(present, group))), reverse=True)


def no_header(source: object, required: Required, found: Iterable[object]) -> InputError:
    least = [group for group in required if not any(set(other) < set(group) for other in required)]
    wanted = " or ".join(dict.fromkeys(" and ".join(f"`{name.rstrip('_*')}`" for name in group) for group in least))
    seen = ", ".join([str(name)[:30] for name in found if str(name)][:12]) or "nothing"
    return InputError(f"{source} has no column {wanted} (it starts with: {seen}). Add or rename the columns.")


def find_header(rows: Sequence[Sequence[Any]], required: Required) -> int | None:
    """The first row that names the most required columns, unless it is a row of data that happens to say `text`."""
    filled = [[name for cell in row if (name := column_name(cell))] for row in rows]
    fits = [fit(names, required) for names in filled]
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
        return [] if padded else fit(map(column_name, names(separator)), required), bare.count(separator)

    separator = "\t" if "\t" in bare.strip() else max(filter(bare.count, "\t;,|"), key=merit, default="\0")
    return names(separator), separator


def has_header(path: Path, required: Required) -> bool:
    """Whether a text file is a table, and not one of Annif's lists."""
    with open_text(path) as text:
        return find_header([names_on(line, required)[0] for line in first_lines(text)], required) is not None
