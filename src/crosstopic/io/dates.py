"""A column of dates as the days, weeks, months or years that they are in."""

import re
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from pandas.tseries.api import guess_datetime_format

from crosstopic.errors import InputError
from crosstopic.models.views import Ints
from crosstopic.progress import counted, log

MOST_UNREAD = 0.01  # of the documents, which may have something other than a date, such as "n.d."
PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}
_ISO = r"(\d{4}(?:-\d\d(?:-\d\d)?)?)(?:[T ]\d\d:.*)?"
_UNIX = r"(\d{9,10})(?:\d{3}|\.\d+)?"  # seconds, or milliseconds
_ZONE = r"(?<=:\d\d) ?(?:[+-]\d\d:?\d\d|Z|GMT|UTC)\b"


def _readings(cells: pd.Series) -> Iterator[pd.Series]:
    """The cells as dates in each format that some of them have, with NaT for the rest."""
    yield pd.to_datetime(cells.str.slice(0, 10).where(cells.str.fullmatch(_ISO)), format="ISO8601", errors="coerce")
    yield pd.to_datetime(pd.to_numeric(cells.str.extract(f"^{_UNIX}$")[0]), unit="s")
    cells = cells.str.replace(_ZONE, "", regex=True)
    with warnings.catch_warnings(action="ignore"):  # that the day is first where it was not said to be
        tried = [(cell, first) for cell in cells.iloc[:: len(cells) // 20 + 1] for first in (False, True)]
        formats = {form for cell, first in tried if (form := guess_datetime_format(cell, first))}
    for form in sorted(form for form in formats if "%d" in form and not re.match(r"%Y.?%d", form)):
        yield pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.tz_localize(None)


def _dates(cells: pd.Series, counts: Ints, column: str) -> pd.Series:
    """In the format that reads most. `counts` are the documents that have each cell."""
    readings = list[pd.Series]()
    for dates in _readings(cells):
        readings.append(dates.dt.normalize().dt.as_unit("s"))
        if len(readings) == 1 and counts[dates.isna()].sum() <= MOST_UNREAD * counts.sum():
            break
    best = max(readings, key=lambda dates: counts[dates.notna()].sum())
    if unread := int(counts[best.isna()].sum()):
        wrong = f"`{column}` has {cells[best.isna()].iloc[0][:40]!r}, which is no date"
        if unread > MOST_UNREAD * counts.sum():
            raise InputError(f"{wrong}{' like the others' * bool(best.count())}. Write dates as 2024-03-31.")
        log.warning("%s. Left out %s like that.", wrong, counted(unread, "document"))
    if any(dates.count() == best.count() and not dates.equals(best) for dates in readings):
        example = cells[best.notna()].iloc[0]
        raise InputError(f"In `{column}`, {example!r} may have the day or the month first. Write dates as 2024-03-31.")
    return best


def periods(cells: pd.Series, every: str, column: str) -> pd.Series:
    """Names that sort by time, such as 2024-03 and 2024-W09, or "". A date counts as written, whatever its zone."""
    if every not in PERIODS:
        raise InputError(f"`every` is {every!r}. Give {', '.join(PERIODS)}.")
    codes, names = pd.factorize(cells)
    written = pd.Series(names, dtype="string[pyarrow]")
    if (coarse := written.str.fullmatch(_ISO) & (written.str.len() < {"year": 4, "month": 7}.get(every, 10))).any():
        raise InputError(f"`{column}` has {written[coarse].iloc[0]!r}, which names no {every}. Give a longer period.")
    day_codes, days = pd.factorize(_dates(written, np.bincount(codes), column))
    return pd.Series(np.append(days.strftime(PERIODS[every]).to_numpy(), "")[day_codes[codes]], cells.index)


def first_days(names: pd.Series, every: str) -> pd.Series:
    """The date on which each of those periods begins."""
    monday = every == "week"
    return pd.to_datetime(names + "-1" * monday, format=PERIODS[every] + "-%u" * monday).dt.strftime(PERIODS["day"])
