"""Libraries' own formats as tables: MARC 21, MARCXML, OAI-PMH, BibTeX and RIS. A damaged record is passed over."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from importlib import import_module
from types import ModuleType

import pandas as pd

from crosstopic.io.catalogues.entries import COLUMNS, UNDECODED, Damaged, Entry
from crosstopic.io.files import File, open_bytes
from crosstopic.io.headers import NoHeaderError, Required
from crosstopic.io.tables import batches
from crosstopic.progress import counted, listed, log

# Each suffix's module, whose libraries are imported only when they are needed.
FORMATS = dict.fromkeys([".mrc", ".marc", ".marc21", ".mrc8"], "marc") | {".ris": "ris"}
FORMATS |= dict.fromkeys([".xml", ".marcxml"], "markup") | dict.fromkeys([".bib", ".bibtex"], "bibtex")
_BEGINNINGS = {
    ".mrc": rb"\s*\d{5}[a-z ].{4}22\d{5}.{3}45..[\w]{12}",
    ".xml": rb"\s*(?=<)(?!<html|<!DOCTYPE html).*?<(?:\w+:)?(?:record|OAI-PMH)[\s>]",
    ".ris": rb"(?:[^\n]*\n){0,8}?\s*TY  - \w+\s*\n\s*[A-Z]\w  -",
    ".bib": rb"(?:\s*%[^\n]*\n)*+(?:[^\n]{0,80}\n){0,4}?\s*@[A-Za-z]+\s*\{[^\n,=]*[,=]",
}
_ESCAPED = re.compile("[\udc80-\udcff]")  # a byte that could not be decoded
_AT_A_TIME, _MOST_NAMED = 5000, 20  # records


def recognised(file: File) -> File:
    """The file, under the format that its first bytes show, if that is one of these."""
    with open_bytes(file) as content:
        start = content.read(4096).removeprefix(b"\xef\xbb\xbf")
    kind = next((kind for kind, pattern in _BEGINNINGS.items() if re.match(pattern, start, re.S)), None)
    return replace(file, kind=kind) if kind else file


def entries(file: File) -> Iterator[Entry | Damaged]:
    for entry in _module(file).entries(file):
        undecoded = isinstance(entry, Entry) and _ESCAPED.search("".join([*entry[:4], *entry.authors, *entry.keywords]))
        yield Damaged(UNDECODED, entry.id) if undecoded else entry


def _module(file: File) -> ModuleType:
    return import_module(f"{__name__}.{FORMATS[recognised(file).format]}")


def _whole(file: File) -> Iterator[tuple[int, Entry]]:
    """The records with their numbers in the file. Exports repeat ids, as Scopus's keys are, so those are numbered."""
    number, damaged = 0, list[str]()
    seen, repeated = Counter[tuple[str, str]](), list[str]()
    for number, entry in enumerate(entries(file), 1):
        if not isinstance(entry, Damaged):
            seen[entry.id, entry.language] += bool(entry.id)
            if (times := seen[entry.id, entry.language]) > 1:
                repeated.append((entry := entry._replace(id=f"{entry.id}#{times}")).id)
            yield number, entry
            continue
        damaged.append(entry.said(number))
        if len(damaged) <= _MOST_NAMED:
            log.warning("%s: %s.", file, damaged[-1])
    if not number:
        raise NoHeaderError(f"{file} has no records in {_module(file).NAME}. Check the file and its suffix.")
    if len(damaged) == number:
        raise NoHeaderError(f"{file} has no whole record in {_module(file).NAME}: {damaged[0]}. Export it again.")
    if repeated:
        log.warning("%s: ids that come again are numbered, as in %s.", file, listed(repeated, 3))
    if damaged:
        log.warning("%s: left out %s of %d.", file, counted(len(damaged), "damaged record"), number)


def frames(file: File, required: Required) -> Iterator[pd.DataFrame]:
    for some in batches(_whole(file), _AT_A_TIME):
        numbers, entries = zip(*some, strict=True)
        yield pd.DataFrame([entry.cells() for entry in entries], numbers, COLUMNS, dtype=object)
