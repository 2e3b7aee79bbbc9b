"""Vocabularies from tables, Annif's TSV, or SKOS."""

import json
import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.annif import below_title
from crosstopic.io.delimited import tabbed_lines
from crosstopic.io.files import File, check_encoding, open_bytes, read_text
from crosstopic.io.formats import read_table
from crosstopic.io.headers import Required, has_header
from crosstopic.io.tables import as_frame, cell_text, tidy
from crosstopic.io.vocabulary import Label, Vocabulary, keyword_name, plain_text
from crosstopic.limits import LARGEST_FILE, check_keywords
from crosstopic.progress import counted, listed, log
from crosstopic.text.languages import UNDETERMINED, given_tag
from crosstopic.text.uris import BRACKETED

_REQUIRED = Required([("uri", "label*")])
_RDF = {".ttl": "turtle", ".n3": "n3", ".nt": "nt", ".jsonld": "json-ld"}
_RDF |= dict.fromkeys([".rdf", ".xml", ".owl", ".skos"], "xml")
_SKOS_XL = "http://www.w3.org/2008/05/skos-xl#"
_BASE = "https://relative.invalid/a/"  # for relative IRIs, and taken off again. rdflib's own is the current folder


def _cleaned(labels: list[Label]) -> list[Label]:
    return [(given_tag(name), plain) for name, text in labels if (plain := plain_text(text))]


def _collect(rows: Iterable[tuple[str, list[Label], str]], deprecated: Iterable[str] = ()) -> Vocabulary:
    """A keyword that comes again gains more labels."""
    labels: dict[str, list[Label]] = defaultdict(list)
    notations: dict[str, str] = {}
    for keyword, found, notation in rows:
        labels[keyword] = list(dict.fromkeys(labels[keyword] + _cleaned(found)))
        notations[keyword] = notations.get(keyword) or notation.strip()
        check_keywords(labels, "The vocabulary")
    return Vocabulary(list(labels), list(labels.values()), list(notations.values()), sorted(deprecated))


def _labels(language: str, cell: Any) -> list[Label]:
    texts = cell_text(cell)
    return [(language, str(text)) for text in (texts if isinstance(texts, list) else [texts])]


def _from_table(table: pd.DataFrame, source: object) -> Vocabulary:
    columns = {name: match[1] or "" for name in table.columns if (match := re.fullmatch(r"label(?:[_ -](.+))?", name))}
    rows = []
    for line, row in zip(table.index, table.to_dict("records"), strict=True):
        if not (keyword := keyword_name(row["uri"])):
            raise InputError(f"{source}, row {line} has no `uri`. Give it one, or remove the row.")
        labels = [label for name, language in columns.items() for label in _labels(language, row[name])]
        rows.append((keyword, labels, str(row.get("notation", ""))))
    return _retiring(rows, source)


def _retiring(rows: list[tuple[str, list[Label], str]], source: object) -> Vocabulary:
    """Annif writes a deprecated subject as a row with no label."""
    labelled = {keyword for keyword, labels, _ in rows if any(text.strip() for _, text in labels)}
    if retired := dict.fromkeys(keyword for keyword, *_ in rows if labelled and keyword not in labelled):
        log.info(
            "%s: %s with no label taken as retired: %s.", source, counted(len(retired), "keyword"), listed(retired, 3)
        )
    return _collect((row for row in rows if row[0] not in retired), retired)


def _from_tsv(file: File) -> Vocabulary:
    rows = []
    for number, cells in below_title(tabbed_lines(file), file, 0):
        labelled = len(cells) > 1 and (cells[1] or BRACKETED.fullmatch(cells[0]))
        if not (cells[0] and labelled) or any(map(BRACKETED.fullmatch, cells[1:])):
            raise InputError(f"{file}, line {number} is not a URI, a tab and a label. Correct the line.")
        rows.append((keyword_name(cells[0]), [(UNDETERMINED, cells[1])], "".join(cells[2:3])))
    return _retiring(rows, file)


def _check_contexts(file: File, data: str) -> None:
    """rdflib would fetch a context that JSON-LD only names, from the network or from this machine."""

    def check(node: dict[str, Any]) -> dict[str, Any]:
        for context in (node.get("@import"), *(some if isinstance(some := node.get("@context"), list) else [some])):
            if isinstance(context, str | list):
                raise InputError(f"{file} has its context at {context}, which is not fetched. Put the context in it.")
        return node

    json.loads(data, object_hook=check)


