"""Whole collections, as `id, language, category, text`: every category, at the size that it has in its source."""

import json
from collections.abc import Mapping

import pandas as pd

from experiments.data import debian, keywords, matching
from experiments.data.sources import Repository, Sources

INJONGO = Repository("masakhane-io/masakhane-nlu", "1f8be590")
REQUESTS = {"en": ("eng", ["train", "test"]), "sw": ("swa", ["train", "dev", "test"])}  # folders and their splits
SHORTEST_ABSTRACT = 100  # characters
# Debian's sections that tell what kind of package it is, and not what it is about.
KINDS = ["debug", "devel", "doc", "introspection", "libdevel", "libs", "metapackages", "misc", "oldlibs", "utils"]
# The most documents in each language. A package goes to the first language that draws it, so the rarest is first.
SIZES = {
    "library": {"en": 4000, "de": 4000},
    "titles": {"en": 6000, "de": 6000},
    "sections": {"ja": 1200, "de": 3000, "en": 5000},
    "stories": {"en": 4000, "pl": 4000},
}
# The fields of TIB's subject classification. Its code `rest` marks records that fit none.
FIELDS = {
    "arc": "Architecture",
    "bau": "Civil engineering",
    "ber": "Mining",
    "bio": "Life Sciences",
    "cet": "Chemical and environmental engineering",
    "che": "Chemistry",
    "elt": "Electrical engineering",
    "fer": "Material science",
    "geo": "Earth Sciences",
    "his": "History",
    "hor": "Horticulture",
    "inf": "Computer Science",
    "jur": "Law",
    "lin": "Linguistics",
    "lit": "Literature Studies",
    "mas": "Mechanical engineering, energy technology",
    "mat": "Mathematics",
    "med": "Medical technology",
    "meda": "Medicine",
    "oek": "Economics",
    "pae": "Educational Science",
    "phi": "Philosophy",
    "phy": "Physics",
    "rel": "Study of religions",
    "sow": "Social Sciences",
    "spo": "Sports Science",
    "tec": "Engineering",
    "ver": "Traffic engineering",
}


def _shuffled(table: pd.DataFrame, *extra: str) -> pd.DataFrame:
    """With new ids, so that neither a row's place nor its id tells its category."""
    if table.empty:
        raise ValueError("it has no usable documents")
    ids = [f"d{number}" for number in range(len(table))]
    return table.sample(frac=1, random_state=0).assign(id=ids)[[*matching.COLUMNS, *extra]]


def _drawn(table: pd.DataFrame, sizes: Mapping[str, int]) -> pd.DataFrame:
    """A sample of each language, in which no id comes twice."""
    parts = []
    for language, size in sizes.items():
        parts.append(table[table["language"] == language].sample(frac=1, random_state=0).head(size))
        table = table[~table["id"].isin(parts[-1]["id"])]
    return pd.concat(parts)


def _in_one_field(sources: Sources, split: str) -> pd.DataFrame:
    table = keywords.catalogue(sources, split)
    fields = [FIELDS.get(codes[0]) if len(codes) == 1 else None for codes in table["fields"]]
    return table.assign(category=fields).dropna(subset="category").query("title != ''")


def _abstract(abstracts: str, language: str) -> str | None:
    """The longest that is not plainly in the other language."""
    long = (text for text in abstracts.split("\n") if len(text) > SHORTEST_ABSTRACT)
    return max((text for text in long if keywords.language_of(text) in (language, None)), key=len, default=None)


def library(sources: Sources) -> pd.DataFrame:
    """TIB's dev records that have one field, as a title and one abstract."""
    table = _in_one_field(sources, "dev")
    abstracts = pd.Series(map(_abstract, table["abstract"], table["language"], strict=True), table.index, "str")
    table = table.assign(text=table["title"] + "\n" + abstracts).dropna(subset="text").drop_duplicates("text")
    return _shuffled(_drawn(table, SIZES["library"]), "year", "type")


def titles(sources: Sources) -> pd.DataFrame:
    """TIB's training records that have one field, as a title alone."""
    table = _in_one_field(sources, "train").rename(columns={"title": "text"}).drop_duplicates("text")
    return _shuffled(_drawn(table, SIZES["titles"]), "year", "type")


def sections(sources: Sources) -> pd.DataFrame:
    """Debian's source packages, each in one language, so that no document translates another."""
    table = debian.descriptions(sources)
    return _shuffled(_drawn(table[~table["category"].isin(KINDS)], SIZES["sections"]))


def stories(sources: Sources) -> pd.DataFrame:
    """The first sentences of Wikinews articles."""
    return _shuffled(_drawn(matching.wikinews(sources), SIZES["stories"]))


def requests(sources: Sources) -> pd.DataFrame:
    """Requests to an assistant, by intent.

    The English ones are translations, and those from Swahili are left out. English's test set repeats some of its
    training set, and those copies stay.
    """
    rows = []
    for language, (folder, splits) in REQUESTS.items():
        for split in splits:
            with sources.file(INJONGO, f"InjongoIntent/{folder}/{split}.jsonl").open(encoding="utf-8") as lines:
                for request in map(json.loads, filter(str.strip, lines)):
                    from_swahili = request.get("language") == "swa" or "-swa-" in request["example_id"]
                    if language == "sw" or not from_swahili:
                        rows.append((language, request["intent"], request["text"]))
    return _shuffled(pd.DataFrame(rows, columns=["language", "category", "text"]))
