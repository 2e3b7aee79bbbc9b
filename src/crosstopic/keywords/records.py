"""Records, from whatever form they come in."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.inference.keywords.bags import ABSTRACT, FIELDS, TITLE
from crosstopic.inference.sparse import spans
from crosstopic.io.annif import corpus_batches
from crosstopic.io.cells import cell_items, cell_keywords
from crosstopic.io.columns import KEYWORD_COLUMNS, RECORD_COLUMNS, SOURCE_COLUMN
from crosstopic.io.headers import column_name
from crosstopic.io.tables import BATCH, as_frame, cell_text, stacked, tidy
from crosstopic.limits import check_languages
from crosstopic.models.views import Bools, Ints, Sparse
from crosstopic.parameters import count_matrix, is_matrix
from crosstopic.text.identification import identify
from crosstopic.text.languages import UNDETERMINED, language_key
from crosstopic.text.passages import AUTHORS

type Row = tuple[tuple[str, object], dict[str, Any]]  # its file and line, and its cells

_MOST_REPEATS = 1000
_HEAD = re.compile(
    r"[^\n]{1,200}(?=\n\s*\S)|.{15,160}?(?:[.!?](?=\s)|[。！？¤])|.{1,160}$|.{1,100}(?=\s)|.{1,60}", re.S
)


@dataclass(frozen=True)
class Records:
    """Some records.

    Attributes:
        parts: `record, field, language, text`, in order of record. The text of authors has one name on each line.
        keywords: each record's known keywords.
        places: each record's file and row.
        numbered: the records that came with no id, and have their number for one.
        width: the number of columns, if they came as a count matrix.
    """

    ids: list[str]
    parts: pd.DataFrame
    keywords: list[list[str]]
    places: list[tuple[str, object]]
    numbered: Bools
    width: int | None = None

    def __len__(self) -> int:
        return len(self.ids)

    def with_languages(self, languages: Any) -> Records:
        """The same records, with another language for each part."""
        return replace(self, parts=self.parts.assign(language=pd.Series(languages, self.parts.index, object)))

    def undeclared(self) -> tuple[list[str], Ints]:
        """The texts that have no language, and for each its record's number among those that have such a text."""
        parts = self.parts[self.parts["language"].to_numpy() == UNDETERMINED]
        return parts["text"].tolist(), np.unique(parts["record"], return_inverse=True)[1]

    def identified(self, typical: Mapping[str, Collection[str]]) -> Records:
        """With one of these languages, which have these typical words, for each record that has none."""
        languages = self.parts["language"].to_numpy(object, copy=True)
        if not (typical and (undeclared := languages == UNDETERMINED).any()):
            return self
        languages[undeclared] = identify(*self.undeclared(), typical)
        return self.with_languages(languages)

    def rows(self, records: Ints) -> Records:
        if np.array_equal(records, np.arange(len(self))):
            return self
        kept, owners = spans(np.searchsorted(self.parts["record"], np.arange(len(self) + 1)), records)
        ids, keywords, places = ([items[at] for at in records] for items in (self.ids, self.keywords, self.places))
        parts = self.parts.iloc[kept].assign(record=owners)
        return Records(ids, parts, keywords, places, self.numbered[records], self.width)  # type: ignore[arg-type]

    @property
    def languages(self) -> list[str]:
        """Each record's languages, joined by +."""
        found: list[dict[str, None]] = [{} for _ in self.ids]
        for record, language in zip(self.parts["record"], self.parts["language"], strict=True):
            if language != AUTHORS:
                found[record][language] = None
        return ["+".join(languages) or UNDETERMINED for languages in found]

    def check_ids(self) -> None:
        first: dict[tuple[str, str], int] = {}
        for record, name in enumerate(zip(self.ids, self.languages, strict=True)):
            if first.setdefault(name, record) != record:
                both = " and ".join("{}, row {}".format(*self.places[at]) for at in (first[name], record))
                raise InputError(f"The id {name[0]!r} is used twice: {both}. Give each record its own id.")

    def in_fields(self, fields: set[int]) -> Records:
        """Where a model has only titles or only abstracts, both go to the one that it has."""
        if len(known := fields & {TITLE, ABSTRACT}) != 1:
            return self
        return replace(self, parts=self.parts.assign(field=self.parts["field"].replace([TITLE, ABSTRACT], known.pop())))


def parts_table(records: Any, fields: Any, languages: Any, texts: Any) -> pd.DataFrame:
    words = {"language": pd.Series(languages, dtype=object), "text": pd.Series(texts, dtype=object)}
    return pd.DataFrame({"record": records.astype(int), "field": fields.astype(int)} | words, copy=False)


