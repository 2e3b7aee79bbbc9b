"""What the user already knows: links between documents, a dictionary, and embeddings."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from crosstopic.errors import InputError
from crosstopic.headers import Required
from crosstopic.inference.matching.spaces import one_hot, unit
from crosstopic.matching.documents import Documents
from crosstopic.matching.sources import refuse
from crosstopic.models.views import Bools, Floats, Ints
from crosstopic.reading import read_table
from crosstopic.tables import as_frame, tidy
from crosstopic.words import Tokeniser, language_key, spell_languages, tokenise

_LINK_COLUMNS = ("language_a", "id_a", "language_b", "id_b")
_DIMENSIONS = 64
_ALIKE = 0.55  # the cosine between two languages' covariances
_LEVELS = 12  # counts for a coordinate of 1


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


def link_counts(groups: Ints) -> sparse.csr_array:
    """Document × link: a view in which linked documents, and no others, share a word."""
    linked = np.flatnonzero(np.bincount(groups)[groups] > 1)
    names, columns = np.unique(groups[linked], return_inverse=True)
    return sparse.csr_array((np.ones(len(linked), np.int32), (linked, columns)), (len(groups), len(names)))


def read_dictionary(dictionary: Any, documents: Documents, tokeniser: Tokeniser | None) -> dict[str, list[list[str]]]:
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


def _understood(parts: Sequence[Floats]) -> Bools:
    """Which languages the encoder knows, judging by its vectors, of length 1, for each.

    An encoder puts a language that it knows along the same directions as the others, and one that it does not along
    directions of its own. So their covariances are compared, less each vector's product with itself.
    """
    sizes = np.array([len(part) for part in parts], float)
    covariances = np.array([(part.T @ part).ravel() for part in parts])
    products = (covariances @ covariances.T - np.diag(sizes)) / np.maximum(np.outer(sizes, sizes) - np.diag(sizes), 1)
    lengths, enough = np.sqrt(np.maximum(np.diag(products), 1e-9)), sizes >= 20
    alike = np.where(np.outer(enough, enough), products / np.outer(lengths, lengths), 0)
    group = (alike[(alike * (alike > _ALIKE)).sum(1).argmax()] > _ALIKE) & enough
    return np.asarray((sizes > 0) & (~enough | (group & (group.sum() > 1)) | (enough.sum() < 2)))


class Quantiser(NamedTuple):
    """Turns vectors into counts: how far each is from its language's mean, on either side of each principal axis."""

    means: Floats  # language × dimension
    axes: Floats  # dimension × component
    understood: Bools  # language: whether its vectors are used

    @classmethod
    def fit(cls, vectors: Floats, languages: Ints, n_languages: int) -> Self:
        members = one_hot(languages, n_languages) * vectors.any(1, keepdims=True)
        means = members.T @ unit(vectors) / np.maximum(members.sum(0), 1)[:, None]
        centred = unit(vectors) - members @ means
        axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :_DIMENSIONS].astype(np.float32)
        return cls(means, axes, _understood([unit(centred[rows > 0] @ axes) for rows in members.T]))

    def counts(self, vectors: Floats | None, languages: Ints) -> sparse.csr_array:
        """Document × (each component's positive side, then each one's negative side)."""
        if vectors is None or not vectors.size:
            return sparse.csr_array((len(languages), 2 * self.axes.shape[1]), dtype=np.int32)
        if vectors.shape[1] != len(self.axes):
            raise InputError(
                f"The embeddings have {vectors.shape[1]} numbers, and the model's had {len(self.axes)}. "
                "Use the same encoder."
            )
        means = np.vstack([self.means, self.means.mean(0)])[languages]
        points = (
            unit((unit(vectors) - means) @ self.axes)
            * (vectors.any(1) & np.append(self.understood, True)[languages])[:, None]
        )
        return sparse.csr_array(np.rint(_LEVELS * np.maximum(np.hstack([points, -points]), 0)).astype(np.int32))
