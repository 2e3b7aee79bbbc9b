"""Every format of tables becomes a table here, and nowhere else."""

import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import length_hint
from typing import Any
from zipfile import BadZipFile

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io import catalogues
from crosstopic.io.delimited import Rows, filled, split
from crosstopic.io.files import File, check_unpacked, open_bytes, open_text
from crosstopic.io.headers import NoHeaderError, Required, column_name, find_header, first_lines, names_on, no_header
from crosstopic.io.output import without_guards
from crosstopic.io.tables import BATCH, as_frame, batches, stacked, tidy
from crosstopic.io.workbooks import sheet_tables
from crosstopic.limits import LARGEST_FILE

type _Reader = Callable[[File, Required], Iterator[pd.DataFrame]]


def _under_header(rows: Rows, file: File, *, spills: bool) -> Iterator[pd.DataFrame]:
    """The table whose header is the first of the rows. Cells under no name are left out, and so are blank rows.

    Where a text with no quotes `spills` into the next cell, a row longer than the header may have none such at its end.
    """
    named = next(rows)[1]
    places = [place for place, name in enumerate(named) if column_name(name)]
    left, right, width = places[0], places[-1] + 1, len(named)

    def body() -> Rows:
        for number, cells in rows:
            if len(cells) != width:
                if spills and len(cells) > width and filled(cells[right:]):
                    raise InputError(
                        f"{file}, line {number}: {len(cells)} cells under a header of {width}. "
                        "Put quotes round any cell that contains the separator."
                    )
                cells = [*cells[:width], *[""] * (width - len(cells))]
            # A single column tells an empty text from a blank line by "", or by the row's number in front.
            has_cell = str(cells[left]).strip() or filled(cells[left:right])
            if has_cell or (spills and len(places) == 1 and (width == 1 or filled(cells[:left]))):
                yield number, cells

    for some in batches(body()):
        table = np.fromiter(chain.from_iterable(cells for _, cells in some), object, len(some) * width)
        numbers = np.array([number for number, _ in some], int)
        yield pd.DataFrame(table.reshape(-1, width), numbers, named, dtype=object, copy=False)


def _delimited(file: File, required: Required) -> Iterator[pd.DataFrame]:
    with open_text(file) as text:
        lines = first_lines(text)
        found = [names_on(line, required) for line in lines]
        if (start := find_header([names for names, _ in found], required)) is None:
            raise no_header(file, required, next((names for names, _ in found if any(names)), []))
        names, separator = found[start]
        rows = split(chain(lines[start:], text), file, separator, len(names), first=start + 1)
        yield from map(without_guards, _under_header(rows, file, spills=True))


def _bounded(reader: _Reader) -> _Reader:
    """Parquet and xlsx hold a repeated text once, so only their cells tell what they unpack to."""

    def read(file: File, required: Required) -> Iterator[pd.DataFrame]:
        size = 0
        for frame in reader(file, required):
            size += frame.size + sum(map(length_hint, frame.to_numpy().ravel("K").tolist()))
            check_unpacked(file, size)
            yield frame

    return read


@_bounded
def _workbook(file: File, required: Required) -> Iterator[pd.DataFrame]:
    with open_bytes(file, LARGEST_FILE) as content:
        for name, rows in (tables := sheet_tables(file, content, required)).items():
            for frame in _under_header(rows, file, spills=False):
                yield frame.set_axis([f"{row} of sheet {name}" for row in frame.index]) if len(tables) > 1 else frame


def _arrow_cells(column: Any) -> Any:
    """A column as Python's objects, in which a text that is stored once stays one."""
    if hasattr(column, "dictionary"):
        used = column.indices.dictionary_encode(null_encoding="encode")
        return _arrow_cells(column.dictionary.take(used.dictionary))[used.indices]
    return np.fromiter(column.to_pylist(), object, len(column))


def _repeats(schema: Any, groups: Sequence[Any]) -> Iterator[str]:
    """The columns that are a dictionary and a few bytes a row. Reading any other as a dictionary would be slow."""
    for place, column in enumerate(schema):
        chunks = [group.column(place) for group in groups]
        plain = all(chunk.has_dictionary_page and "DELTA" not in "".join(chunk.encodings) for chunk in chunks)
        small = sum(chunk.total_compressed_size - 16 * chunk.num_values for chunk in chunks) < 0
        if plain and small and not column.max_repetition_level:
            yield column.path


