"""The commands that match clusters."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import crosstopic
from crosstopic.cli import hosts, options
from crosstopic.cli.terminal import print_rows, print_table
from crosstopic.errors import InputError
from crosstopic.io.hosts import joined

Model = Annotated[Path, typer.Argument(help="A model from `match`, or its folder.", metavar="MODEL")]
Inputs = Annotated[
    list[Path],
    typer.Argument(help="Tables, documents, folders, zip files, or - for standard input.", metavar="INPUT..."),
]
Limit = Annotated[int, typer.Option(min=1, help="So many in each other language.")]
Method = Literal["auto", "gibbs", "variational", "paper"]
_INFERRED = "Default: inferred."


def _count(option: str, value: str | None, words: dict[str, str]) -> int | str:
    if value is None or value in words:
        return words.get(value or "", "auto")
    if not (value.isdecimal() and int(value) > 0):
        raise InputError(f"{option} is {value!r}. Give {', '.join(words)} or a whole number above 0.")
    return int(value)


def load_matcher(path: Path, encoding: str | None, **columns: str | None) -> crosstopic.ClusterMatcher:
    if not isinstance(model := crosstopic.load(path), crosstopic.ClusterMatcher):
        raise InputError(f"{path} suggests keywords and has no clusters. Use `suggest`, or give a model from `match`.")
    return options.reading(model, encoding, **columns)


def show_clusters(matcher: crosstopic.ClusterMatcher) -> None:
    """Print each cluster's words side by side in every language, three languages to a table."""
    from crosstopic.progress import counted

    def cell(part: Any) -> str:
        match = part.status + f", confidence {part.confidence:.2f}" * part.matched
        return counted(part.documents, "document") + f", {match}" * (len(languages) > 1) + f"\n{part.words}\n"

    table, languages = matcher.clusters_, matcher.languages_
    cells = {(part.cluster, part.language): cell(part) for part in table.itertuples()}
    names = {part.cluster: f"{part.cluster} {part.label}".strip() for part in table.itertuples()}
    title = f"{counted(matcher.n_clusters_, 'cluster')} of {counted(len(matcher.labels_), 'document')}"
    for start in range(0, len(languages), 3):
        some = languages[start : start + 3]
        rows = [[name, *(cells.get((cluster, language), "") for language in some)] for cluster, name in names.items()]
        print_table(title, ["cluster", *some], rows)
    if finer := matcher.subclusters_.groupby("level")["cluster"].nunique().tolist():
        print(f"The finer levels have {', '.join(map(str, finer))} clusters. See subclusters.csv or the report.")


def match(
    inputs: Inputs,
    output: Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.", metavar="DIR")],
    clusters: Annotated[
        str | None,
        typer.Option(help="At level 1. auto: a few broad ones. dp: the Dirichlet process.", metavar="auto|dp|N"),
    ] = None,
    topics: Annotated[str | None, typer.Option(help="auto: the fewest that do.", metavar="auto|K")] = None,
    seed: Annotated[int, typer.Option(min=0, help="On a CPU, one seed gives one result.")] = 0,
    chains: Annotated[int, typer.Option(min=1, help="Gibbs chains.")] = 4,
    sweeps: Annotated[int | None, typer.Option(min=1, help="Exactly so many. Default: until converged.")] = None,
    alpha: Annotated[float | None, typer.Option(help=f"The prior on a cluster's topics. {_INFERRED}")] = None,
    beta: Annotated[float | None, typer.Option(help=f"The prior on a topic's words. {_INFERRED}")] = None,
    gamma: Annotated[float | None, typer.Option(help=f"The prior on the clusters' sizes. {_INFERRED}")] = None,
    method: Annotated[Method, typer.Option(help="auto: by the corpus's size. paper: Algorithm 1.")] = "auto",
    blind: Annotated[bool, typer.Option("--blind", help="Use no string that two languages share.")] = False,
    links: Annotated[
        Path | None, typer.Option(help="Pairs: language_a, id_a, language_b, id_b.", metavar="FILE")
    ] = None,
    dictionary: Annotated[Path | None, typer.Option(help="One column for each language.", metavar="FILE")] = None,
    label_column: Annotated[str | None, typer.Option(help="Labels that guide clusters.", metavar="NAME")] = None,
    embedding_column: Annotated[str | None, typer.Option(help="Vectors from an encoder.", metavar="NAME")] = None,
    encoder: options.Encoder = None,
    save_draws: Annotated[bool, typer.Option("--save-draws", help="Keep every draw of every cluster.")] = False,
    no_text: options.NoText = False,
    text_column: options.TextColumn = None,
    language_column: options.LanguageColumn = None,
    id_column: options.IdColumn = None,
    encoding: options.Encoding = None,
    stop_words: options.StopWords = None,
    coordinator: hosts.Coordinator = None,
    n_hosts: hosts.Count = None,
    host_index: hosts.Index = None,
) -> None:
    """Cluster documents, and match the clusters across languages."""
    n_clusters = _count("--clusters", clusters, {"auto": "steadiest", "dp": "dp"})
    n_topics = _count("--topics", topics, {"auto": "fewest"})
    with joined(coordinator, n_hosts, host_index) as leads:
        from crosstopic.matching.outputs import CHECKPOINT, check_folder

        check_folder(output, [*inputs, *filter(None, [links, dictionary, stop_words])])
        matcher = crosstopic.ClusterMatcher(
            n_clusters,
            n_topics=n_topics,
            method=method,
            n_chains=chains,
            n_sweeps=sweeps,
            alpha=alpha,
            beta=beta,
            gamma=gamma,
            blind=blind,
            links=links,
            dictionary=dictionary,
            label_column=label_column,
            embedding_column=embedding_column,
            encoder=encoder,
            stop_words=stop_words,
            save_draws=save_draws,
            random_state=seed,
            verbose=True,
        )
        options.reading(matcher, encoding, text=text_column, language=language_column, id=id_column)
        matcher.fit(inputs, checkpoint=output / CHECKPOINT)
    if leads:
        (matcher.without_text() if no_text else matcher).write(output)
        show_clusters(matcher)


def assign(
    model: Model,
    inputs: Inputs,
    text_column: options.TextColumn = None,
    language_column: options.LanguageColumn = None,
    id_column: options.IdColumn = None,
    encoding: options.Encoding = None,
    kind: options.Format = "csv",
) -> None:
    """Give new documents their clusters, on standard output."""
    matcher = load_matcher(model, encoding, text=text_column, language=language_column, id=id_column)
    print_rows(matcher.assign(inputs), kind)


def nearest(
    model: Model,
    inputs: Inputs,
    limit: Limit = 3,
    text_column: options.TextColumn = None,
    language_column: options.LanguageColumn = None,
    id_column: options.IdColumn = None,
    encoding: options.Encoding = None,
    kind: options.Format = "csv",
) -> None:
    """Find each document's nearest in the other languages, on standard output."""
    matcher = load_matcher(model, encoding, text=text_column, language=language_column, id=id_column)
    print_rows([matcher.nearest(inputs, limit)], kind)


def translate(
    model: Model,
    inputs: Inputs,
    limit: Limit = 3,
    text_column: options.TextColumn = None,
    language_column: options.LanguageColumn = None,
    id_column: options.IdColumn = None,
    encoding: options.Encoding = None,
    kind: options.Format = "csv",
) -> None:
    """List likely translations of the documents' words, on standard output."""
    matcher = load_matcher(model, encoding, text=text_column, language=language_column, id=id_column)
    print_rows([matcher.translations(inputs, limit)], kind)


COMMANDS = (match, assign, nearest, translate)
