"""The commands that recommend keywords."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from copy import copy
from pathlib import Path
from threading import Thread
from typing import Annotated, Any, Literal

import typer

import crosstopic
from crosstopic.cli import hosts, options
from crosstopic.cli.terminal import print_rows, print_table
from crosstopic.errors import InputError
from crosstopic.io.hosts import joined
from crosstopic.limits import MOST_TOPICS

Model = Annotated[Path, typer.Argument(help="A model from `train`.", metavar="MODEL")]
Method = Literal["auto", "paper"]
Format = Literal["csv", "jsonl", "parquet", "marcxml", "marc", "annif"]
Output = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.", metavar="MODEL")]


def _load(path: Path) -> crosstopic.KeywordRecommender:
    if not isinstance(model := crosstopic.load(path), crosstopic.KeywordRecommender):
        raise InputError(f"{path} matches clusters and has no keywords. Use `assign`, or give a model from `train`.")
    return model


@contextmanager
def _changing(model: Path, output: Path) -> Iterator[crosstopic.KeywordRecommender]:
    """The model, which is saved afterwards. A service that learns into the same file waits meanwhile."""
    from crosstopic.io.writing import model_lock

    with model_lock(output) if model.is_file() and model.resolve() == output.resolve() else nullcontext():
        yield (recommender := _load(model))
        recommender.save(output)


def train(
    output: Output,
    inputs: Annotated[list[Path] | None, typer.Argument(help="Records: tables, MARC, folders or zip files.")] = None,
    vocabulary: Annotated[Path | None, typer.Option(help="The keywords' labels, as CSV, TSV or SKOS.")] = None,
    min_records: Annotated[int, typer.Option(min=0, help="Leave out keywords that are on fewer records.")] = 0,
    topics: Annotated[int | None, typer.Option(min=1, max=MOST_TOPICS, help="Default: by the records.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="On a CPU, one seed gives one model.")] = 0,
    method: Annotated[Method, typer.Option(help="paper: the published network, with no evidence.")] = "auto",
    language: Annotated[str | None, typer.Option(help="Of records and labels that name none.")] = None,
    encoder: options.Encoder = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on from an interrupted run's checkpoints.")] = False,
    learning_rate: Annotated[float, typer.Option(min=0, help="A factor on the network's step sizes.")] = 1.0,
    title_column: options.TitleColumn = None,
    abstract_column: options.AbstractColumn = None,
    text_column: options.TextColumn = None,
    authors_column: options.AuthorsColumn = None,
    keywords_column: options.KeywordsColumn = None,
    id_column: options.IdColumn = None,
    language_column: options.LanguageColumn = None,
    encoding: options.Encoding = None,
    stop_words: options.StopWords = None,
    coordinator: hosts.Coordinator = None,
    n_hosts: hosts.Count = None,
    host_index: hosts.Index = None,
) -> None:
    """Train the keyword recommender, on records with keywords, on a vocabulary, or on both."""
    with joined(coordinator, n_hosts, host_index) as leads:
        from crosstopic.io.checkpoints import clear
        from crosstopic.io.writing import check_output
        from crosstopic.progress import log

        check_output(output, [*(inputs or ()), *filter(None, [vocabulary, stop_words])])
        checkpoints = output.with_name(f"{output.name}.checkpoints")
        recommender = crosstopic.KeywordRecommender(
            vocabulary=vocabulary,
            n_topics=topics,
            min_records=min_records,
            method=method,
            learning_rate=learning_rate,
            language=language,
            encoder=encoder,
            stop_words=stop_words,
            random_state=seed,
            verbose=True,
        )
        columns = {"title": title_column, "abstract": abstract_column, "text": text_column, "authors": authors_column}
        columns |= {"keywords": keywords_column, "id": id_column, "language": language_column}
        options.reading(recommender, encoding, **columns).fit(inputs or None, checkpoints=checkpoints, resume=resume)
    if leads:
        recommender.save(output)
        clear(checkpoints)
        counts = len(recommender.model_.record_ids), len(recommender.keywords_), ", ".join(recommender.languages_)
        log.info("Wrote %s: %d records, %d keywords, languages %s.", output, *counts)


def learn(
    model: Model,
    inputs: Annotated[list[Path], typer.Argument(help="New or corrected records with keywords.")],
    output: Output,
    title_column: options.TitleColumn = None,
    abstract_column: options.AbstractColumn = None,
    text_column: options.TextColumn = None,
    authors_column: options.AuthorsColumn = None,
    keywords_column: options.KeywordsColumn = None,
    id_column: options.IdColumn = None,
    language_column: options.LanguageColumn = None,
    encoding: options.Encoding = None,
) -> None:
    """Take in more indexed records and corrections, without training again."""
    from crosstopic.io.writing import check_output
    from crosstopic.progress import log

    check_output(output, inputs)
    columns = {"title": title_column, "abstract": abstract_column, "text": text_column, "authors": authors_column}
    columns |= {"keywords": keywords_column, "id": id_column, "language": language_column}
    with _changing(model, output) as recommender:
        reading = options.reading(copy(recommender), encoding, **columns)  # these files' columns are not saved
        recommender.model_ = reading.set_params(verbose=True).learn(inputs).model_
    log.info(
        "Wrote %s: %d records, %d keywords.", output, len(recommender.model_.record_ids), len(recommender.keywords_)
    )


def suggest(
    model: Model,
    inputs: Annotated[
        list[Path] | None, typer.Argument(help="Tables, MARC, documents, folders, zip files, or -.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, help="At most this many keywords for each record.")] = 10,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="Only keywords at least this probable.")] = 0,
    text: Annotated[str | None, typer.Option(help="One record's text, in place of files.")] = None,
    language: Annotated[str | None, typer.Option(help="The labels' language. Default: the records'.")] = None,
    exclude: Annotated[list[str] | None, typer.Option(help="A keyword never to suggest. May be repeated.")] = None,
    exclude_file: Annotated[Path | None, typer.Option(help="Keywords never to suggest, one on each line.")] = None,
    given: Annotated[list[str] | None, typer.Option(help="A keyword that is accepted. May be repeated.")] = None,
    best_set: Annotated[bool, typer.Option("--best-set", help="Only the most probable set of keywords.")] = False,
    reasons: Annotated[bool, typer.Option("--reasons", help="Add the label, words and records behind each.")] = False,
    title_column: options.TitleColumn = None,
    abstract_column: options.AbstractColumn = None,
    text_column: options.TextColumn = None,
    authors_column: options.AuthorsColumn = None,
    keywords_column: options.KeywordsColumn = None,
    id_column: options.IdColumn = None,
    language_column: options.LanguageColumn = None,
    encoding: options.Encoding = None,
    kind: Annotated[
        Format, typer.Option("--format", help="marc and marcxml give the records back, with subjects.")
    ] = "csv",
    source_code: options.SourceCode = "local",
) -> None:
    """Suggest ranked keywords, on standard output."""
    if bool(inputs) == (text is not None):
        raise InputError("Give either files of records or --text.")
    from crosstopic.io.annif import read_keyword_list
    from crosstopic.io.files import File, check_encoding
    from crosstopic.text.identification import known_languages

    if text:  # whose language will be identified. Unpacking that model takes as long as importing JAX
        Thread(target=known_languages).start()
    check_encoding(encoding)
    excluded = [*(exclude or []), *(read_keyword_list(File.of(exclude_file, encoding)) if exclude_file else [])]
    columns = {"title": title_column, "abstract": abstract_column, "text": text_column, "authors": authors_column}
    columns |= {"keywords": keywords_column, "id": id_column, "language": language_column}
    recommender = options.reading(_load(model), encoding, **columns)
    wishes: dict[str, Any] = {"limit": limit, "threshold": threshold, "language": language, "exclude": excluded}
    wishes |= {"given": given or (), "best_set": best_set}
    if kind in ("marcxml", "marc", "annif"):
        if reasons:
            raise InputError(f"--format {kind} has no place for --reasons. Give csv, jsonl or parquet.")
        recommender.export(inputs or text, sys.stdout.buffer, kind, source_code=source_code, **wishes)
    else:
        batches = recommender.read(inputs) if inputs else [text]
        print_rows((recommender.suggest(records, reasons=reasons, **wishes) for records in batches), kind)


def update(
    model: Model,
    vocabulary: Annotated[Path, typer.Option(help="The vocabulary's new version, as CSV, TSV or SKOS.")],
    output: Output,
    encoding: options.Encoding = None,
) -> None:
    """Give a keyword model a new version of its vocabulary, without training."""
    from crosstopic.io.writing import check_output
    from crosstopic.progress import log

    check_output(output, [vocabulary])
    with _changing(model, output) as recommender:
        before = set(options.reading(recommender, encoding).keywords_["keyword"])
        after = set(recommender.update_vocabulary(vocabulary).keywords_["keyword"])
    log.info("Wrote %s. Keywords added: %d. Retired: %d.", output, len(after - before), len(before - after))


def show_evaluation(scores: dict[str, Any]) -> None:
    """Print a recommender's scores on records with known keywords."""
    from crosstopic.keywords.evaluation import as_table

    names = {"records": "records", "precision@1": "P@1", "precision@5": "P@5", "recall@5": "R@5", "f1@5": "F1@5"}
    names |= {"ndcg@10": "nDCG@10", "perplexity": "perplexity", "coherence": "coherence"}
    table = as_table(scores)[list(names)].astype(object)
    print_table("Keywords", ["", *names.values()], table.where(table.notna(), "").itertuples())
    names = {
        "threshold": "threshold",
        "suggestions": "suggestions",
        "precision": "precision",
        "precision_low": "at least",
    }
    names |= {"recall": "recall", "f1": "F1", "records_with_any": "records with any"}
    rows = {"as given": scores["selected"]} | {f"for precision {row['wanted']:g}": row for row in scores["thresholds"]}
    cells = (
        [name, *(["not reached"] if row["threshold"] is None else map(row.get, names))] for name, row in rows.items()
    )
    print_table(f"Thresholds, with a limit of {scores['selected']['limit']}", ["", *names.values()], cells)
    print_table("By Annif's definitions", ["score", "value"], scores["annif"].items())


COMMANDS = (train, learn, suggest, update)
