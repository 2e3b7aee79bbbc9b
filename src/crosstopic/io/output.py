"""Tables going out: as CSV that is safe in a spreadsheet, or exactly, as JSON Lines or Parquet."""

import csv
import re
from collections.abc import Callable, Iterable
from contextlib import nullcontext
from itertools import chain
from operator import methodcaller
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import pandas as pd

# A signed number is no formula. One that has the guard already gets another, so that it too is read back as it was.
_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)'*(\s*[=+\-@]|[\t\r])")


def _written(column: pd.Series) -> list[Any]:
    """A column's cells, with a leading ' on text that a spreadsheet would run as a formula."""
    cells: list[Any] = column.to_numpy(object, na_value="").tolist()
    if pd.api.types.is_float_dtype(column):
        return [cell if cell == "" else f"{cell:.6g}" for cell in cells]
    if pd.api.types.is_numeric_dtype(column):
        return cells
    formulas = set(filter(_FORMULA.match, map(str, set(cells))))
    return ["'" + cell if cell in formulas else cell for cell in cells] if formulas else cells


def without_guards(frame: pd.DataFrame) -> pd.DataFrame:
    """The cells that `write_csv` was given, from those that it wrote."""
    for place, cells in enumerate(frame.to_numpy().T.tolist()):
        if any(map(methodcaller("startswith", "'"), cells)):
            frame.iloc[:, place] = [cell[cell[:1] == "'" and bool(_FORMULA.match(cell, 1)) :] for cell in cells]
    return frame


def write_csv(frame: pd.DataFrame, target: Path | TextIO, *, header: bool = True) -> None:
    """Write UTF-8 CSV in which users' text stays text."""
    with target.open("w", encoding="utf-8", newline="") if isinstance(target, Path) else nullcontext(target) as file:
        rows = zip(*(_written(column) for _, column in frame.items()), strict=True)
        # The writer quotes a lone \r only if its own lines end in one, so that is taken off afterwards.
        lines = SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n"))
        csv.writer(lines).writerows(chain([frame.columns] * header, rows))


def _stream_csv(tables: Iterable[pd.DataFrame], target: TextIO) -> None:
    for number, table in enumerate(tables):
        lists = {
            name: cells.map("; ".join)
            for name, cells in table.items()
            if any(isinstance(one, list) for one in cells[:1])
        }
        write_csv(table.assign(**lists), target, header=not number)


def _stream_lines(tables: Iterable[pd.DataFrame], target: TextIO) -> None:
    target.writelines(table.to_json(orient="records", lines=True, force_ascii=False) for table in tables if len(table))


def _write_parquet(tables: Iterable[pd.DataFrame], target: TextIO) -> None:
    first, *others = tables
    filled = [table for table in (first, *others) if len(table)] or [first]
    target.buffer.write(pd.concat(filled).to_parquet(index=False))


WRITERS: dict[str, Callable[[Iterable[pd.DataFrame], TextIO], None]] = {
    "csv": _stream_csv,
    "jsonl": _stream_lines,
    "parquet": _write_parquet,
}