def _graph(file: File, syntax: str) -> Any:
    from rdflib import Dataset, Graph

    with open_bytes(file, LARGEST_FILE) as content:
        data = content.read() if syntax == "xml" else read_text(file).replace("\r", "\n")  # XML names its own encoding
    try:
        if syntax == "json-ld":
            _check_contexts(file, str(data))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):  # rdflib's, of its own classes
            if syntax != "json-ld":
                return Graph().parse(data=data, format=syntax, publicID=_BASE)
            (named := Dataset()).parse(data=data, format=syntax, publicID=_BASE)  # which may have several graphs
            return sum(named.graphs(), Graph())
    except InputError:
        raise
    except Exception as error:  # each of rdflib's parsers has errors of its own
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{file} is not valid SKOS in the {syntax} syntax ({reason}). Correct it.") from error


def _successors(replaced: Mapping[str, set[str]], current: Mapping[str, int]) -> dict[str, str]:
    """Where each chain of replacements ends. A concept that was split has no one successor."""
    found = {}
    for first in replaced:
        chain = [first]
        while len(following := replaced.get(chain[-1], set()) - set(chain)) == 1:
            chain += following
        if chain[-1] in current:
            found[first] = chain[-1]
    return found


def _from_skos(file: File, syntax: str) -> Vocabulary:
    from rdflib import DCTERMS, OWL, RDF, RDFS, SKOS, Namespace

    graph, xl = _graph(file, syntax), Namespace(_SKOS_XL)

    def name(concept: Any) -> str:
        return str(concept).removeprefix(_BASE).removeprefix(_BASE.removesuffix("/a/"))

    def labels(concept: Any, *paths: Any) -> list[Label]:
        texts = (text for path in paths for text in graph.objects(concept, path))
        return sorted((getattr(text, "language", "") or "", str(text)) for text in texts)

    def row(concept: Any) -> tuple[str, list[Label], str]:
        preferred, others = (
            labels(concept, SKOS[kind], xl[kind] / xl.literalForm) for kind in ("prefLabel", "altLabel")
        )
        notation = min(map(str, graph.objects(concept, SKOS.notation)), default="")
        return name(concept), (preferred or labels(concept, RDFS.label)) + others, notation

    replaced = defaultdict(set)
    for old, new in graph.subject_objects(DCTERMS.isReplacedBy):
        replaced[name(old)].add(name(new))
    flags = graph.subject_objects(OWL.deprecated)
    deprecated = {name(concept) for concept, flag in flags if str(flag) in ("true", "1")} | replaced.keys()
    labelled = {*graph.subjects(SKOS.prefLabel), *graph.subjects(xl.prefLabel)}
    kinds = graph.transitive_subjects(RDFS.subClassOf, SKOS.Concept)
    concepts = {one for kind in kinds for one in graph.subjects(RDF.type, kind)} or labelled
    concepts = (concepts | (labelled - set(graph.subjects(RDF.type)))) or set(graph.subjects(RDFS.label))
    found = _collect((row(one) for one in sorted(concepts, key=str) if name(one) not in deprecated), deprecated)
    if found.keywords and not any(found.labels):
        log.warning("%s has no skos:prefLabel, SKOS-XL label or rdfs:label, so its keywords have no labels.", file)

    def relatives(path: Any) -> dict[str, list[str]]:
        pairs = sorted({(name(one), name(other)) for one, other in graph.subject_objects(path) if one != other})
        return {one: [other for _, other in group] for one, group in groupby(pairs, itemgetter(0))}

    found.broader, found.related = relatives(SKOS.broader | ~SKOS.narrower), relatives(SKOS.related | ~SKOS.related)
    found.successors = _successors(replaced, found.numbers)
    for old in sorted((one for one in labelled if name(one) in found.successors), key=str):  # whose labels go with it
        found.labels[found.numbers[found.successors[name(old)]]] += _cleaned(row(old)[1])
    return found


def read_vocabulary(source: Any, encoding: str | None = None) -> Vocabulary:
    """A vocabulary from a file, a table with `uri` and `label_<language>`, or a dict from keyword to label."""
    if source is None or isinstance(source, Vocabulary):
        return source or Vocabulary()
    if isinstance(source, Mapping) and "uri" not in source:
        return _collect((keyword_name(name), _labels("", label), "") for name, label in source.items())
    if not isinstance(source, str | Path):
        return _from_table(tidy(as_frame(source), "The vocabulary", _REQUIRED), "The vocabulary")
    check_encoding(encoding)
    file = File.of(Path(source), encoding)
    if file.format == ".json" and re.search(r'"@(context|id)"', read_text(file)):
        file = replace(file, kind=".jsonld")
    if file.format in _RDF:
        vocabulary = _from_skos(file, _RDF[file.format])
    elif file.format in (".tsv", ".txt") and not has_header(file, Required([("uri",), *_REQUIRED.groups])):
        vocabulary = _from_tsv(file)
    else:
        vocabulary = _from_table(read_table(file, _REQUIRED), file)
    if not vocabulary.keywords:
        raise InputError(f"{file} has no keywords. Give a CSV, TSV or SKOS vocabulary that lists some.")
    return vocabulary
