"""Options that several commands have."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _column(holds: str) -> Any:
    return typer.Option(help=f"The column of {holds}. Default: by its name.", metavar="NAME")


TitleColumn = Annotated[str | None, _column("titles")]
AbstractColumn = Annotated[str | None, _column("abstracts")]
TextColumn = Annotated[str | None, _column("texts")]
AuthorsColumn = Annotated[str | None, _column("authors")]
KeywordsColumn = Annotated[str | None, _column("keywords")]
IdColumn = Annotated[str | None, _column("ids")]
LanguageColumn = Annotated[str | None, _column("languages")]
Encoding = Annotated[str | None, typer.Option(help="Of text that is not Unicode. Default: detected.", metavar="NAME")]
StopWords = Annotated[Path | None, typer.Option(help="More words to leave out.", metavar="FILE")]
Encoder = Annotated[
    str | None, typer.Option(help="A sentence-transformers model that encodes the texts.", metavar="NAME|FOLDER")
]
SourceCode = Annotated[str, typer.Option(help="The vocabulary's code, for $2 in MARC.", metavar="CODE")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")]
NoText = Annotated[bool, typer.Option("--no-text", help="Leave out the documents' excerpts.")]
Format = Annotated[Literal["csv", "jsonl", "parquet"], typer.Option("--format", help="Of the output.")]


def reading[T](estimator: T, encoding: str | None, **columns: str | None) -> T:
    """The estimator, set to read the columns that are given, which each table must then have."""
    model: Any = estimator
    for role, name in ((role, name) for role, name in columns.items() if name):
        model.set_params(**{f"{role}_column": name})
        getattr(model, "columns_", {}).pop(role, None)
    model.set_params(encoding=encoding)
    return estimator
