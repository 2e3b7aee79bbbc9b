"""Every form that users have documents in, as tables with fixed column names, some rows at a time."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.columns import DocumentColumns
from crosstopic.io.files import read_text, text_files
from crosstopic.io.formats import read_batches
from crosstopic.io.headers import column_name
from crosstopic.io.tables import BATCH, as_frame, batches, tidy
from crosstopic.limits import LONGEST_DOCUMENT
from crosstopic.text.languages import UNDETERMINED, is_tag, language_key


def place(row: Any) -> str:
    """Where the user finds a row."""
    return f"{row['source']}, row {row['row']}"


def refuse(rows: pd.DataFrame, wrong: Any, problem: str) -> None:
    """Name the first wrong row, if there is one."""
    if np.any(wrong):
        raise InputError(f"{place(rows[np.asarray(wrong)].iloc[0])}: {problem}")


def _renamed(
    frames: Iterable[pd.DataFrame], source: object, language: str, columns: DocumentColumns, fitted: bool
) -> Iterator[pd.DataFrame]:
    """One table's batches with the columns `text`, or `item` and `count`, and the rest of `DocumentColumns`."""
    first = 1
    for table in frames:
        names = columns.found_in(table)
        for role in () if fitted else ("language", "id"):
            if role not in names and column_name(getattr(columns, role)) != role:
                raise InputError(f"{source} has no column `{getattr(columns, role)}`. Check the {role} column's name.")
        if "text" not in names or ("item" in table and "count" in table):
            names.pop("text", None)
            names |= {name: name for name in ("item", "count") if name in table}
        defaults: dict[str, Any] = {"language": language, "label": "", "embedding": "", "numbered": "id" not in names}
        defaults |= {} if "id" in names else {"id": list(map(str, range(first, first + len(table))))}
        cells = defaults | {role: table[name] for role, name in names.items()}
        rows = pd.DataFrame(cells | {"source": str(source), "row": table.index}, table.index, dtype=object)
        for role in sorted(set(names) - {"embedding"}):
            if pd.api.types.infer_dtype(rows[role]) != "string":
                refuse(rows, rows[role].map(type) != str, f"`{names[role]}` holds a list or an object. Give one text.")  # noqa: E721
        first += len(rows)
        yield rows


def _named(name: str, known: Sequence[str]) -> str:
    """The language that a file's or folder's name gives. To a fitted model, a name such as `new` gives none."""
    return name if not known or is_tag(name) or language_key(name) in map(language_key, known) else UNDETERMINED


def _folder(path: Path, known: Sequence[str], alone: bool) -> Iterator[pd.DataFrame]:
    """A folder of one language's texts, or a folder of such folders. `alone` says that it is the only input."""
    files = text_files(path)
    name = path.resolve().name if path.name in ("", "..") else path.name
    loose = [file for file in files.values() if len(file.parts) == 1]
    inner = {file.parts[0] for file in files.values() if len(file.parts) > 1}
    tagged = bool(inner) and all(map(is_tag, inner))
    nested = not is_tag(name) and (tagged or (alone and not loose))
    if nested and loose:
        raise InputError(f"{path / loose[0]} is in no language's folder. Move it, or give the folders one by one.")
    name = _named(name, known)
    for some in batches(files.items()):
        rows = {
            "text": [read_text(path / file, LONGEST_DOCUMENT) for _, file in some],
            "language": [file.parts[0] if nested else name for _, file in some],
            "id": [key.split("/", nested)[-1] for key, _ in some],
        }
        table = pd.DataFrame(rows, [file.as_posix() for _, file in some], dtype=object)
        yield from _renamed([table], path, name, DocumentColumns(), bool(known))


def _file(path: Path, columns: DocumentColumns, known: Sequence[str], alone: bool) -> Iterator[pd.DataFrame]:
    if path.is_dir():
        return _folder(path, known, alone)
    language = _named(Path(re.sub(r"(?i)\.gz$", "", path.name)).stem, known)
    return _renamed(read_batches(path, columns.required), path, language, columns, bool(known))


def source_rows(
    data: Any, columns: DocumentColumns, known: Sequence[str], language: str = UNDETERMINED
) -> Iterator[pd.DataFrame]:
    """The rows of `Path`s, a table or texts, or of a dict of those by language. `known` are a model's languages."""
    source = "The input" if language == UNDETERMINED else f"The input for {language}"
    if isinstance(data, str | bytes) or not (isinstance(data, Iterable | Path) or hasattr(data, "to_pandas")):
        raise InputError(f"{source} is one {type(data).__name__}. Pass a table, a list of texts, or a `Path`.")
    if isinstance(data, Mapping) and not {column_name(columns.text), "item"} & set(map(column_name, data)):
        for name, part in data.items():
            yield from (rows.assign(language=str(name)) for rows in source_rows(part, columns, known, str(name)))
        return
    if not (isinstance(data, Mapping) or hasattr(data, "columns")):
        data = [data] if isinstance(data, Path) else list(data)
        if all(isinstance(part, Path) for part in data):
            yield from (rows for path in data for rows in _file(path, columns, known, len(data) == 1))
            return
        if not isinstance(data[0], Mapping):
            data, columns = {"text": data}, DocumentColumns()
    frame = as_frame(data, source)
    slices = (frame.iloc[start : start + BATCH] for start in range(0, max(len(frame), 1), BATCH))
    tables = (tidy(part, source, columns.required) for part in slices)
    yield from _renamed(tables, source, language, columns, bool(known))
