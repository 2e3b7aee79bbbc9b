"""The keyword tables made from TIB's library records."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from stopwordsiso import stopwords

from experiments.data.sources import Repository, Sources, members

TIB = Repository("sciknoworg/tib-sid", "9e6f2eac")
LABELS = Repository("NatLibFi/Annif-LLMs4Subjects", "6112d8a1")
RECORD = re.compile(r"/library-records-dataset/data/(train|dev)/(\w+)/(en|de)/3A(\w+)\.jsonld$")
FIELD = "(classificationName=linsearch:mapping)"  # before the code of a field, among a record's free subjects
ENGLISH, GERMAN = stopwords("en") - stopwords("de"), stopwords("de") - stopwords("en")


class Library(NamedTuple):
    records: pd.DataFrame
    names: dict[str, str]  # of GND's subjects, people and institutions


def _values(node: dict[str, Any], *keys: str) -> list[str]:
    """The distinct values of JSON-LD properties, each of which can be a text, a reference or a list of them."""
    found = [node.get(key, []) for key in keys]
    values = [value for entry in found for value in (entry if isinstance(entry, list) else [entry])]
    texts = (value.get("@id", value.get("@value", "")) if isinstance(value, dict) else value for value in values)
    return list(dict.fromkeys(filter(None, (str(text).strip() for text in texts))))


@cache
def _library(archive: Path) -> Library:
    rows, all_names = [], {}
    for match, content in members(archive, RECORD):
        split, kind, language, number = match.groups()
        graph = json.loads(content)["@graph"]
        names = {node["@id"]: name for node in graph for name in _values(node, "sameAs")[:1]}
        record: dict[str, Any] = next((node for node in graph if "title" in node), {})
        creators = (names.get(name, name) for name in _values(record, "creator", "dc:creator", "dcterms:creator"))
        authors = list(dict.fromkeys(name for name in creators if not name.startswith(("gnd:", "http"))))
        title, abstract = " ".join(_values(record, "title")), "\n".join(_values(record, "abstract"))
        subjects = _values(record, "dcterms:subject")
        fields = [text.removeprefix(FIELD) for text in _values(record, "subject") if text.startswith(FIELD)]
        year = next(iter(re.findall(r"\d{4}", " ".join(_values(record, "issued")))), None)
        rows.append((number, split, language, kind, title, abstract, authors, subjects, fields, year))
        all_names.update(names)
    if not rows:
        raise ValueError("the archive has no library records")
    columns = ["id", "split", "language", "type", "title", "abstract", "authors", "keywords", "fields", "year"]
    table = pd.DataFrame(rows, columns=columns)
    table = table.sort_values(["split", "type", "language", "id"], ascending=[False, True, True, True])
    return Library(table, all_names)


def catalogue(sources: Sources, split: str) -> pd.DataFrame:
    """The records of one split, with the codes of their `fields`. A record's abstracts are on separate lines."""
    table = _library(sources.archive(TIB)).records
    return table[table["split"] == split].drop(columns="split")


def records(sources: Sources, split: str) -> pd.DataFrame:
    """The columns of the `catalogue` that a recommender reads."""
    return catalogue(sources, split).drop(columns=["fields", "year"])


def subjects(sources: Sources) -> pd.DataFrame:
    """The subjects of the training records, with an English label where the Annif team has translated one."""
    path = sources.file(LABELS, "tools/translation/gnd-core-en.tsv")
    lines = (line.partition("\t") for line in path.read_text("utf-8").split("\n"))
    english = {uri.replace("https://d-nb.info/gnd/", "gnd:"): label.strip() for uri, _, label in lines}
    uris = pd.Series(sorted(set(records(sources, "train")["keywords"].explode().dropna())))
    german = _library(sources.archive(TIB)).names
    return pd.DataFrame({"uri": uris, "label_de": uris.map(german), "label_en": uris.map(english)})


def language_of(text: str) -> str | None:
    """English or German, where the stop words leave no doubt."""
    words = re.findall(r"\w+", text.lower())
    english, german = sum(word in ENGLISH for word in words), sum(word in GERMAN for word in words)
    if len(text) <= 100 or max(english, german) <= max(2 * min(english, german), 4):
        return None
    return "en" if english > german else "de"


def bilingual(sources: Sources) -> pd.DataFrame:
    """The records that have abstracts in both languages, with the longest in each."""
    table = _library(sources.archive(TIB)).records
    table = table[table["abstract"].str.contains("\n")]
    found = [{language_of(text): text for text in sorted(texts.split("\n"), key=len)} for texts in table["abstract"]]
    table = table.assign(**{f"abstract_{language}": [row.get(language) for row in found] for language in ["en", "de"]})
    columns = ["id", "split", "language", "type", "title", "abstract_en", "abstract_de", "authors", "keywords"]
    return table[columns].dropna()
