"""Tables in memory, as data frames of text cells under plain column names."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, time
from itertools import batched, chain
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from crosstopic.errors import InputError
from crosstopic.io.headers import Required, column_name, no_header
from crosstopic.limits import LONGEST_DOCUMENT

BATCH = 20_000  # rows that are in memory at a time
_SURROGATE = re.compile("[\ud800-\udfff]")  # such as the half of an emoji that is left of a text cut short


def batches[T](values: Iterable[T], size: int = BATCH) -> Iterator[list[T]]:
    """Lists of `size` values and then the rest. There is always one, even if it is empty."""
    lists = map(list, batched(values, size, strict=False))
    return chain([next(lists, [])], lists)


def cell_text(value: Any) -> Any:
    """A cell as text: "" where it is missing, and 7 where a spreadsheet has 7.0. Lists and objects stay as they are."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value.replace("\0", ""))
    if isinstance(value, bytes):
        return cell_text(value.decode())
    if isinstance(value, list | dict):
        return value
    if isinstance(value, np.ndarray | tuple | set):
        return list(value)
    if pd.isna(value):
        return ""
    if isinstance(value, datetime) and value.time() == time():  # a spreadsheet has no dates without a time
        return str(value.date())
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _cells(values: pd.Series) -> NDArray[Any]:
    """`cell_text` of each, which plain texts and whole numbers do not need one by one."""
    kinds = set(map(type, cells := values.tolist()))
    if type(None) in kinds:
        kinds, cells = kinds - {type(None)} | {str}, ["" if cell is None else cell for cell in cells]
    with suppress(UnicodeError):
        if kinds == {list} or (kinds == {str} and b"\0" not in "".join(cells).encode()):
            return np.fromiter(cells, object, len(cells))
    return np.fromiter(map(str if kinds == {int} else cell_text, cells), object, len(cells))


def _with_metadata(frame: pd.DataFrame) -> pd.DataFrame:
    """The fields of Annif's `metadata` as columns. In it, a description stands beside the text as an abstract."""
    if list(frame.columns).count("metadata") != 1 or not any(isinstance(cell, dict) for cell in frame["metadata"]):
        return frame
    cells = (cell.items() if isinstance(cell, dict) else () for cell in frame["metadata"])
    fields = pd.DataFrame([{column_name(name): one for name, one in cell} for cell in cells], frame.index, dtype=object)
    fields = fields if "abstract" in fields else fields.rename(columns={"description": "abstract"})
    own = set(map(column_name, frame.columns))
    return pd.concat([frame.drop(columns="metadata"), fields[[name for name in fields if name not in own]]], axis=1)


def tidy(frame: pd.DataFrame, source: object, required: Required) -> pd.DataFrame:
    """A table with plain column names and text cells. Unnamed columns go, and so do those of images and the like."""
    frame = _with_metadata(frame)
    names = [column_name(name) for name in frame.columns]
    if not required.fit(names):
        raise no_header(source, required, frame.columns)
    columns = {}
    for position, name in enumerate(names):
        if name in columns:
            raise InputError(f"{source} has two columns called `{name}`. Rename or remove one.")
        if name:
            try:
                cells = _cells(frame.iloc[:, position])
            except UnicodeError:
                if required.fit([*names[:position], *names[position + 1 :]]) == required.fit(names):
                    continue
                raise InputError(f"{source}: `{name}` has bytes that are not UTF-8. Decode them first.") from None
            if max(map(len, cells.tolist()), default=0) > LONGEST_DOCUMENT:
                raise InputError(
                    f"{source}, row {frame.index[np.argmax(list(map(len, cells)))]}: `{name}` has over "
                    f"{LONGEST_DOCUMENT:,} characters, which is the limit. Split the document."
                )
            columns[name] = pd.Series(cells, frame.index, dtype=object)
    return pd.DataFrame(columns, index=frame.index)


def as_frame(data: Any, source: str = "The table") -> pd.DataFrame:
    """A pandas, Polars or Arrow table, a dict of columns, or an iterable of dicts, with its rows numbered from 1."""
    data = data.to_arrow() if hasattr(data, "to_arrow") else data
    data = data.to_pandas(integer_object_nulls=True) if hasattr(data, "to_pandas") else data
    try:
        frame = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, dtype=object)
    except (TypeError, ValueError) as error:
        raise InputError(f"{source} is not a table ({error}). Pass a data frame or a list of dicts.") from error
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def own_index(data: Any) -> pd.Index | None:
    """The index of a pandas frame or series, unless it is only the rows' places."""
    if isinstance(data, pd.DataFrame | pd.Series):
        return data.index if any(data.index.names) or not data.index.equals(pd.RangeIndex(len(data))) else None
    return None


def stacked(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Tables one under another, with empty cells where one lacks a column."""
    columns = list(dict.fromkeys(name for frame in frames for name in frame))
    return pd.concat([frame.assign(**{name: "" for name in columns if name not in frame}) for frame in frames])
