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
_ISO = r"\d{4}(?:-\d\d?(?:-\d\d?)?)?"
_UNIX = r"^(\d{10}|\d{9}(?!\d))(?:\d{3}|\.\d+)?$"  # seconds, or milliseconds
_TIME = r"(?i)[T ,]+\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AP]M)?(?: ?(?:[+-]\d\d(?::?\d\d)?|Z|[A-Z]{3,4})\b)?"
_SHORT_YEARS = [between.join(parts) for between in "/.-" for parts in (("%d", "%m", "%y"), ("%m", "%d", "%y"))]
_UNGUESSED = [*_SHORT_YEARS, "%d-%b-%y", "%Y%m%d%H", "%Y%m%d%H%M", "%Y%m%d%H%M%S"]  # by pandas


def _plain(cells: pd.Series) -> pd.Series:
    """Without the time of day, and in ISO's form where the year comes first or a month has only its name and year."""
    cells = cells.str.replace(_TIME, "", regex=True).str.replace(r"^(\d{4})\.0$", r"\1", regex=True)
    cells = cells.mask(
        cells.str.match(r"\d{4}[/.年]"), cells.str.rstrip("年月日").str.replace("[/.年月]", "-", regex=True)
    )
    months = cells.where(cells.str.fullmatch(r"[A-Za-z]{3,9} \d{4}")).str.replace(r"^(\w{3})\w*", r"\1", regex=True)
    return (
        pd.to_datetime(months, format="%b %Y", errors="coerce").dt.strftime("%Y-%m").astype(cells.dtype).fillna(cells)
    )


def _readings(cells: pd.Series) -> Iterator[pd.Series]:
    """The cells as dates in each format that they may have, with NaT for the rest."""
    yield pd.to_datetime(cells.where(cells.str.fullmatch(_ISO)), format="ISO8601", errors="coerce")
    yield pd.to_datetime(pd.to_numeric(cells.str.extract(_UNIX)[0]), unit="s")
    some = cells.iloc[:: len(cells) // 20 + 1]
    with warnings.catch_warnings(action="ignore"):  # that the day is first where it was not said to be
        guessed = {guess_datetime_format(cell, first) or "" for cell in some for first in (False, True)}
    for form in {form for form in guessed if "%d" in form and not re.match(r"%Y.?%d", form)} | set(_UNGUESSED):
        if pd.to_datetime(some, format=form, errors="coerce").notna().any():
            fits = cells.str.len() == len(form) + 2 if form.startswith("%Y%m") else cells.notna()  # digits alone
            yield pd.to_datetime(cells.where(fits), format=form, errors="coerce")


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
            raise InputError(
                f"{wrong} {'like the others' if best.count() else 'in a form that is read'}. Write dates as 2024-03-31."
            )
        log.warning("%s. Left out %s like that.", wrong, counted(unread, "document"))
    if any(dates.count() == best.count() and not dates.equals(best) for dates in readings):
        example = cells[best.notna()].iloc[0]
        raise InputError(f"In `{column}`, {example!r} can be read as two dates. Write dates as 2024-03-31.")
    return best


def periods(cells: pd.Series, every: str, column: str) -> pd.Series:
    """Names that sort by time, such as 2024-03 and 2024-W09, or "". A date counts as written, whatever its zone."""
    if every not in PERIODS:
        raise InputError(f"`every` is {every!r}. Give {', '.join(PERIODS)}.")
    codes, names = pd.factorize(cells)
    plain_codes, names = pd.factorize(_plain(pd.Series(names, dtype="string[pyarrow]")))
    codes, written = plain_codes[codes], pd.Series(names, dtype="string[pyarrow]")
    if (coarse := written.str.fullmatch(_ISO) & (written.str.count("-") < {"year": 0, "month": 1}.get(every, 2))).any():
        raise InputError(f"`{column}` has {written[coarse].iloc[0]!r}, which names no {every}. Give a longer period.")
    day_codes, days = pd.factorize(_dates(written, np.bincount(codes), column))
    return pd.Series(np.append(days.strftime(PERIODS[every]).to_numpy(), "")[day_codes[codes]], cells.index)


def first_days(names: pd.Series, every: str) -> pd.Series:
    """The date on which each of those periods begins."""
    monday = every == "week"
    return pd.to_datetime(names + "-1" * monday, format=PERIODS[every] + "-%u" * monday).dt.strftime(PERIODS["day"])
