"""Every file format becomes a table here, and nowhere else."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from operator import length_hint
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.delimited import Rows, split
from crosstopic.io.files import check_size, check_unpacked, file_format, open_bytes, open_text
from crosstopic.io.headers import HEADER_ROWS, Required, column_name, find_header, first_lines, fit, names_on, no_header
from crosstopic.io.tables import BATCH, as_frame, batches, stacked, tidy
from crosstopic.limits import LARGEST_FILE

type _Reader = Callable[[Path, Required], Iterator[pd.DataFrame]]


def _filled(cells: Iterable[Any]) -> bool:
    return any(map(str.strip, map(str, cells)))


def _under_header(rows: Rows, path: Path, *, spills: bool) -> Iterator[pd.DataFrame]:
    """The table whose header is the first of the rows. Cells under no name are left out, and so are blank rows.

    Where a text with no quotes `spills` into the next cell, a row longer than the header may have none such at its end.
    """
    named = next(rows)[1]
    places = [place for place, name in enumerate(named) if column_name(name)]
    left, right, width = places[0], places[-1] + 1, len(named)

    def body() -> Rows:
        for number, cells in rows:
            if len(cells) != width:
                if spills and len(cells) > width and _filled(cells[right:]):
                    raise InputError(
                        f"{path}, line {number}: {len(cells)} cells under a header of {width}. "
                        "Put quotes round any cell that contains the separator."
                    )
                cells = [*cells[:width], *[""] * (width - len(cells))]
            # A single column tells an empty text from a blank line by "", or by the row's number in front.
            filled = str(cells[left]).strip() or _filled(cells[left:right])
            if filled or (spills and len(places) == 1 and (width == 1 or _filled(cells[:left]))):
                yield number, cells

    for some in batches(body()):
        table = np.fromiter(chain.from_iterable(cells for _, cells in some), object, len(some) * width)
        numbers = np.array([number for number, _ in some], int)
        yield pd.DataFrame(table.reshape(-1, width), numbers, named, dtype=object, copy=False)


def _delimited(path: Path, required: Required) -> Iterator[pd.DataFrame]:
    with open_text(path) as text:
        lines = first_lines(text)
        found = [names_on(line, required) for line in lines]
        if (start := find_header([names for names, _ in found], required)) is None:
            raise no_header(path, required, next((names for names, _ in found if any(names)), []))
        names, separator = found[start]
        rows = split(chain(lines[start:], text), path, separator, len(names), first=start + 1)
        yield from _under_header(rows, path, spills=True)


def _bounded(reader: _Reader) -> _Reader:
    """Parquet and xlsx hold a repeated text once, so only their cells tell what they unpack to."""

    def read(path: Path, required: Required) -> Iterator[pd.DataFrame]:
        size = 0
        for frame in reader(path, required):
            size += frame.size + sum(map(length_hint, frame.to_numpy().ravel("K").tolist()))
            check_unpacked(path, size)
            yield frame

    return read


def _filled_rows(sheet: Any) -> Rows:
    from openpyxl.cell.cell import ERROR_CODES

    sheet.reset_dimensions()  # one stray cell far away would otherwise pad every row out to it
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        row = ["" if cell is None or cell in ERROR_CODES else cell for cell in cells]  # such as a failed look-up's #N/A
        if _filled(row):
            yield number, row


@_bounded
def _workbook(path: Path, required: Required) -> Iterator[pd.DataFrame]:
    from openpyxl import load_workbook

    with open_bytes(path) as file:
        check_unpacked(path, size := sum(member.file_size for member in ZipFile(file).infolist()))
        check_size(path, size, LARGEST_FILE)
        tables, fits, firsts = {}, {}, list[Any]()
        for sheet in load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets:
            head = list(islice(rows := _filled_rows(sheet), HEADER_ROWS))
            firsts += [cell for _, cells in head[:1] for cell in cells]
            if (start := find_header([cells for _, cells in head], required)) is not None:
                tables[sheet.title] = chain(head[start:], rows)
                fits[sheet.title] = fit(map(column_name, head[start][1]), required)
        tables = {name: rows for name, rows in tables.items() if fits[name][0] == max(fits.values())[0]}
        if len(tables) > 1:
            sheets = ", ".join(tables)
            raise InputError(f"{path} has a table on each of the sheets {sheets}. Save each as its own file.")
        if not tables:
            raise no_header(path, required, firsts)
        yield from _under_header(next(iter(tables.values())), path, spills=False)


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
def _parquet(path: Path, required: Required) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile, read_metadata

    with open_bytes(path) as file:
        about, first = read_metadata(file), 1
        groups = list(map(about.row_group, range(about.num_row_groups)))
        check_unpacked(path, sum(group.total_byte_size for group in groups))
        parquet = ParquetFile(file, metadata=about, read_dictionary=list(_repeats(about.schema, groups)))
        if not about.num_rows:
            yield pd.DataFrame(columns=parquet.schema_arrow.names)
        for part in parquet.iter_batches(BATCH):
            cells, rows = np.array(list(map(_arrow_cells, part.columns))).T, range(first, first + len(part))
            yield pd.DataFrame(cells, rows, part.schema.names, dtype=object, copy=False)
            first += len(part)


def _values(text: str, path: Path, first_line: int) -> list[Any]:
    """The JSON values in a text, one after another."""
    values, decoder, blank = [], json.JSONDecoder(), re.compile(r"[\s\ufeff]*")
    position = next(blank.finditer(text)).end()
    while position < len(text):
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            line = first_line + error.lineno - 1
            raise InputError(f"{path}, line {line}: this is not JSON ({error.msg}). Correct it.") from error
        values.append(value)
        position = next(blank.finditer(text, end)).end()
    return values


def _objects(path: Path, required: Required) -> Iterator[pd.DataFrame]:
    """JSON Lines, a JSON list of objects, or a JSON object of columns."""
    first = 1
    whole = file_format(path) == ".json"
    with open_text(path, LARGEST_FILE if whole else np.inf) as text:
        for number, lines in enumerate([[text.read()]] if whole else batches(text)):
            rows = _values("".join(lines), path, 1 + number * BATCH)
            only = rows[0] if len(rows) == 1 else None
            if isinstance(only, dict) and all(isinstance(column, list | dict) for column in only.values()):
                yield as_frame(only, str(path))
                continue
            rows = only if isinstance(only, list) else rows
            for row in (place for place, value in enumerate(rows, first) if not isinstance(value, dict)):
                raise InputError(f'{path}, row {row} is not a JSON object. Write each row like {{"text": "…"}}.')
            if rows or not number:
                named = [{column_name(name): cell for name, cell in row.items()} for row in rows]
                yield pd.DataFrame(named, range(first, first + len(rows)), dtype=object)
            first += len(rows)


_READERS = {".parquet": _parquet, ".pq": _parquet, ".xlsx": _workbook, ".xlsm": _workbook}
_READERS |= dict.fromkeys([".json", ".jsonl", ".ndjson"], _objects)


def read_batches(path: Path, required: Required) -> Iterator[pd.DataFrame]:
    """A CSV, TSV, JSON, JSON Lines, Parquet or xlsx file, plain or gzipped, as text cells, some rows at a time.

    The index is where to find each row in the file: its line, or its number where the format has no lines.
    """
    kind = file_format(path)
    try:
        frames = _READERS.get(kind, _delimited)(path, required)
        yield tidy(next(frames, pd.DataFrame()), path, required)
        yield from (tidy(frame, path, required) for frame in frames)
    except InputError:
        raise
    except (ValueError, KeyError, OverflowError, RecursionError, BadZipFile, SyntaxError, zlib.error) as error:
        raise InputError(f"{path} is not a valid {kind} file ({error}). Save it again.") from error


def read_table(path: Path, required: Required) -> pd.DataFrame:
    """All of `read_batches` in one table."""
    return stacked(list(read_batches(path, required)))
