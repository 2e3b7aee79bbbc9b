"""Tables on standard output: for people to read, and for programs."""

import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def _shown(value: object) -> str:
    """Users' text must not steer the terminal."""
    return f"{value:.3f}" if isinstance(value, float) else _CONTROL.sub(" ", str(value))


def print_table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table that fits the terminal. Floats get three decimals."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = max(console.width, 120, 24 * len(columns))
    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, pad_edge=False)
    for column in columns:
        table.add_column(_shown(column), overflow="fold")
    for row in rows:
        table.add_row(*map(_shown, row))
    console.print(table)


def print_rows(tables: Iterable[Any], kind: str) -> None:
    """Data frames one after another, as "csv", "jsonl" or "parquet"."""
    from crosstopic.io.output import WRITERS

    WRITERS[kind](tables, sys.stdout)
