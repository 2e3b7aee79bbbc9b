"""Tables in and out: every file format becomes a data frame of text cells here, and nowhere else."""

import csv
import json
import re
import unicodedata
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO, TypeVar
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.files import check_size, check_unpacked, file_format, open_bytes, open_text
from crosstopic.limits import LARGEST_FILE, LONGEST_DOCUMENT

T = TypeVar("T")
Rows = Iterator[tuple[int, Sequence[Any]]]  # each row's number and cells
# The columns that a table must have: any one of these groups. A name that ends in * is a prefix.
# A group that holds another adds no demand, but tells a header from a title or a legend that only has the smaller.
Required = Sequence[Sequence[str]]

BATCH = 20_000  # rows that are in memory at a time
_HEADER_ROWS = 100  # how far down a header may be
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")  # a signed number is none
_SURROGATE = re.compile("[\ud800-\udfff]")  # such as the half of an emoji that is left of a text cut short
_SEPARATOR = re.compile(r"[,;\t|]")


def column_name(name: object) -> str:
    """Column names match whatever their letter case or surrounding spaces."""
    return unicodedata.normalize("NFC", str(name)).strip().strip("\ufeff").lower()


def batches(values: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    """Lists of `size` values and then the rest. There is always one, even if it is empty."""
    values = iter(values)
    return chain([list(islice(values, size))], iter(lambda: list(islice(values, size)), []))


def cell_text(value: Any) -> Any:
    """A cell as text: "" where it is missing, and 7 where a spreadsheet has 7.0. Lists and objects stay as they are."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value.replace("\0", ""))
    if isinstance(value, list | dict):
        return value
    if isinstance(value, np.ndarray | tuple | set):
        return list(value)
    if pd.isna(value):
        return ""
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _fit(names: Iterable[str], required: Required) -> int:
    """One more than the size of the largest group that the names have all of, or 0 if there is none."""
    names = set(names)

    def present(column: str) -> bool:
        return any(name.startswith(column[:-1]) for name in names) if column.endswith("*") else column in names

    return max((1 + len(group) for group in required if all(map(present, group))), default=0)


def _no_header(source: object, required: Required, found: Iterable[object]) -> InputError:
    least = [group for group in required if not any(set(other) < set(group) for other in required)]
    wanted = " or ".join(" and ".join(f"`{column}`" for column in group) for group in least)
    seen = ", ".join([str(name)[:30] for name in found if str(name)][:12]) or "nothing"
    return InputError(f"{source} has no column {wanted} (it starts with: {seen}). Add or rename the columns.")


def _cells(values: list[Any]) -> list[Any]:
    """`cell_text` of each, which plain texts and whole numbers do not need one by one."""
    if set(map(type, values)) <= {str, int}:
        texts = list(map(str, values))
        with suppress(UnicodeError):
            if b"\0" not in "".join(texts).encode():
                return texts
    return list(map(cell_text, values))


def tidy(frame: pd.DataFrame, source: object, required: Required = ((),)) -> pd.DataFrame:
    """A table with plain column names and text cells. Unnamed columns go."""
    names = [column_name(name) for name in frame.columns]
    if not _fit(names, required):
        raise _no_header(source, required, frame.columns)
    columns = {}
    for position, name in enumerate(names):
        if name in columns:
            raise InputError(f"{source} has two columns called `{name}`. Rename or remove one.")
        if name:
            values = frame.iloc[:, position].tolist()
            cells = _cells(values)
            if max(map(len, cells), default=0) > LONGEST_DOCUMENT:
                raise InputError(
                    f"{source}, row {frame.index[np.argmax(list(map(len, cells)))]}: `{name}` has over "
                    f"{LONGEST_DOCUMENT:,} characters, which is the limit. Split the document."
                )
            columns[name] = pd.Series(cells, frame.index, dtype=object)
    return pd.DataFrame(columns, index=frame.index)


def as_frame(data: Any, source: str = "The table") -> pd.DataFrame:
    """A pandas, Polars or Arrow table, a dict of columns, or an iterable of dicts, with its rows numbered from 1."""
    data = data.to_pandas() if hasattr(data, "to_pandas") else data
    try:
        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, dtype=object)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} is not a table ({error}). Pass a data frame or a list of dicts.") from error
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _find_header(rows: Sequence[Sequence[Any]], required: Required) -> int | None:
    """The first row that names the most required columns, unless it is a row of data that happens to say `text`."""
    filled = [[name for cell in row if (name := column_name(cell))] for row in rows]
    fits = [_fit(names, required) for names in filled]
    if not any(fits):
        return None
    names = filled[number := fits.index(max(fits))]
    like_data = max(fits) == 2 and any(name.isdecimal() or name.count(" ") > 2 for name in names)
    return None if like_data and len(names) in map(len, filled[:number]) else number


def _split(text: TextIO, path: Path, required: Required) -> Rows:
    """The rows from the header down, with their line numbers. The header shows what separates the cells."""
    lines = [line.removeprefix("\ufeff") for line in islice(text, _HEADER_ROWS)]
    cells = [[cell.strip().strip('"') for cell in _SEPARATOR.split(line[:100_000])] for line in lines]
    if (start := _find_header(cells, required)) is None:
        raise _no_header(path, required, next(filter(any, cells), []))
    separator = max("\0\t;,|", key=re.sub(r'"[^"]*"', "", lines[start]).count)  # a single column has none
    csv.field_size_limit(2 * LONGEST_DOCUMENT)
    parse, (source, behind) = (
        partial(csv.reader, delimiter=separator, skipinitialspace=True),
        tee(chain(lines[start:], text)),
    )
    # Files of tabs or of one column are often written with no quoting, so that a quote may be ordinary text.
    # It must be well formed only if it takes in more lines.
    reader, number, width = parse(source, strict=separator in ",;|"), start + 1, len(lines[start].split(separator))
    try:
        for row in reader:
            if len(taken := list(islice(behind, start + reader.line_num + 1 - number))) > 1:
                next(parse(taken, strict=True))
                if separator == "\t" and any(0 < cell.count("\n") * (width - 1) <= cell.count("\t") for cell in row):
                    raise csv.Error("a quotation runs on into the next rows")
            if row and (width == 1 or any(map(str.strip, row))):  # in a single column, "" is an empty cell
                yield number, row
            number += len(taken)
    except csv.Error as error:
        raise InputError(f'{path}, line {number}: {error}. Quote the whole cell, and double each " in it.') from error


def _under_header(rows: Rows, path: Path, *, spills: bool) -> Iterator[pd.DataFrame]:
    """The table whose header is the first of the rows. Cells under no name are left out.

    Where a text with no quotes `spills` into the next cell, a row longer than the header may have none such at its end.
    """
    named = next(rows)[1]
    width = max(place for place, name in enumerate(named, 1) if column_name(name))
    for batch in batches(rows):
        body = {}
        for number, cells in batch:
            if spills and len(cells) > len(named) and "".join(cells[width:]).strip():
                raise InputError(
                    f"{path}, line {number}: {len(cells)} cells under a header of {len(named)}. "
                    "Put quotes round any cell that contains the separator."
                )
            if len(cells) <= width or "".join(map(str, cells[:width])).strip():
                body[number] = cells if len(cells) == width else [*cells[:width], *[""] * (width - len(cells))]
        yield pd.DataFrame(list(body.values()), list(body), named[:width], dtype=object)


def _delimited(path: Path, required: Required) -> Iterator[pd.DataFrame]:
    with open_text(path) as text:
        yield from _under_header(_split(text, path, required), path, spills=True)


def _filled_rows(sheet: Any) -> Rows:
    from openpyxl.cell.cell import ERROR_CODES

    sheet.reset_dimensions()  # one stray cell far away would otherwise pad every row out to it
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        row = ["" if cell is None or cell in ERROR_CODES else cell for cell in cells]  # such as a failed look-up's #N/A
        if "".join(map(str, row)).strip():
            yield number, row


def _workbook(path: Path, required: Required) -> Iterator[pd.DataFrame]:
    from openpyxl import load_workbook

    with open_bytes(path) as file:
        check_unpacked(path, size := sum(member.file_size for member in ZipFile(file).infolist()))
        check_size(path, size, LARGEST_FILE)
        tables, fits, firsts = {}, {}, list[Any]()
        for sheet in load_workbook(file, read_only=True, data_only=True, keep_links=False).worksheets:
            head = list(islice(rows := _filled_rows(sheet), _HEADER_ROWS))
            firsts += [cell for _, cells in head[:1] for cell in cells]
            if (start := _find_header([cells for _, cells in head], required)) is not None:
                tables[sheet.title] = chain(head[start:], rows)
                fits[sheet.title] = _fit(map(column_name, head[start][1]), required)
        tables = {name: rows for name, rows in tables.items() if fits[name] == max(fits.values())}
        if len(tables) > 1:
            raise InputError(
                f"{path} has a table on each of the sheets {', '.join(tables)}. Save each as its own file."
            )
        if not tables:
            raise _no_header(path, required, firsts)
        yield from _under_header(next(iter(tables.values())), path, spills=False)


def _parquet(path: Path, required: Required) -> Iterator[pd.DataFrame]:
    from pyarrow.parquet import ParquetFile

    with open_bytes(path) as file:
        parquet, first = ParquetFile(file), 1
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        check_unpacked(path, sum(group.total_byte_size for group in groups))
        for batch in parquet.iter_batches(BATCH) if parquet.metadata.num_rows else [parquet.read()]:
            yield batch.to_pandas(ignore_metadata=True, integer_object_nulls=True).set_axis(
                range(first, first + len(batch))
            )
            first += len(batch)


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
    except (ValueError, KeyError, RecursionError, BadZipFile, SyntaxError, zlib.error) as error:
        raise InputError(f"{path} is not a valid {kind} file ({error}). Save it again.") from error


def read_table(path: Path, required: Required) -> pd.DataFrame:
    """All of `read_batches` in one table."""
    return joined(list(read_batches(path, required)))


def joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables one under another, with empty cells where one lacks a column."""
    columns = list(dict.fromkeys(name for frame in frames for name in frame))
    return pd.concat([frame.assign(**{name: "" for name in columns if name not in frame}) for frame in frames])


def _written(column: pd.Series) -> list[Any]:
    """A column's cells, with a leading ' on text that a spreadsheet would run as a formula."""
    cells: list[Any] = column.to_numpy(object, na_value="").tolist()
    if pd.api.types.is_float_dtype(column):
        return [cell if cell == "" else f"{cell:.6g}" for cell in cells]
    if pd.api.types.is_numeric_dtype(column):
        return cells
    formulas = set(filter(_FORMULA.match, map(str, set(cells))))
    return ["'" + cell if cell in formulas else cell for cell in cells] if formulas else cells


def write_csv(frame: pd.DataFrame, target: Path | TextIO, *, header: bool = True) -> None:
    """Write UTF-8 CSV in which users' text stays text."""
    with target.open("w", encoding="utf-8", newline="") if isinstance(target, Path) else nullcontext(target) as file:
        rows = zip(*(_written(column) for _, column in frame.items()), strict=True)
        # The writer quotes a lone \r only if its own lines end in one, so that is taken off afterwards.
        lines = SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n"))
        csv.writer(lines).writerows(chain([frame.columns] * header, rows))
