"""A column of dates as the days, weeks, months or years that they are in."""

import warnings

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from crosstopic.errors import InputError

PERIODS = {"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m", "year": "%Y"}
_ISO = r"(\d{4}(?:-\d\d(?:-\d\d)?)?)(?:[T ]\d\d:.*)?"
_UNIX = r"(\d{9,10})(?:\d{3}|\.\d+)?"  # seconds, or milliseconds
_ZONE = r"(?<=:\d\d) ?(?:[+-]\d\d:?\d\d|Z|GMT|UTC)\b"


def _guessed(cells: pd.Series, column: str) -> pd.Series:
    """In the one format that reads them all."""
    cells, readings = cells.str.replace(_ZONE, "", regex=True), list[pd.Series]()
    with warnings.catch_warnings(action="ignore"):  # that the day is first where it was not said to be
        tried = [(cell, first) for cell in cells.iloc[:: len(cells) // 20 + 1] for first in (False, True)]
        formats = {form for cell, first in tried if (form := guess_datetime_format(cell, first))}
    for form in sorted(form for form in formats if "%d" in form and not form.startswith(("%Y%d", "%Y/%d", "%Y.%d"))):
        readings.append(pd.to_datetime(cells, format=form, errors="coerce", utc=True).dt.tz_localize(None))
    whole = [dates for dates in readings if dates.notna().all()]
    if not whole:
        wrong = cells[max(readings, key=pd.Series.count).isna()] if readings else cells
        raise InputError(f"`{column}` has {wrong.iloc[0][:40]!r}, which is no date like the others. Write 2024-03-31.")
    if not all(dates.equals(whole[0]) for dates in whole):
        raise InputError(f"In `{column}`, {cells.iloc[0]!r} may have the day or the month first. Write 2024-03-31.")
    return whole[0]


def periods(cells: pd.Series, every: str, column: str) -> pd.Series:
    """Names that sort by time, such as 2024-03 and 2024-W09. A date counts as it is written, whatever its zone."""
    if every not in PERIODS:
        raise InputError(f"`every` is {every!r}. Give {', '.join(PERIODS)}.")
    codes, names = pd.factorize(cells)
    written = pd.Series(names, dtype="string[pyarrow]")
    if written.str.fullmatch(_ISO).all():
        days = written.str.slice(0, 10)
        if (coarse := days.str.len() < {"year": 4, "month": 7}.get(every, 10)).any():
            raise InputError(f"`{column}` has {days[coarse].iloc[0]!r}, which names no {every}. Give a longer period.")
        if (dates := pd.to_datetime(days, format="ISO8601", errors="coerce")).isna().any():
            raise InputError(f"`{column}` has {days[dates.isna()].iloc[0]!r}, which is no date. Correct it.")
    elif written.str.fullmatch(_UNIX).all():
        dates = pd.to_datetime(written.str.extract(_UNIX)[0].astype("int64"), unit="s")
    else:
        dates = _guessed(written, column)
    day_codes, days = pd.factorize(dates.dt.normalize())
    return pd.Series(days.strftime(PERIODS[every]).to_numpy()[day_codes[codes]], cells.index)


def first_days(names: pd.Series, every: str) -> pd.Series:
    """The date on which each of those periods begins."""
    monday = every == "week"
    return pd.to_datetime(names + "-1" * monday, format=PERIODS[every] + "-%u" * monday).dt.strftime(PERIODS["day"])
