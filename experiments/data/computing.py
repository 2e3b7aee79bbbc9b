"""The keyword tables made from abstracts and papers in computing, whose keywords come from no vocabulary."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

import pandas as pd

from experiments.data.sources import Repository, Sources

DATASETS = Repository("LIAAD/KeywordExtractor-Datasets", "8cd1e18a")
ABSTRACTS, PAPERS = ["kdd", "www", "Inspec"], ["SemEval2010", "Nguyen2007"]
DOCUMENT = re.compile(r"((?:[^/]+/)?)docsutf8/([^/.][^/]*)\.txt")
FEWEST_WORDS = 21  # Many of KDD's and WWW's documents are a title alone.
# The heading of a printed list. Without a colon it needs a capital, since papers also write about keywords.
HEADING = (
    r"\b(?:(?=[A-Z])(?i:key[ -]?words|index\s+terms|general\s+terms|categories\s+(?:and|&)\s+subject\s+descriptors?)\b"
    r"|(?i:key[ -]?words?|index\s+terms)\s*:)"
)
SECTION = r"\n\s*(?:(?:1|I)\.?\s+[A-Z]|(?i:introduction|abstract)[ \t\r.:]*\n|Permission to make)"
# A list runs to the next heading or section. Where neither is near, it ends with the word at 400 characters.
PRINTED = re.compile(rf"{HEADING}(?:(?!{HEADING}|{SECTION}).){{0,400}}(?:\B\w+)?", re.DOTALL)


def _documents(sources: Sources, names: list[str]) -> Iterator[tuple[str, str, list[str]]]:
    for name in names:
        with ZipFile(sources.file(DATASETS, f"datasets/{name}.zip")) as archive:
            matches = list(filter(None, map(DOCUMENT.fullmatch, sorted(archive.namelist()))))
            if not matches:
                raise ValueError(f"{name}.zip has no documents")
            for match in matches:
                paths = match[0], f"{match[1]}keys/{match[2]}.key"
                text, keys = (archive.read(path).decode("utf-8-sig", "replace") for path in paths)
                keywords = list(dict.fromkeys(filter(None, (" ".join(line.split()) for line in keys.split("\n")))))
                if keywords and len(text.split()) >= FEWEST_WORDS:
                    yield f"{name}-{match[2]}", text.strip(), keywords


def _records(sources: Sources, names: list[str]) -> pd.DataFrame:
    rows = [(name, "en", None, text, keywords) for name, text, keywords in _documents(sources, names)]
    return pd.DataFrame(rows, columns=["id", "language", "title", "abstract", "keywords"]).drop_duplicates("abstract")


def abstracts(sources: Sources) -> pd.DataFrame:
    """Distinct abstracts, each of which starts with its title."""
    return _records(sources, ABSTRACTS)


def papers(sources: Sources) -> pd.DataFrame:
    """Full papers, without the printed lists of keywords and categories that would give the answer away."""
    table = _records(sources, PAPERS)
    return table.assign(abstract=[PRINTED.sub("", text) for text in table["abstract"]])
