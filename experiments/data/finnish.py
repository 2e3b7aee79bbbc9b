"""The keyword tables made from the Finnish corpora that the Annif team publishes."""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path
from random import Random

import pandas as pd

from experiments.data.sources import Repository, Sources, members

CORPORA = Repository("NatLibFi/Annif-corpora", "ce2469d5")
SUBJECT = re.compile(r"/subjects/yso-finna-fi/p\d+-fi\.txt$")
QUESTION = re.compile(r"/fulltext/kirjastonhoitaja/all/(\d+)\.(txt|tsv)$")
URI = re.compile(r"<(http[^>\s]+)>")
LINK = re.compile(rb"[\w.-]+\.(?:tsv|ttl)")
DEV_TITLES, TRAIN_TITLES = 10_000, 1_000_000
MOST_SUBJECTS = 20  # A line with more is seldom one work: many share a title such as "Annual report".
# The source's folders `train` (asked before 2016) and `validate` (in 2016) hold links to the questions so numbered.
QUESTIONS = {"train": range(436_801), "dev": range(436_801, 439_541)}
SITES = {"train": "train", "dev": "validate"}

type Record = tuple[str, str | None, str | None, list[str]]  # id, title, abstract, keywords


def _records(rows: list[Record]) -> pd.DataFrame:
    if not rows:
        raise ValueError("it has no usable records")
    table = pd.DataFrame(rows, columns=["id", "title", "abstract", "keywords"])
    table.insert(1, "language", "fi")
    return table


def _vocabulary(sources: Sources, name: str) -> str:
    """Some vocabularies are symbolic links to a release, and GitHub serves a link as the name of its target."""
    content = sources.file(CORPORA, f"vocab/{name}").read_bytes()
    if LINK.fullmatch(content):
        content = sources.file(CORPORA, f"vocab/{content.decode()}").read_bytes()
    return content.decode()


def _labels(sources: Sources, language: str) -> dict[str, str]:
    text = _vocabulary(sources, f"yso-ysoplaces-cicero-{language}.tsv")
    labels = {uri: label.strip() for uri, label in re.findall(rf"(?m)^{URI.pattern}\t([^\t\n]+)", text)}
    if not labels:
        raise ValueError(f"YSO has no labels in {language}")
    return labels


def subjects(sources: Sources) -> pd.DataFrame:
    """YSO's subjects and places, in its release of March 2019."""
    uris = pd.Series(list(_labels(sources, "fi")))
    labels = {f"label_{language}": uris.map(_labels(sources, language)) for language in ["fi", "sv", "en"]}
    return pd.DataFrame({"uri": uris} | labels)


@cache
def _titles(archive: Path, known: frozenset[str]) -> list[tuple[str, list[str]]]:
    """Distinct titles with their subjects, shuffled. A subject's file has its URI, its labels, then a title a line."""
    found = defaultdict[str, list[str]](list)
    for _, content in members(archive, SUBJECT):
        heading, *lines = content.decode().split("\n")
        if (uri := heading.partition(" ")[0]) in known:
            for title in {" ".join(line.split()) for line in lines[1:]} - {""}:
                found[title].append(uri)
    titles = sorted(title for title, uris in found.items() if len(uris) <= MOST_SUBJECTS)
    Random(0).shuffle(titles)
    return [(title, sorted(found[title])) for title in titles[: DEV_TITLES + TRAIN_TITLES]]


def finna(sources: Sources, split: str) -> pd.DataFrame:
    """Titles from Finna, with those of their subjects that are still in YSO. No title is in both splits."""
    known = frozenset(_labels(sources, "fi"))
    titles = _titles(sources.archive(CORPORA), known)
    start, stop = (0, DEV_TITLES) if split == "dev" else (DEV_TITLES, None)
    return _records([(f"f{n}", title, None, uris) for n, (title, uris) in enumerate(titles[start:stop], start)])


@cache
def _questions(archive: Path) -> dict[tuple[int, str], str]:
    return {(int(match[1]), match[2]): content.decode() for match, content in members(archive, QUESTION)}


def asklib(sources: Sources, split: str) -> pd.DataFrame:
    """Questions to a librarian, with the answers. The first line stands as the title."""
    files = _questions(sources.archive(CORPORA))
    rows: list[Record] = []
    for number in sorted(number for number, kind in files if kind == "txt" and number in QUESTIONS[split]):
        title, _, rest = files[number, "txt"].partition("\n")
        rows.append((str(number), title, rest, URI.findall(files[number, "tsv"])))
    return _records(rows)


def classes(sources: Sources, split: str) -> pd.DataFrame:
    """Descriptions of web sites from Makupalat, with their classes in YKL."""
    path = sources.file(CORPORA, f"fulltext/makupalat/makupalat-{SITES[split]}.tsv")
    lines = (line.rpartition("\t") for line in path.read_text("utf-8").split("\n"))
    return _records([(str(n), None, text, URI.findall(uris)) for n, (text, _, uris) in enumerate(lines) if text])


def classification(sources: Sources) -> str:
    """YKL, the classification of Finland's public libraries, as the source's own Turtle."""
    text = _vocabulary(sources, "ykl-skos.ttl")
    if "skos/core#" not in text:
        raise ValueError("it is not a SKOS vocabulary")
    return text