@_bounded
def _parquet(file: File, required: Required) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile, read_metadata

    with open_bytes(file) as content:
        about, first = read_metadata(content), 1
        groups = list(map(about.row_group, range(about.num_row_groups)))
        check_unpacked(file, sum(group.total_byte_size for group in groups))
        parquet = ParquetFile(content, metadata=about, read_dictionary=list(_repeats(about.schema, groups)))
        # pandas keeps an index of consecutive numbers as its first number and its step.
        ranges = (parquet.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        ranges = [one for one in ranges if isinstance(one, dict) and one["name"] not in (None, *about.schema.names)]
        if not about.num_rows:
            yield pd.DataFrame(columns=parquet.schema_arrow.names)
        for part in parquet.iter_batches(BATCH):
            cells, rows = np.array(list(map(_arrow_cells, part.columns))).T, range(first, first + len(part))
            frame = pd.DataFrame(cells, rows, part.schema.names, dtype=object, copy=False)
            yield frame.assign(**{one["name"]: one["start"] + one["step"] * (frame.index - 1) for one in ranges})
            first += len(part)


def _values(text: str, file: File, first_line: int) -> list[Any]:
    """The JSON values in a text, one after another."""
    values, decoder, blank = [], json.JSONDecoder(), re.compile(r"[\s\ufeff]*")
    position = next(blank.finditer(text)).end()
    while position < len(text):
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            line = first_line + error.lineno - 1
            raise InputError(f"{file}, line {line}: this is not JSON ({error.msg}). Correct it.") from error
        values.append(value)
        position = next(blank.finditer(text, end)).end()
    return values


def _row_lists(value: dict[str, Any]) -> list[Any]:
    """The rows in an answer of an API, such as `{"data": [{…}, …], "meta": {…}}`."""
    lists = (value.get(name) for name in ("data", "items", "records", "results", "documents") if "text" not in value)
    return [rows for rows in lists if isinstance(rows, list) and all(isinstance(row, dict) for row in rows)]


def _unwrapped(row: dict[str, Any]) -> dict[str, Any]:
    """The fields of a row such as `{"tweet": {…}}`."""
    name, inner = next(iter(row.items()), ("", None))
    return inner if len(row) == 1 and isinstance(inner, dict) and name != "metadata" else row


def is_columns(value: dict[str, Any]) -> bool:
    """Whether a JSON object is a table, and not one row."""
    columns = "metadata" not in value and all(isinstance(column, list | dict) for column in value.values())
    return columns or bool(_row_lists(value))


def _objects(file: File, required: Required) -> Iterator[pd.DataFrame]:
    """JSON Lines, a JSON list of objects, or a JSON object of columns."""
    first = 1
    whole = file.format == ".json"
    with open_text(file, LARGEST_FILE if whole else np.inf) as text:
        for number, lines in enumerate([[text.read()]] if whole else batches(text)):
            rows = _values("".join(lines), file, 1 + number * BATCH)
            only = rows[0] if len(rows) == 1 else None
            if isinstance(only, dict) and len(lists := _row_lists(only)) == 1:
                only = lists[0]
            if whole and isinstance(only, dict) and is_columns(only):
                yield as_frame(only, str(file))
                continue
            rows = only if isinstance(only, list) else rows
            for row in (place for place, value in enumerate(rows, first) if not isinstance(value, dict)):
                error = NoHeaderError if row == 1 else InputError
                raise error(f'{file}, row {row} is not a JSON object. Write each row like {{"text": "…"}}.')
            if rows or not number:
                named = [{column_name(name): cell for name, cell in _unwrapped(row).items()} for row in rows]
                yield pd.DataFrame(named, range(first, first + len(rows)), dtype=object)
            first += len(rows)


_READERS = dict.fromkeys([".parquet", ".pq"], _parquet) | dict.fromkeys([".json", ".jsonl", ".ndjson"], _objects)
_READERS |= dict.fromkeys([".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"], _workbook)
_READERS |= dict.fromkeys(catalogues.FORMATS, catalogues.frames)
TABLE_FORMATS = {".csv", ".tsv", ".tab", *_READERS}


def read_batches(file: File, required: Required) -> Iterator[pd.DataFrame]:
    """A file of any table format as text cells, some rows at a time.

    The index is where to find each row in the file: its line, or its number where the format has no lines.
    """
    kind = file.format
    try:
        frames = _READERS.get(kind, _delimited)(file, required)
        yield tidy(next(frames, pd.DataFrame()), file, required)
        yield from (tidy(frame, file, required) for frame in frames)
    except InputError:
        raise
    except (ValueError, KeyError, OverflowError, RecursionError, BadZipFile, SyntaxError, zlib.error) as error:
        raise InputError(f"{file} is not a valid {kind} file ({error}). Save it again.") from error


def read_table(file: File, required: Required) -> pd.DataFrame:
    """All of `read_batches` in one table."""
    return stacked(list(read_batches(file, required)))
