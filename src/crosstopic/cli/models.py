"""The commands that take a model of either kind."""

import json
from pathlib import Path
from typing import Annotated

import typer

import crosstopic
from crosstopic.cli import keywords, matching
from crosstopic.cli.terminal import print_table
from crosstopic.errors import InputError

Model = Annotated[Path, typer.Argument(help="A model from `match` or `train`.", metavar="MODEL")]


def evaluate(
    model: Model,
    inputs: Annotated[list[Path], typer.Argument(help="Documents with labels, or records with keywords.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    label_column: Annotated[str | None, typer.Option(help="The known labels. Default: `label` or `category`.")] = None,
    text_column: matching.TextColumn = None,
    language_column: matching.LanguageColumn = None,
    id_column: matching.IdColumn = None,
) -> None:
    """Score a model against known labels or keywords."""

    if isinstance(loaded := crosstopic.load(model), crosstopic.ClusterMatcher):
        matching.with_columns(loaded, text_column, language_column, id_column)
        scores = loaded.evaluate(inputs, label_column=label_column)
    elif label_column or text_column or language_column or id_column:
        raise InputError(f"{model} suggests keywords, and its records' columns have fixed names. Leave out the option.")
    else:
        scores = loaded.evaluate(inputs)
    if as_json:
        print(json.dumps(scores, indent=2, ensure_ascii=False))
    elif isinstance(loaded, crosstopic.ClusterMatcher):
        print_table("Clusters against labels", ["score", "value"], scores.items())
    else:
        keywords.show_evaluation(scores)


def topics(model: Model, words: Annotated[int, typer.Option(min=1, help="Words for each topic.")] = 10) -> None:
    """Show each topic's words, side by side in every language."""

    table = crosstopic.load(model).topics_
    table = table[table["rank"] <= words]
    languages = list(table["language"].unique())
    cells = table.groupby(["topic", "language"])["word"].agg(" ".join)
    rows = [[topic, *(cells.get((topic, name), "") for name in languages)] for topic in table["topic"].unique()]
    print_table("Topics", ["topic", *languages], rows)


def report(
    model: Model,
    output: Annotated[Path, typer.Option("--output", "-o", help="The page to write.", metavar="FILE.html")],
) -> None:
    """Write a model's report: one page, which works offline."""
    from crosstopic.io.writing import check_output, staged

    check_output(output, [model, model / "model.safetensors"])
    page = crosstopic.load(model).report()
    with staged(output.parent) as scratch:
        (scratch / output.name).write_text(page, "utf-8")


COMMANDS = (evaluate, topics, report)
