"""Build the benchmark tables from their public sources. A run that was interrupted goes on where it stopped."""

import sys
import zlib
from argparse import ArgumentParser
from collections.abc import Callable, Iterable
from functools import partial
from lzma import LZMAError
from pathlib import Path
from tarfile import TarError
from typing import NamedTuple
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

import pandas as pd

from crosstopic.io.writing import staged
from experiments.data import computing, debian, finnish, keywords, matching, whole
from experiments.data.sources import DownloadError, Sources

UNREADABLE = (BadZipFile, EOFError, KeyError, LZMAError, OSError, ParseError, TarError, ValueError, zlib.error)
TIB = f"TIB-SID, indexed by the subject librarians of TIB, from {keywords.TIB}. CC BY-SA 4.0."
DEBIAN = "Debian 12's package descriptions, by its maintainers and translators. Under each package's free licence."
WIKINEWS = f"MewsC-16 (Nishikawa and others, 2022), Wikinews text from {matching.WIKINEWS}, which is under MIT."
FINNISH = f"indexed by Finnish librarians, from {finnish.CORPORA}"
FINNA = f"Titles from Finna, {FINNISH}. CC0."
ASKLIB = f"Questions and answers from Kysy kirjastonhoitajalta, {FINNISH}. No terms are named."
MAKUPALAT = f"Descriptions of web sites from Makupalat, {FINNISH}. No terms are named."
COMPUTING = f"from {computing.DATASETS}. For research only."


class Table(NamedTuple):
    file: str
    make: Callable[[Sources], pd.DataFrame | str]  # rows, or the text of the file
    credit: str  # and terms


TABLES = {
    Path(table.file).stem: table
    for table in [
        Table(
            "matching/wikipedia.parquet",
            matching.wikipedia,
            f"Biographies by Wikipedia's contributors, from {matching.BIOGRAPHIES}. CC BY-SA.",
        ),
        Table(
            "matching/reviews.parquet",
            matching.reviews,
            f"Webis-CLS-10 (Prettenhofer and Stein, 2010), from {matching.REVIEWS}. "
            "That copy names no licence; others give it as CC BY 4.0.",
        ),
        Table(
            "matching/news.parquet",
            matching.news,
            f"MasakhaNEWS (Adelani and others, 2023), from {matching.NEWS}. No licence is named: for research only.",
        ),
        Table("matching/wikinews.parquet", matching.wikinews, WIKINEWS),
        Table("matching/packages.parquet", debian.packages, DEBIAN),
        Table(
            "matching/digits.parquet",
            matching.digits,
            "UCI Multiple Features (van Breukelen and others, 1998), from mvlearn 0.5.0, which names no terms for it.",
        ),
        Table("collections/library-en-de.parquet", whole.library, TIB),
        Table("collections/titles-en-de.parquet", whole.titles, TIB),
        Table("collections/sections-en-de-ja.parquet", whole.sections, DEBIAN),
        Table("collections/stories-en-pl.parquet", whole.stories, WIKINEWS),
        Table(
            "collections/requests-en-sw.parquet",
            whole.requests,
            f"Injongo, written and labelled by Masakhane's annotators, from {whole.INJONGO}. Apache-2.0.",
        ),
        Table("keywords/tib-train.parquet", partial(keywords.records, split="train"), TIB),
        Table("keywords/tib-dev.parquet", partial(keywords.records, split="dev"), TIB),
        Table("keywords/tib-bilingual.parquet", keywords.bilingual, TIB),
        Table(
            "keywords/tib-subjects.csv",
            keywords.subjects,
            f"{TIB} English labels machine-translated by the Annif team, from {keywords.LABELS}.",
        ),
        Table("keywords/debian.parquet", debian.tagged, DEBIAN),
        Table("keywords/finna-train.parquet", partial(finnish.finna, split="train"), FINNA),
        Table("keywords/finna-dev.parquet", partial(finnish.finna, split="dev"), FINNA),
        Table(
            "keywords/yso-subjects.csv",
            finnish.subjects,
            "YSO, by the National Library of Finland, the Semantic Computing Research Group and the Finnish "
            f"Terminology Centre TSK, from {finnish.CORPORA}. CC BY 4.0.",
        ),
        Table("keywords/asklib-train.parquet", partial(finnish.asklib, split="train"), ASKLIB),
        Table("keywords/asklib-dev.parquet", partial(finnish.asklib, split="dev"), ASKLIB),
        Table("keywords/classes-train.parquet", partial(finnish.classes, split="train"), MAKUPALAT),
        Table("keywords/classes-dev.parquet", partial(finnish.classes, split="dev"), MAKUPALAT),
        Table(
            "keywords/ykl-classes.ttl",
            finnish.classification,
            f"YKL, the Finnish Public Libraries Classification System, from {finnish.CORPORA}. CC0.",
        ),
        Table(
            "keywords/computing-abstracts.parquet",
            computing.abstracts,
            f"KDD, WWW and Inspec, with their authors' and indexers' keywords, {COMPUTING}",
        ),
        Table(
            "keywords/computing-papers.parquet",
            computing.papers,
            f"SemEval-2010 and Nguyen 2007, with their authors' and readers' keywords, {COMPUTING}",
        ),
    ]
}


def _write(rows: pd.DataFrame | str, path: Path) -> None:
    with staged(path.parent) as scratch:
        if isinstance(rows, str):
            (scratch / path.name).write_text(rows, "utf-8", newline="")
        elif path.suffix == ".csv":
            rows.to_csv(scratch / path.name, index=False, lineterminator="\n")
        else:
            rows.to_parquet(scratch / path.name, index=False, compression="zstd")
    print(f"  wrote {len(rows):,} {'characters' if isinstance(rows, str) else 'rows'} to {path}", flush=True)


def build(output: Path, names: Iterable[str]) -> list[str]:
    """Write the tasks and those of the tables that are not there yet. Returns the names of any that failed."""
    with staged(output / "matching") as scratch:
        (scratch / "tasks.toml").write_text(matching.tasks_toml(), "utf-8")
    sources, problems = Sources(output / "sources"), dict[str, str]()
    for name in names:
        table = TABLES[name]
        print(f"{name}: {table.credit}", flush=True)
        if (output / table.file).exists():
            print("  kept from an earlier run", flush=True)
            continue
        try:
            rows = table.make(sources)
        except DownloadError as error:
            problem = str(error)
        except UNREADABLE as error:
            problem = f"Could not read the source of {name} ({error}). Delete it from {sources.folder} and try again."
        else:
            _write(rows, output / table.file)
            continue
        if problem not in problems.values():
            print(f"  {problem}", file=sys.stderr, flush=True)
        problems[name] = problem
    return list(problems)


def main() -> None:
    arguments = ArgumentParser(description=__doc__)
    arguments.add_argument(
        "-o", "--output", type=Path, required=True, help="the folder for the tables and the downloads"
    )
    arguments.add_argument(
        "--tables", nargs="+", default=list(TABLES), choices=list(TABLES), metavar="NAME", help="any of %(choices)s"
    )
    options = arguments.parse_args()
    try:
        failed = build(options.output, options.tables)
    except OSError as error:
        sys.exit(f"Could not write to {options.output} ({error}).")
    if failed:
        sys.exit(f"Not built: {', '.join(failed)}.")


if __name__ == "__main__":
    main()
