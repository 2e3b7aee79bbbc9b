"""Keywords and their labels, from CSV, Annif's TSV, or SKOS."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import dropwhile
from pathlib import Path
from typing import Any

import pandas as pd

from crosstopic.errors import InputError
from crosstopic.inference.sparse import compact
from crosstopic.io.delimited import tabbed_lines
from crosstopic.io.files import file_format, open_bytes, read_text
from crosstopic.io.formats import read_table
from crosstopic.io.headers import has_header
from crosstopic.io.tables import as_frame, tidy
from crosstopic.limits import LARGEST_FILE, check_keywords
from crosstopic.models.views import Sparse
from crosstopic.progress import log
from crosstopic.text.languages import UNDETERMINED, language_key, without_variety
from crosstopic.text.uris import BRACKETED, is_uri
from crosstopic.text.words import column_matrix

_REQUIRED = [("uri", "label*")]
_RDF = {".ttl": "turtle", ".n3": "n3", ".nt": "nt", ".rdf": "xml", ".xml": "xml", ".owl": "xml", ".skos": "xml"}

type Label = tuple[str, str]  # language, text


def _plain(text: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(text)).split())


def keyword_name(text: object) -> str:
    """A keyword without the spaces or the angle brackets round it."""
    name = _plain(text)
    return name[1:-1] if re.fullmatch(r"<[^<>\s]+>", name) else name


@dataclass
class Vocabulary:
    """Keywords with their labels. A keyword's first label in a language is the preferred one."""

    keywords: list[str] = field(default_factory=list)
    labels: list[list[Label]] = field(default_factory=list)
    notations: list[str] = field(default_factory=list)
    deprecated: list[str] = field(default_factory=list)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {keyword: number for number, keyword in enumerate(self.keywords)}

    @cached_property
    def languages(self) -> list[str]:
        return sorted({language for labels in self.labels for language, _ in labels} - {UNDETERMINED})

    @cached_property
    def _by_label(self) -> dict[str, set[str]]:
        owners = defaultdict(set)
        for keyword, labels in zip(self.keywords, self.labels, strict=True):
            for _, label in labels:
                owners[label.casefold()].add(keyword)
        return dict(owners)

    def resolve(self, name: str) -> str:
        """The keyword that a name stands for: itself, or the only keyword that has it as a label."""
        if name in self.numbers:
            return name
        owners = self._by_label.get(name.casefold(), ())
        return next(iter(owners)) if len(owners) == 1 else name

    def label(self, number: int, language: str) -> str:
        """The label in this language, else in a variety of it, else the first, else the keyword itself."""
        labels = self.labels[number]
        for wanted in (language, without_variety(language)):
            for name, text in labels:
                if name == wanted or name.startswith(wanted + "-"):
                    return text
        return labels[0][1] if labels else self.keywords[number]

    def matrix(self, keywords: Sequence[Sequence[str]]) -> Sparse:
        """Records × keywords, from each record's different keywords. Those that the vocabulary lacks are left out."""
        return compact(column_matrix(keywords, self.numbers).sorted_indices())

    def with_keywords(self, keywords: Iterable[str]) -> Vocabulary:
        """These keywords in this order, with what is known of each, and then the vocabulary's others."""
        ordered = list(dict.fromkeys([*keywords, *self.keywords]))
        places = [self.numbers.get(keyword) for keyword in ordered]
        labels = [[] if place is None else self.labels[place] for place in places]
        notations = ["" if place is None else self.notations[place] for place in places]
        return Vocabulary(ordered, labels, notations, self.deprecated)


def _collect(rows: Iterable[tuple[str, list[Label], str]], deprecated: Iterable[str] = ()) -> Vocabulary:
    """A keyword that comes again gains more labels."""
    labels: dict[str, list[Label]] = defaultdict(list)
    notations: dict[str, str] = {}
    for keyword, found, notation in rows:
        clean = [(language_key(name) or UNDETERMINED, _plain(text)) for name, text in found]
        labels[keyword] = list(dict.fromkeys(labels[keyword] + [label for label in clean if label[1]]))
        notations[keyword] = notations.get(keyword) or notation.strip()
        check_keywords(labels, "The vocabulary")
    return Vocabulary(list(labels), list(labels.values()), list(notations.values()), sorted(deprecated))