def _parts(row: dict[str, Any]) -> Iterator[tuple[int, str, str]]:
    """Bare text is split: its first line or sentence stands for a title, and the rest is an abstract."""
    declared = language_key(str(row.get("language", ""))) or UNDETERMINED
    texts: dict[tuple[str, str], str] = {}
    for column, cell in row.items():
        if cell and (match := SOURCE_COLUMN.fullmatch(column)):
            if match[1].startswith("author"):
                source, text = ("authors", AUTHORS), "\n".join(cell_items(cell))
            else:
                source = match[1], language_key(match[2] or declared)
                text = "\n".join(map(str, cell)) if isinstance(cell, list) else str(cell)
            if text := text.strip():
                texts[source] = f"{texts[source]}\n{text}" if source in texts else text
    for (field, language), text in list(texts.items()):
        if field == "text":
            if ("title", language) not in texts and (head := _HEAD.match(text)):
                texts["title", language], text = head[0], text[head.end() :]
            texts["abstract", language] = f"{texts.get(('abstract', language), '')}\n{text}".strip()
    filled = {source: text for source, text in texts.items() if text and source[0] != "text"}
    yield from sorted((FIELDS.index(field), language, text) for (field, language), text in filled.items())


def _spelled_out(counts: Sparse) -> pd.DataFrame:
    """A count matrix as abstracts, in which column 7 is the word `x7`."""
    words, times = np.char.add("x", counts.indices.astype(str)), np.minimum(counts.data, _MOST_REPEATS).astype(int)
    return pd.DataFrame({"abstract": [" ".join(np.repeat(words[a:b], times[a:b])) for a, b in pairwise(counts.indptr)]})


def _tables(data: Any) -> Iterator[tuple[str, pd.DataFrame]]:
    if isinstance(data, Mapping) and any(isinstance(cell, str) for cell in data.values()):
        data = [data]  # one record
    if isinstance(data, str | Path):
        data = [data]
    if isinstance(data, Iterable) and not (isinstance(data, Mapping) or hasattr(data, "columns")):
        data = list(data)
        if data and all(isinstance(item, Path) for item in data):
            yield from ((str(path), stacked(list(corpus_batches(path)))) for path in data)
            return
        data = [item if isinstance(item, Mapping) else {"text": item} for item in data] or {"text": []}
    yield "The table", tidy(as_frame(data), "The table", RECORD_COLUMNS)


def as_records(data: Any, keywords: Iterable[Any] | None = None, *, labelled: bool = False) -> Records:
    """Records from a table, dicts, texts, a count matrix, or `Path`s. `labelled` ones must have keywords."""
    if isinstance(data, Records):
        return data
    if is_matrix(data):
        return replace(as_records(_spelled_out(count_matrix(data)), keywords, labelled=labelled), width=data.shape[1])
    return from_rows(_rows(_tables(data), labelled and keywords is None), keywords)


def record_batches(paths: Sequence[Path]) -> Iterator[Records]:
    """The files' records, some thousands at a time."""
    held, first = list[tuple[str, pd.DataFrame]](), 1
    for table in ((str(path), frame) for path in paths for frame in corpus_batches(path)):
        if (size := sum(len(frame) for _, frame in held)) >= BATCH:
            yield from_rows(_rows(held), first=first)
            held, first = [], first + size
        held.append(table)
    yield from_rows(_rows(held), first=first)


def _rows(tables: Iterable[tuple[str, pd.DataFrame]], labelled: bool = False) -> Iterator[Row]:
    for source, table in tables:
        columns = list(table.columns)
        if labelled and not set(KEYWORD_COLUMNS) & set(columns):
            raise InputError(f"{source} has no column `keywords`. Add one, with each record's keywords separated by ;.")
        if not any(map(SOURCE_COLUMN.fullmatch, columns)):
            raise InputError(f"{source} has no column `title`, `abstract`, `text` or `authors`. Add or rename one.")
        for line, cells in zip(table.index, table.to_numpy().tolist(), strict=True):
            yield (source, line), dict(zip(columns, cells, strict=True))


def from_rows(rows: Iterable[Row], keywords: Iterable[Any] | None = None, first: int = 1) -> Records:
    """Records from rows of text cells under plain names. `first` is the id of the first, if it has none."""
    ids, parts, known, places, numbered = list[str](), [], [], list[tuple[str, object]](), []
    languages = set[str]()
    for place, cells in rows:
        column, row = next((name for name in KEYWORD_COLUMNS if name in cells), ""), cells
        if isinstance(metadata := row.get("metadata"), dict):
            row = {column_name(name): cell_text(cell) for name, cell in metadata.items()} | row
        for field, language, text in _parts(row):
            parts.append((len(ids), field, language, text))
            languages.add(language)
        languages.discard(AUTHORS)
        check_languages(languages, place[0])
        known.append(cell_keywords(row.get(column, ""), spaced=column == "subject_uris"))
        numbered.append(not (name := row.get("id") or row.get("document_id")))
        ids.append(str(name or len(ids) + first).strip())
        places.append(place)
    if keywords is not None:
        known = [cell_keywords(cell_text(cell), spaced=False) for cell in keywords]
        if len(known) != len(ids):
            raise InputError(f"There are {len(ids)} records but {len(known)} lists of keywords. Give one for each.")
    return Records(ids, parts_table(*np.array(parts, object).reshape(-1, 4).T), known, places, np.array(numbered, bool))
