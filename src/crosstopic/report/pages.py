"""What all pages share: the templates, colours, and line charts."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

_MOST_POINTS = 200
_LOADER = PackageLoader("crosstopic.report")


def colour(number: int) -> str:
    """Hues a golden angle apart, at a lightness that shows on white and on black."""
    return f"hsl({(210 + 137.5 * number) % 360:.0f} {62 - 14 * (number // 8 % 2)}% {47 + 9 * (number % 2)}%)"


def listed(words: str) -> list[str]:
    """The words of a cell, which are separated by spaces, or by semicolons if some have spaces of their own."""
    return [word for word in words.split("; " if "; " in words else " ") if word]


@cache
def _environment() -> Environment:
    environment = Environment(loader=_LOADER, autoescape=True, undefined=StrictUndefined)
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters |= {"colour": colour, "listed": listed, "count": "{:,}".format, "two": "{:.2f}".format}
    return environment


def render(template: str, script: str = "", **values: Any) -> str:
    """A page in which users' text is escaped, and whose policy lets no script run but its own."""
    environment = _environment()
    source = _LOADER.get_source(environment, script)[0] if script else ""
    digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
    page = environment.get_template(template).render(script=source, digest=digest, **values)
    return page.encode(errors="replace").decode()


class Chart(NamedTuple):
    """Lines in a box of 100 by 100, with the values at its edges."""

    title: str
    x_name: str
    lines: dict[str, str]  # each line's SVG points
    x_ends: list[str]
    y_ends: list[str]
    legend: bool
    mark: tuple[float, float] | None


def chart(
    title: str,
    x_name: str,
    lines: Mapping[str, tuple[Sequence[float], Sequence[float]]],
    *,
    legend: bool = False,
    mark: tuple[float, float] | None = None,
) -> Chart:
    """A chart of each line's x and y values, with one point marked."""
    arrays = {name: np.array(values, float).T for name, values in lines.items()}
    arrays = {name: points[np.isfinite(points).all(1)] for name, points in arrays.items()}
    every = np.vstack(list(arrays.values()))
    low, high = every.min(0), every.max(0)

    def placed(points: Any) -> Any:
        shares = np.where(high > low, (points - low) / np.maximum(high - low, 1e-300), 0.5)
        return np.abs([0, 100] - 100 * shares).round(1)

    thinned = {name: placed(points[:: len(points) // _MOST_POINTS + 1]) for name, points in arrays.items()}
    drawn = {name: " ".join(f"{x:g},{y:g}" for x, y in points) for name, points in thinned.items()}
    x_ends, y_ends = ([f"{v:,.0f}" if abs(v) >= 1000 else f"{v:.3g}" for v in ends] for ends in np.c_[low, high])
    return Chart(title, x_name, drawn, x_ends, y_ends, legend, mark and tuple(placed(np.array(mark))))


def topic_rows(topics: Any, n_words: int = 10) -> dict[int, dict[str, list[str]]]:
    """For each topic and language of a `topics_` table, its first words."""
    rows: dict[int, dict[str, list[str]]] = {}
    for row in topics[topics["rank"] <= n_words].itertuples():
        rows.setdefault(row.topic, {}).setdefault(row.language, []).append(row.word)
    return rows