def _from_table(table: pd.DataFrame, source: object) -> Vocabulary:
    columns = {name: match[1] or "" for name in table.columns if (match := re.fullmatch(r"label(?:[_ -](.+))?", name))}
    rows = []
    for line, row in zip(table.index, table.to_dict("records"), strict=True):
        if not (keyword := keyword_name(row["uri"])):
            raise InputError(f"{source}, row {line} has no `uri`. Give it one, or remove the row.")
        cells = {name: row[name] if isinstance(row[name], list) else [row[name]] for name in columns}
        labels = [(language, str(text)) for name, language in columns.items() for text in cells[name]]
        rows.append((keyword, labels, str(row.get("notation", ""))))
    return _collect(rows)


def _below_title(lines: list[tuple[int, list[str]]], path: Path) -> Iterable[tuple[int, list[str]]]:
    """Lines of one cell above the list are its title. So are a few of any kind, above a list that is all URIs."""
    lines = list(dropwhile(lambda line: not (any(line[1][1:]) or re.search(r"[<:]\S", line[1][0])), lines))
    uris = [is_uri(cells[0]) for _, cells in lines]
    if 0 < (above := uris.count(False)) <= min(3, len(uris) / 2) and all(uris[above:]):
        log.warning("%s has no URI above line %d, so what is there is taken for a title.", path, lines[above][0])
        return lines[above:]
    return lines


def _from_tsv(path: Path) -> Vocabulary:
    rows = []
    for number, cells in _below_title(tabbed_lines(path), path):
        labelled = len(cells) > 1 and (cells[1] or BRACKETED.fullmatch(cells[0]))
        if not (cells[0] and labelled) or any(map(BRACKETED.fullmatch, cells[1:])):
            raise InputError(f"{path}, line {number} is not a URI, a tab and a label. Correct the line.")
        rows.append((keyword_name(cells[0]), [(UNDETERMINED, cells[1])], "".join(cells[2:3])))
    return _collect(rows)


def _from_skos(path: Path, syntax: str) -> Vocabulary:
    from rdflib import OWL, RDF, SKOS, Graph

    with open_bytes(path, LARGEST_FILE) as file:
        data = file.read() if syntax == "xml" else read_text(path)  # XML names its own encoding
    try:
        graph = Graph().parse(data=data, format=syntax)
    except Exception as error:  # each of rdflib's parsers has errors of its own
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path} is not valid SKOS in the {syntax} syntax ({reason}). Correct it.") from error

    def labels(concept: Any, kind: Any) -> list[Label]:
        return sorted((getattr(text, "language", "") or "", str(text)) for text in graph.objects(concept, kind))

    def row(concept: Any) -> tuple[str, list[Label], str]:
        notation = min(map(str, graph.objects(concept, SKOS.notation)), default="")
        return str(concept), labels(concept, SKOS.prefLabel) + labels(concept, SKOS.altLabel), notation

    deprecated = {str(concept) for concept, flag in graph.subject_objects(OWL.deprecated) if str(flag) in ("true", "1")}
    concepts = set(graph.subjects(RDF.type, SKOS.Concept)) or set(graph.subjects(SKOS.prefLabel))
    rows = (row(concept) for concept in sorted(concepts, key=str) if str(concept) not in deprecated)
    return _collect(rows, deprecated)


def read_vocabulary(source: Any) -> Vocabulary:
    """A vocabulary from a file, a table with `uri` and `label_<language>`, or a dict from keyword to label."""
    if source is None or isinstance(source, Vocabulary):
        return source or Vocabulary()
    if isinstance(source, Mapping) and "uri" not in source:
        source = {"uri": list(source), "label": list(source.values())}
    if not isinstance(source, str | Path):
        return _from_table(tidy(as_frame(source), "The vocabulary", _REQUIRED), "The vocabulary")
    path = Path(source)
    kind = file_format(path)
    if kind in _RDF:
        vocabulary = _from_skos(path, _RDF[kind])
    elif kind in (".tsv", ".txt") and not has_header(path, [("uri",), *_REQUIRED]):
        vocabulary = _from_tsv(path)
    else:
        vocabulary = _from_table(read_table(path, _REQUIRED), path)
    if not vocabulary.keywords:
        raise InputError(f"{path} has no keywords. Give a CSV, TSV or SKOS vocabulary that lists some.")
    return vocabulary
