"""What the user already knows: links between documents, and a dictionary."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crosstopic.errors import InputError
from crosstopic.io.documents import refuse
from crosstopic.io.formats import read_table
from crosstopic.io.headers import Required
from crosstopic.io.tables import as_frame, tidy
from crosstopic.matching.documents import Documents
from crosstopic.matching.lexicon import Dictionary
from crosstopic.models.views import Ints, Sparse
from crosstopic.text.languages import language_key, spell_languages
from crosstopic.text.words import Tokeniser, tokenise

_LINK_COLUMNS = ("language_a", "id_a", "language_b", "id_b")


def _table(data: Any, name: str, required: Required) -> tuple[pd.DataFrame, object]:
    if isinstance(data, str | Path):
        return read_table(Path(data), required).map(str), data
    return tidy(as_frame(data, name), name, required).map(str), name


def link_groups(links: Any, documents: Documents) -> Ints:
    """For each document, a number that it shares with those linked to it, directly or through others."""
    if links is None:
        return np.arange(len(documents))
    table, source = _table(links, "`links`", [_LINK_COLUMNS, [name.replace("_", " ") for name in _LINK_COLUMNS]])
    table = table.rename(columns={name.replace("_", " "): name for name in _LINK_COLUMNS if name not in table})
    names, ends = pd.MultiIndex.from_arrays([documents.languages, documents.table["id"]]), []
    for side in "ab":
        languages = spell_languages(table[f"language_{side}"].tolist(), set(documents.languages))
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


def read_dictionary(dictionary: Any, documents: Documents, tokeniser: Tokeniser | None) -> Dictionary:
    """For each language that has a column, the words of each entry."""
    if dictionary is None:
        return {}
    languages = sorted(set(documents.languages))
    spellings = {name: {language_key(name), language_key(name).replace("-", "_")} for name in languages}
    pairs = [(a, b) for x in languages for y in languages if x < y for a in spellings[x] for b in spellings[y]]
    if not pairs:
        raise InputError("A dictionary needs documents in two languages. Leave it out.")
    table, _ = _table(dictionary, "`dictionary`", pairs)
    entries = {}
    columns = {language: name for language in languages for name in sorted(spellings[language] & set(table))}
    for language, name in columns.items():
        if documents.amounts is not None:
            entries[language] = [[cell.strip()] for cell in table[name]]
        else:
            tokens, starts, words = tokenise(table[name], language, tokeniser)
            entries[language] = [[words[token] for token in some] for some in np.split(tokens, starts[1:-1])]
    return entries
