"""CSV for programs and spreadsheets alike."""

import csv
import re
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import Any, TextIO

import pandas as pd

_FORMULA = re.compile(r"(?![+-]\d+(\.\d+)?\Z)(\s*[=+\-@]|[\t\r])")  # a signed number is none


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
