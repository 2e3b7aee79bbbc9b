"""Charts, as Vega-Lite draws them: for the pages, for notebooks, and as files for a paper."""

import colorsys
import io
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.output import write_csv
from crosstopic.io.writing import check_output, staged

type Spec = dict[str, Any]

MEDIA = {"svg": "image/svg+xml", "pdf": "application/pdf", "png": "image/png"}
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")  # any of these would abort the renderer's process
_STYLE = {
    "font": "Liberation Sans, Arial, Helvetica, sans-serif",  # which have the widths that the layout is made for
    "padding": {"left": 24, "right": 12, "top": 8, "bottom": 8},
    "line": {"strokeJoin": "round"},
    "view": {"stroke": None},
    "axis": {"labelFontSize": 12, "titleFontSize": 12, "titleFontWeight": "normal", "gridColor": "#eee"},
    "legend": {"labelFontSize": 12, "orient": "top", "title": None, "columns": 5},
    "header": {"labelFontSize": 12, "labelAnchor": "start", "title": None},
    "title": {"anchor": "start", "fontSize": 14, "subtitleColor": "#555"},
}


def colour(number: int) -> str:
    """Hues a golden angle apart, at a lightness that shows on white and on black."""
    hue, lightness, saturation = (210 + 137.5 * number) / 360 % 1, 0.44 + 0.1 * (number % 2), 0.62 - number // 8 % 2 / 7
    return "#" + bytes(round(255 * part) for part in colorsys.hls_to_rgb(hue, lightness, saturation)).hex()


def field(name: str, kind: str = "quantitative", **more: Any) -> Spec:
    """One channel of an encoding."""
    return {"field": name, "type": kind, **more}


def _plain(value: Any) -> Any:
    """Tables become Vega-Lite's inline data, and every text one that XML can hold."""
    if isinstance(value, pd.DataFrame):
        value = {"values": json.loads(value.to_json(orient="records", double_precision=6))}
    if isinstance(value, Mapping):
        return {name: _plain(part) for name, part in value.items()}
    if isinstance(value, list):
        return list(map(_plain, value))
    return _NOT_XML.sub(" ", value) if isinstance(value, str) else value


def check_chart(path: Path, inputs: list[Path] | tuple[()] = ()) -> None:
    """Refuse, before any work is done, a file that a chart cannot be saved as."""
    if path.suffix[1:].lower() not in MEDIA:
        raise InputError(f"A chart cannot be saved as {path.name}. Give a name that ends in .svg, .pdf or .png.")
    for file in (path, Path(f"{path}.csv")):
        check_output(file, inputs)


@dataclass(frozen=True, repr=False)
class Chart:
    """A chart and its `data`. A notebook shows it, and `altair.Chart.from_dict(chart.to_dict())` can restyle it."""

    title: str
    data: pd.DataFrame
    spec: Spec  # in which `data` may be a table
    note: str = ""

    def to_dict(self) -> Spec:
        """The Vega-Lite specification."""
        heading = {"text": self.title} | ({"subtitle": self.note} if self.note else {})
        return dict(_plain({"data": self.data, "title": heading, "config": _STYLE} | self.spec))

    def drawn(self, kind: str = "svg") -> bytes:
        """As "svg", "pdf" or "png"."""
        import vl_convert

        svg = vl_convert.vegalite_to_svg(self.to_dict(), allowed_base_urls=[])
        if kind == "svg":
            return svg.encode()
        return vl_convert.svg_to_pdf(svg) if kind == "pdf" else vl_convert.svg_to_png(svg, scale=2)

    def csv(self) -> str:
        write_csv(self.data, text := io.StringIO())
        return text.getvalue()

    def save(self, path: str | Path) -> None:
        """Write an .svg, .pdf or .png file, and its data under the same name with .csv added."""
        check_chart(path := Path(path))
        with staged(path.parent) as scratch:
            (scratch / path.name).write_bytes(self.drawn(path.suffix[1:].lower()))
            write_csv(self.data, scratch / f"{path.name}.csv")

    def __repr__(self) -> str:
        return f"Chart({self.title!r})"

    def _repr_svg_(self) -> str:
        return self.drawn().decode()


def line_chart(title: str, data: pd.DataFrame, x: str, *, legend: bool = True, mark: Spec | None = None) -> Chart:
    """A line for each of the table's other columns, and a point at any `mark`, which has `x` and `value`."""
    scale = {"zero": False}
    place = {"x": field(x, scale=scale), "y": field("value", title=None, scale=scale)}
    colours = field("line", "nominal", sort=None, **({} if legend else {"legend": None}))
    layers = [{"mark": {"type": "line", "aria": False}, "encoding": {"color": colours}}]
    if mark:
        layers.append({"data": pd.DataFrame([mark]), "mark": {"type": "circle", "size": 90, "color": "black"}})
    lines = data.melt(x, var_name="line", value_name="value").dropna()
    return Chart(title, data, {"data": lines, "width": 280, "height": 150, "encoding": place, "layer": layers})
