"""The commands that take a model of either kind."""

import json
from pathlib import Path
from typing import Annotated

import typer

import crosstopic
from crosstopic.cli import keywords, options
from crosstopic.cli.terminal import print_table
from crosstopic.errors import InputError

Model = Annotated[Path, typer.Argument(help="A model from `match` or `train`.", metavar="MODEL")]


def evaluate(
    model: Model,
    inputs: Annotated[list[Path], typer.Argument(help="Documents with labels, or records with keywords.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, not a table.")] = False,
    label_column: Annotated[str | None, typer.Option(help="The known labels. Default: `label` or `category`.")] = None,
    title_column: options.TitleColumn = None,
    abstract_column: options.AbstractColumn = None,
    text_column: options.TextColumn = None,
    authors_column: options.AuthorsColumn = None,
    keywords_column: options.KeywordsColumn = None,
    id_column: options.IdColumn = None,
    language_column: options.LanguageColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Score a model against known labels or keywords."""
    columns = {"text": text_column, "id": id_column, "language": language_column}
    fields = {
        "title": title_column,
        "abstract": abstract_column,
        "authors": authors_column,
        "keywords": keywords_column,
    }
    if isinstance(loaded := crosstopic.load(model), crosstopic.ClusterMatcher):
        for role in filter(fields.get, fields):
            raise InputError(f"{model} matches clusters, and takes no --{role}-column. Leave that out.")
        scores = options.reading(loaded, encoding, **columns).evaluate(inputs, label_column=label_column)
    elif label_column:
        raise InputError(f"{model} suggests keywords, and takes no --label-column. Use --keywords-column.")
    else:
        scores = options.reading(loaded, encoding, **columns, **fields).evaluate(inputs)
    if as_json:
        print(json.dumps(scores, indent=2, ensure_ascii=False))
    elif isinstance(loaded, crosstopic.ClusterMatcher):
        print_table("Clusters against labels", ["score", "value"], scores.items())
    else:
        keywords.show_evaluation(scores)


def topics(model: Model, words: Annotated[int, typer.Option(min=1, help="Words for each topic.")] = 10) -> None:
    """Show each topic's words, side by side in every language."""
    table = crosstopic.load(model).top_words(words)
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
