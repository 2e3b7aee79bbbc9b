"""What all pages share: the templates, and how text is put in them."""

import base64
import hashlib
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from crosstopic.progress import counted
from crosstopic.report.charts import colour
from crosstopic.text.languages import direction, english_name
from crosstopic.text.searching import FOLDS

_LOADER = PackageLoader("crosstopic.report")


def listed(words: str) -> list[str]:
    """The words of a cell, which are separated by spaces, or by semicolons if some have spaces of their own."""
    return [word for word in words.split("; " if "; " in words else " ") if word]


def percent(share: float) -> str:
    return "<1%" if 0 < share < 0.005 else f"{share:.0%}"


@cache
def _environment() -> Environment:
    environment = Environment(loader=_LOADER, autoescape=True, undefined=StrictUndefined)
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.filters |= {"colour": colour, "listed": listed, "count": "{:,}".format, "two": "{:.2f}".format}
    environment.filters |= {"counted": counted, "direction": direction, "named": english_name, "percent": percent}
    return environment


def render(template: str, *scripts: str, **values: Any) -> str:
    """A page in which users' text is escaped, and whose policy lets no script run but its own."""
    environment = _environment()
    source = "".join(_LOADER.get_source(environment, script)[0] for script in scripts if script)
    digest = base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()
    page = environment.get_template(template).render(script=source, digest=digest, folds=FOLDS, **values)
    return page.encode(errors="replace").decode()


def topic_rows(topics: Any, n_words: int = 10) -> dict[int, dict[str, list[str]]]:
    """For each topic and language of a `topics_` table, its first words."""
    rows: dict[int, dict[str, list[str]]] = {}
    for row in topics[topics["rank"] <= n_words].itertuples():
        rows.setdefault(row.topic, {}).setdefault(row.language, []).append(row.word)
    return rows
