"""The matcher's input as tables with fixed column names, some rows at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.columns import Column, Columns
from crosstopic.io.headers import column_name
from crosstopic.io.sources import Reader, Table
from crosstopic.progress import counted, log
from crosstopic.text.languages import UNDETERMINED, language_key

ROLES = ("id", "language", "title", "abstract", "text")
KEPT = "column "  # before the name of each of the user's own columns


def document_columns(
    given: Mapping[str, str], preferred: Mapping[str, str], labels: Iterable[str] = (), embedding: str | None = None
) -> Columns:
    """`labels` are names of which the first that a table has is read."""
    others = {
        "item": ["item"],
        "count": ["count"],
        "label": list(labels),
        "embedding": [embedding] if embedding else [],
    }
    return Columns(ROLES, given, preferred, {role: list(map(column_name, names)) for role, names in others.items()})


def place(row: Any) -> str:
    """Where the user finds a row."""
    return f"{row['source']}, row {row['row']}"


def refuse(rows: pd.DataFrame, wrong: Any, problem: str) -> None:
    """Name the first wrong row, if there is one."""
    if np.any(wrong):
        raise InputError(f"{place(rows[np.asarray(wrong)].iloc[0])}: {problem}")


def _plain(table: Table, name: str) -> Any:
    """A column that must hold one text in each cell."""
    if pd.api.types.infer_dtype(cells := table.cells[name]) not in ("string", "empty"):
        rows = pd.DataFrame({"source": table.source, "row": cells.index})
        refuse(rows, cells.map(type) != str, f"`{name}` holds a list or an object. Give one text.")  # noqa: E721
    return cells.to_numpy()


def _joined(table: Table, columns: list[Column]) -> Any:
    if len(cells := [_plain(table, column.name) for column in columns]) == 1:
        return cells[0]
    return np.array(["\n".join(filter(None, row)) for row in zip(*cells, strict=True)], object)


def _one_language(columns: list[Column], cells: Iterable[str], declared: str) -> tuple[str, str, bool]:
    """A row's text in its own language, or else in the one that has most, that language, and whether more is left."""
    filled = [(column, cell) for column, cell in zip(columns, cells, strict=True) if cell]
    own, groups = language_key(declared), defaultdict[str, list[tuple[Column, str]]](list)
    for column, cell in filled:
        groups[language_key(column.language or declared)].append((column, cell))
    if not groups:
        return "", declared, False
    chosen = max(groups, key=lambda key: (key == own != UNDETERMINED, sum(len(cell) for _, cell in groups[key])))
    (first, _), *_ = groups[chosen]
    overruled = first.stamped and own != UNDETERMINED
    language = declared if chosen == own or overruled else first.language
    return "\n".join(cell for _, cell in groups[chosen]), language, len(groups) > 1


def _texts(table: Table, declared: Any, left_out: Counter[str]) -> tuple[Any, Any]:
    """Each row's text and language."""
    columns = table.roles.texts
    if not any(column.language for column in columns):
        return _joined(table, columns), declared
    rows = zip(*(_plain(table, column.name) for column in columns), strict=True)
    texts, languages, more = zip(*map(partial(_one_language, columns), rows, declared, strict=True), strict=True)
    left_out[table.source] += sum(more)
    return np.array(texts, object), np.array(languages, object)


def _rows(table: Table, columns: Columns, left_out: Counter[str]) -> pd.DataFrame:
    """`text`, or `item` and `count`, and the rest. `name` is the file's or folder's, if no column has languages."""
    cells, roles, n = table.cells, table.roles, len(table.cells)
    others = {role: next(filter(cells.__contains__, names), None) for role, names in columns.others.items()}
    languages = np.full(n, "", object)
    for column in reversed(roles.columns.get("language", ())):
        languages = np.where((given := _plain(table, column.name)) == "", languages, given)
    ids = _plain(table, name) if (name := roles.name("id")) else list(map(str, range(table.first, table.first + n)))
    rows = {"id": ids, "numbered": not name, "name": "" if "language" in roles.columns else table.name}
    if others["item"] and (others["count"] or not roles.texts):
        rows |= {role: _plain(table, role) for role in ("item", "count") if others[role]}
    elif roles.texts:
        rows["text"], languages = _texts(table, languages, left_out)
    elif not columns.kept:
        raise InputError(f"{table.source} has no column of text. Name it with --text-column.")
    rows["label"] = _plain(table, others["label"]) if others["label"] else ""
    rows["embedding"] = cells[others["embedding"]] if others["embedding"] else ""
    if columns.kept:
        read = {others["embedding"], "marc", *(column.name for column in roles.texts)}
        rows |= {KEPT + name: cells[name].to_numpy() for name in cells if name not in read}
    return pd.DataFrame(
        rows | {"language": languages, "source": table.source, "row": cells.index}, cells.index, dtype=object
    )


def _is_by_language(data: Any, columns: Columns) -> bool:
    return isinstance(data, Mapping) and not columns.required.fit(data)


def source_rows(data: Any, reader: Reader, source: str = "The input") -> Iterator[pd.DataFrame]:
    """The rows of `Path`s, a table or texts, or of a dict of those by language."""
    if _is_by_language(data, reader.columns):
        for name, part in data.items():
            parts = source_rows(part, reader, f"The input for {name}")
            yield from (rows.assign(language=str(name), name="") for rows in parts)
        return
    left_out = Counter[str]()
    yield from (_rows(table, reader.columns, left_out) for table in reader.read(data, source) if len(table.cells))
    for name, number in (+left_out).items():
        message = "%s: only one language is read of %s with text in several. Choose it with --text-column."
        log.warning(message, name, counted(number, "row"))
