"""The commands that take a model of either kind."""

import json
from itertools import product
from pathlib import Path
from typing import Annotated, Any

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
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="Score the keywords this probable.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="And at most so many for a record. Default: 10.")] = None,
    precision: Annotated[float | None, typer.Option(min=0, max=1, help="Find the threshold that gives this.")] = None,
    by_keyword: Annotated[Path | None, typer.Option(help="Write each keyword's scores as CSV.", metavar="FILE")] = None,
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
    import pandas as pd

    from crosstopic.io.output import write_csv
    from crosstopic.io.writing import check_output, staged

    columns = {"text": text_column, "id": id_column, "language": language_column}
    fields = {
        "title": title_column,
        "abstract": abstract_column,
        "authors": authors_column,
        "keywords": keywords_column,
    }
    cuts = {"threshold": threshold, "limit": limit, "precision": precision, "by_keyword": by_keyword and True}
    chosen: dict[str, Any] = {name: value for name, value in cuts.items() if value is not None}
    if by_keyword:
        check_output(by_keyword, [model, *inputs])
    if isinstance(loaded := crosstopic.load(model), crosstopic.ClusterMatcher):
        for option in (*(f"{role}_column" for role in filter(fields.get, fields)), *chosen):
            raise InputError(f"{model} matches clusters, and takes no --{option.replace('_', '-')}. Leave that out.")
        scores = options.reading(loaded, encoding, **columns).evaluate(inputs, label_column=label_column)
    elif label_column:
        raise InputError(f"{model} suggests keywords, and takes no --label-column. Use --keywords-column.")
    else:
        scores = options.reading(loaded, encoding, **columns, **fields).evaluate(inputs, **chosen)
    if by_keyword:
        with staged(by_keyword.parent) as scratch:
            write_csv(pd.DataFrame(scores.pop("by_keyword")), scratch / by_keyword.name)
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
    inputs: Annotated[list[Path] | None, typer.Argument(help="Indexed records to test a keyword model on.")] = None,
    no_text: options.NoText = False,
    charts: Annotated[
        Path | None, typer.Option(help="Also save a matcher's charts: SVG, PDF and data.", metavar="DIR")
    ] = None,
) -> None:
    """Write a model's report: one page, which works offline. Only a result's folder has excerpts for it."""
    from crosstopic.io.writing import RESULT, check_output, staged

    check_output(output, [model, *(inputs or ()), *(model / name for name in RESULT if name != "report.html")])
    loaded = crosstopic.load(model)
    if charts:
        if not isinstance(loaded, crosstopic.ClusterMatcher):
            raise InputError(f"{model} suggests keywords, and takes no --charts. Save its charts from the page.")
        for (name, chart), kind in product(loaded.charts().items(), ("svg", "pdf")):
            chart.save(charts / f"{name}.{kind}")
    loaded = loaded.without_text() if no_text else loaded
    if isinstance(loaded, crosstopic.ClusterMatcher) and inputs:
        raise InputError(
            f"{model} matches clusters, and its report takes no INPUT. Use `explore` to read the documents."
        )
    page = loaded.report() if isinstance(loaded, crosstopic.ClusterMatcher) else loaded.report(inputs or None)
    with staged(output.parent) as scratch:
        (scratch / output.name).write_text(page, "utf-8")


COMMANDS = (evaluate, topics, report)
