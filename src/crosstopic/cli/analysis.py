"""The commands that go from a result to findings."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from crosstopic.cli import options, serving
from crosstopic.cli.matching import load_matcher, show_clusters
from crosstopic.cli.terminal import print_rows
from crosstopic.errors import InputError

Result = Annotated[Path, typer.Argument(help="The folder that `match` or `edit` wrote.", metavar="RESULT")]
Inputs = Annotated[
    list[Path] | None,
    typer.Argument(
        help="The documents that were matched, or a table with their language and id.", metavar="[INPUT...]"
    ),
]
_FORMS = {
    "merge": (r"\s*\d{1,9}\s*(?:,\s*\d{1,9}\s*)+", "3,7"),
    "split": (r"\s*(\d{1,9})\s*", "2"),
    "rename": (r"\s*(\d{1,9})\s*=(.*)", "4=Sport"),
    "move": (r"\s*(\d{1,9})\s*:\s*(.+?)\s*=\s*(\d{1,9})\s*", "5:sw=8"),
    "unmatch": (r"\s*(\d{1,9})\s*:\s*(.+?)\s*", "5:sw"),
}


def _edit_option(name: str, does: str) -> Any:
    return typer.Option(f"--{name}", help=f"{does} May be repeated.", metavar=_FORMS[name][1])


def _parsed(name: str, values: list[str] | None) -> list[re.Match[str]]:
    pattern, example = _FORMS[name]
    found = [re.fullmatch(pattern, value, re.S) for value in values or ()]
    if None in found:
        raise InputError(f"--{name} is {(values or [])[found.index(None)]!r}. Write it as in --{name} {example}.")
    return list(filter(None, found))


def _once[K, V](name: str, pairs: list[tuple[K, V]]) -> dict[K, V]:
    if len(dict(pairs)) < len(set(pairs)):
        raise InputError(f"--{name} is given twice for one cluster, in two ways. Keep one.")
    return dict(pairs)


def compare(
    result: Result,
    inputs: Inputs = None,
    by: Annotated[str, typer.Option(help="`language`, or a column of INPUT.", metavar="COLUMN")] = "language",
    level: Annotated[int, typer.Option(min=1, help="Of the clusters.")] = 1,
    every: Annotated[Literal["day", "week", "month", "year"] | None, typer.Option(help="Gather dates.")] = None,
    chart: Annotated[Path | None, typer.Option(help="Draw it as .svg, .pdf or .png.", metavar="FILE")] = None,
    text_column: options.TextColumn = None,
    language_column: options.LanguageColumn = None,
    id_column: options.IdColumn = None,
    encoding: options.Encoding = None,
    kind: options.Format = "csv",
) -> None:
    """Give each cluster's share of each group, with a 90% interval, on standard output."""
    from crosstopic.report.charts import check_chart

    for path in (path for path in inputs or () if not (path.exists() or str(path) == "-")):
        raise InputError(f"{path} does not exist. Check its name.")
    if chart:
        check_chart(chart, inputs or [])
    matcher = load_matcher(result, encoding, text=text_column, language=language_column, id=id_column)
    table = matcher.compare(inputs or None, by, level=level, every=every)
    if chart:
        matcher.comparison_chart(table).save(chart)
    print_rows([table], kind)


def edit(
    result: Result,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.", metavar="NEW")],
    merge: Annotated[list[str] | None, _edit_option("merge", "Join clusters, under the lowest number.")] = None,
    split: Annotated[list[str] | None, _edit_option("split", "Divide a cluster in two.")] = None,
    rename: Annotated[list[str] | None, _edit_option("rename", "Name a cluster.")] = None,
    move: Annotated[list[str] | None, _edit_option("move", "Move a language's part to another cluster.")] = None,
    unmatch: Annotated[list[str] | None, _edit_option("unmatch", "Make a part a cluster of its own.")] = None,
    no_text: options.NoText = False,
) -> None:
    """Correct the clusters, and write a whole new result."""
    from crosstopic.matching.outputs import check_apart
    from crosstopic.progress import log

    wanted: dict[str, Any] = {
        "merge": [list(map(int, one[0].split(","))) for one in _parsed("merge", merge)],
        "split": [int(one[1]) for one in _parsed("split", split)],
        "rename": _once("rename", [(int(one[1]), one[2]) for one in _parsed("rename", rename)]),
        "move": _once("move", [((int(one[1]), one[2]), int(one[3])) for one in _parsed("move", move)]),
        "unmatch": [(int(one[1]), one[2]) for one in _parsed("unmatch", unmatch)],
    }
    edited = (matcher := load_matcher(result, None)).edit(**wanted)
    check_apart(output, result)
    (edited.without_text() if no_text else edited).write(output)
    for done in edited.summary_["edits"][len(matcher.summary_["edits"]) :]:
        log.info("%s", done)
    show_clusters(edited)


def explore(
    result: Result,
    inputs: Inputs = None,
    port: options.Port = 5000,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The folder for edits. Default: RESULT-edited.", metavar="NEW")
    ] = None,
    text_column: options.TextColumn = None,
    language_column: options.LanguageColumn = None,
    id_column: options.IdColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Search, read, compare and edit a result in the browser, over all its documents."""
    from crosstopic.matching.outputs import check_apart, check_folder, unused_folder

    matcher = load_matcher(result, encoding, text=text_column, language=language_column, id=id_column)
    if output:
        check_apart(output, result)
        check_folder(output, inputs or [])
    output = output or unused_folder((result if result.is_dir() else result.with_suffix("")).resolve())
    serving.run(matcher.explore(inputs or None, port=port, output=output, start=False))


COMMANDS = (compare, edit, explore)
