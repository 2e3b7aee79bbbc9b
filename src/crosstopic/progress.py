"""Progress bars and messages, on standard error."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

type Report = Callable[[str, int, int], None]  # a stage, how much of it is done, and of how much (0 if unknown)

log = logging.getLogger("crosstopic")
console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def counted(number: int, noun: str) -> str:
    """Such as "1 record" and "2 records"."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def in_words(names: Iterable[str], word: str = "and") -> str:
    """Such as "German, English and French"."""
    *others, last = names
    return f"{', '.join(others)} {word} {last}" if others else last


def listed(names: Iterable[object], most: int = 10) -> str:
    """The first few names, with commas between them."""
    some = list(map(str, islice(names, most + 1)))
    return ", ".join(some[:most]) + ", …" * (len(some) > most)


@contextmanager
def progress_bars(show: bool) -> Iterator[Report]:
    """A function `(stage, done, total)` that keeps a bar for each stage, or outside a terminal names it once."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    with Progress(*columns, console=console, transient=True, disable=not (show and console.is_terminal)) as bars:

        def report(stage: str, done: int, total: int) -> None:
            task = next((task.id for task in bars.tasks if task.description == stage), None)
            if task is None:
                task = bars.add_task(stage)
                if show and not console.is_terminal:
                    console.print(f"{stage}…", soft_wrap=True)
            bars.update(task, completed=done, total=total or None)

        yield report
