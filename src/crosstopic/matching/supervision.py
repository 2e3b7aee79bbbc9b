"""What the user already knows: links between documents, and a dictionary."""

from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crosstopic.errors import InputError
from crosstopic.io.documents import refuse
from crosstopic.io.files import File
from crosstopic.io.formats import read_table
from crosstopic.io.headers import Required
from crosstopic.io.tables import as_frame, tidy
from crosstopic.matching.documents import Documents
from crosstopic.matching.lexicon import Dictionary
from crosstopic.models.views import Ints, Sparse
from crosstopic.text.languages import closest, spell_languages
from crosstopic.text.words import Splitter

_LINK_COLUMNS = ("language_a", "id_a", "language_b", "id_b")


def _table(data: Any, name: str, required: Required, encoding: str | None) -> tuple[pd.DataFrame, object]:
    if isinstance(data, str | Path):
        return read_table(File.of(Path(data), encoding), required).map(str), data
    return tidy(as_frame(data, name), name, required).map(str), name


def link_groups(links: Any, documents: Documents, encoding: str | None) -> Ints:
    """For each document, a number that it shares with those linked to it, directly or through others."""
    if links is None:
        return np.arange(len(documents))
    required = Required([_LINK_COLUMNS, [name.replace("_", " ") for name in _LINK_COLUMNS]])
    table, source = _table(links, "`links`", required, encoding)
    table = table.rename(columns={name.replace("_", " "): name for name in _LINK_COLUMNS if name not in table})
    names, ends = pd.MultiIndex.from_arrays([documents.languages, documents.table["id"]]), []
    for side in "ab":
        languages = spell_languages(table[f"language_{side}"].tolist(), sorted(set(documents.languages)))
        ids = table[f"id_{side}"].map(str.strip).tolist()
        ends.append(names.get_indexer(pd.MultiIndex.from_arrays([languages, ids])))
        for row in np.flatnonzero(ends[-1] < 0):
            raise InputError(
                f"{source}, row {table.index[row]}: no document in {languages[row]!r} has the id {ids[row]!r}. "
                "Correct or remove the link."
            )
    graph = sparse.coo_array((np.ones(len(table)), ends), (len(documents), len(documents)))
    groups: Ints = connected_components(graph, directed=False)[1]
    labelled = documents.table.assign(group=groups)[documents.table["label"] != ""]
    clash = labelled["label"] != labelled.groupby("group")["label"].transform("first")
    refuse(labelled, clash, f"{source} links this document to one with another label. Remove the link or a label.")
    return groups


def link_counts(groups: Ints) -> Sparse:
    """Document × link: a view in which linked documents, and no others, share a word."""
    linked = np.flatnonzero(np.bincount(groups)[groups] > 1)
    names, columns = np.unique(groups[linked], return_inverse=True)
    return sparse.csr_array((np.ones(len(linked), np.int32), (linked, columns)), (len(groups), len(names)))


def read_dictionary(dictionary: Any, documents: Documents, split: Splitter, encoding: str | None) -> Dictionary:
    """For each language that has a column, the words of each entry."""
    if dictionary is None:
        return {}
    languages = sorted(set(documents.languages))
    if len(languages) < 2:
        raise InputError("A dictionary needs documents in two languages. Leave it out.")
    required = Required(
        list(combinations(languages, 2)), lambda names: [closest(name, languages) or "" for name in names]
    )
    table, entries = _table(dictionary, "`dictionary`", required, encoding)[0], {}
    columns = {language: name for name in reversed(list(table)) if (language := closest(name, languages))}
    for language, name in sorted(columns.items()):
        if documents.amounts is not None:
            entries[language] = [[cell.strip()] for cell in table[name]]
        else:
            tokens, starts, words = split(table[name], language)
            entries[language] = [[words[token] for token in some] for some in np.split(tokens, starts[1:-1])]
    return entries
