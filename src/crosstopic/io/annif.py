"""Annif's files with no header: a corpus as TSV, and a document's subjects."""

import re
from itertools import takewhile

import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.delimited import tabbed_lines
from crosstopic.io.files import File, open_text
from crosstopic.io.headers import first_lines
from crosstopic.progress import log
from crosstopic.text.uris import BRACKETED, is_uri

type Line = tuple[int, list[str]]  # its number and cells

_MOST_TITLE_LINES = 3
_NUMBERING = re.compile(r"\W*(\d[\d.]*|\w)?\W*")  # of a paragraph, or its indent


def _first_cells(file: File) -> list[list[str]]:
    with open_text(file) as text:
        return [line.lstrip(" ").split("\t") for line in first_lines(text) if line.strip()]


def has_tabs_throughout(file: File) -> bool:
    """Whether most of the first lines have a tab after some text, which tells a list from a document."""
    rows = _first_cells(file)
    return 2 * sum(len(cells) > 1 and not _NUMBERING.fullmatch(cells[0]) for cells in rows) > len(rows)


def has_uris(file: File) -> bool:
    """Whether one of the first lines is a text and then a URI."""
    return any(len(cells) > 1 and is_uri(cells[1].strip('" ')) and not is_uri(cells[0]) for cells in _first_cells(file))


def below_title(lines: list[Line], file: File, column: int) -> list[Line]:
    """A few first lines are a title if they have no tab, or if they alone lack a URI in the `column`."""
    uris = [len(cells) > column and is_uri(cells[column]) for _, cells in lines]
    above = len(list(takewhile(lambda line: not (any(line[1][1:]) or is_uri(line[1][0])) and len(line[1]) != 2, lines)))
    above = lacking if 0 < (lacking := uris.count(False)) <= len(uris) / 2 and all(uris[lacking:]) else above
    if not 0 < above <= min(_MOST_TITLE_LINES, len(lines) - 1):
        return lines
    log.warning("%s has no URI above line %d, so what is there is taken for a title.", file, lines[above][0])
    return lines[above:]


def read_corpus(file: File) -> pd.DataFrame:
    """The text, a tab, and URIs separated by spaces or tabs."""
    rows = {}
    for number, cells in below_title(tabbed_lines(file), file, 1):
        uris_first = cells[0] and all(map(is_uri, cells[0].split()))
        swapped = BRACKETED.match(cells[0]) or (uris_first and cells[-1] and ":" not in cells[-1])
        keywords = " ".join(cells[1:]).split()
        several = any(cells[2:]) and not all(map(is_uri, keywords))
        faults = {"no tab": len(cells) < 2, "several tabs": several, "a URI first": swapped}
        if fault := next(filter(faults.get, faults), None):
            raise InputError(
                f"{file}, line {number} has {fault}. With no header that names `title`, `abstract` or `text`, "
                "each line must be a text, a tab, and its URIs separated by spaces."
            )
        rows[number] = cells[0], keywords
    return pd.DataFrame(list(rows.values()), list(rows), ["text", "keywords"], dtype=object)


def read_keyword_list(file: File) -> list[str]:
    """A keyword on each line: a URI and a label, or either alone."""
    lines = (cells for _, cells in tabbed_lines(file))
    return [uri[0] if (uri := BRACKETED.search(" ".join(cells))) else next(filter(None, cells)) for cells in lines]
