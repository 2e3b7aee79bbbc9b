"""Files of records: tables, and Annif's TSV and folder corpora."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.columns import RECORD_COLUMNS
from crosstopic.io.delimited import tabbed_lines
from crosstopic.io.files import file_format, read_text, text_files
from crosstopic.io.formats import read_batches
from crosstopic.io.headers import has_header
from crosstopic.io.tables import tidy
from crosstopic.limits import LONGEST_DOCUMENT
from crosstopic.text.uris import BRACKETED, is_uri


def _annif_tsv(path: Path) -> pd.DataFrame:
    """The text, a tab, and URIs separated by spaces."""
    rows = {}
    for number, cells in tabbed_lines(path):
        uris_first = cells[0] and all(map(is_uri, cells[0].split()))
        swapped = BRACKETED.match(cells[0]) or (uris_first and cells[-1] and ":" not in cells[-1])
        faults = {"no tab": len(cells) < 2, "several tabs": any(cells[2:]), "a URI first": swapped}
        if fault := next(filter(faults.get, faults), None):
            raise InputError(
                f"{path}, line {number} has {fault}. With no header that names `title`, `abstract` or `text`, "
                "each line must be a text, a tab, and its URIs separated by spaces."
            )
        rows[number] = cells[0], cells[1].split()
    return pd.DataFrame(list(rows.values()), list(rows), ["text", "keywords"], dtype=object)


def read_keyword_list(path: Path) -> list[str]:
    """A keyword on each line: a URI and a label, or either alone."""
    lines = (cells for _, cells in tabbed_lines(path))
    return [uri[0] if (uri := BRACKETED.search(" ".join(cells))) else next(filter(None, cells)) for cells in lines]


def _folder(path: Path) -> pd.DataFrame:
    """`name.txt`, with its subjects in `name.tsv` or `name.key`."""
    rows = {}
    for name, file in text_files(path).items():
        keys = [key for key in (path / f"{name}.tsv", path / f"{name}.key") if key.is_file()]
        text = read_text(path / file, LONGEST_DOCUMENT)
        rows[file.as_posix()] = name, text, read_keyword_list(keys[0]) if keys else []
    return pd.DataFrame(list(rows.values()), list(rows), ["id", "text", "keywords"], dtype=object)


def corpus_batches(path: Path) -> Iterator[pd.DataFrame]:
    """A file or folder as tables of text cells, indexed by where each row is found. Annif's own forms are one table."""
    if path.is_dir():
        yield _folder(path)
    elif file_format(path) in (".tsv", ".txt") and not has_header(path, RECORD_COLUMNS):
        yield tidy(_annif_tsv(path), path)
    else:
        yield from read_batches(path, RECORD_COLUMNS)
