"""What crosses languages once clusters are matched: the nearest documents, and likely translations of words."""

from collections.abc import Iterator, Mapping
from itertools import combinations, permutations
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from crosstopic.errors import InputError
from crosstopic.inference.matching.collection import Collection
from crosstopic.inference.matching.neighbours import Found, SearchSpace, nearest
from crosstopic.matching.documents import Documents
from crosstopic.matching.model import MatcherModel
from crosstopic.models.views import Floats, Ints, Sparse

Side = tuple[NDArray[Any], Sparse]  # a language's documents or words, and their points

LEAST_DOCUMENTS = 3  # a word in fewer has too little context to translate by
MOST_WORDS = 5000
CANDIDATES = 100  # in each language, for one document's nearest. They are also within its nearest twentieth


def _placed(model: MatcherModel, documents: Documents) -> tuple[Collection, SearchSpace, dict[str, Ints]]:
    """The documents' views and places, and for each language those that could be placed."""
    joint, probabilities, *_ = model.place(collection := model.encode(documents))
    groups = documents.table[probabilities.any(1)].groupby("language").groups
    if len(groups) < 2:
        raise InputError("This needs documents with usable words in two languages or more. Give both languages' files.")
    rows = {name: np.array(some) for name, some in groups.items()}
    return collection, SearchSpace(collection, joint, probabilities), rows


def _pairs(sides: Mapping[str, Side], limit: int) -> Iterator[pd.DataFrame]:
    """`source, language, rank, target, other_language, score`, from each language to each other one."""
    found: dict[tuple[str, str], Found] = {}
    with threadpool_limits(1, "blas"):  # the chunks already fill the cores
        for a, b in combinations(sides, 2):
            found[a, b], found[b, a] = nearest(sides[a][1], sides[b][1], limit)
    for a, b in permutations(sides, 2):
        best, scores = found[a, b]
        ranks = np.tile(np.arange(1, best.shape[1] + 1), len(best))
        own = {"source": np.repeat(sides[a][0], best.shape[1]), "language": a, "rank": ranks}
        other = {"target": sides[b][0][best.ravel()], "other_language": b, "score": scores.ravel().astype(float)}
        yield pd.DataFrame(own | other)


def nearest_documents(documents: Documents, model: MatcherModel, limit: int) -> pd.DataFrame:
    """`id, language, rank, other_id, other_language, score`: for each document, the nearest in each other language."""
    _, placed, groups = _placed(model, documents)
    sides = {name: (rows, placed.points(rows)) for name, rows in groups.items()}
    pairs = pd.concat(_pairs(sides, limit)).sort_values("source", kind="stable", ignore_index=True)
    ids = documents.table["id"].to_numpy()
    pairs = pairs.assign(source=ids[pairs["source"]], target=ids[pairs["target"]])
    return pairs.rename(columns={"source": "id", "target": "other_id"})


def word_translations(documents: Documents, model: MatcherModel, limit: int) -> pd.DataFrame:
    """`word, language, rank, translation, other_language, score`, commonest words first."""
    collection, placed, groups = _placed(model, documents)

    def side(name: str) -> Side:
        counts = collection.views.view(model.vectoriser.languages.index(name))[groups[name]]
        frequencies = (counts > 0).sum(0)
        words = np.argsort(-frequencies, kind="stable")[: min(np.sum(frequencies >= LEAST_DOCUMENTS), MOST_WORDS)]
        spelled = np.array(model.vectoriser.lexicon.own[name].words, object)[words]
        return spelled, placed.word_points(groups[name], counts[:, words])

    sides = {name: found for name in model.vectoriser.languages if name in groups and len((found := side(name))[0])}
    if len(sides) < 2:
        raise InputError(f"Two languages need words that are in {LEAST_DOCUMENTS} documents. Give more documents.")
    table = pd.concat(_pairs(sides, limit), ignore_index=True)
    return table.rename(columns={"source": "word", "target": "translation"})


def likeliest_neighbours(model: MatcherModel, points: Floats, row: int) -> Ints:
    """One of the fitted documents, and in each other language those whose points are nearest to its."""
    cosines, placed = points @ points[row], model.at_level(1)[0] >= 0
    others = (np.flatnonzero(placed & (model.languages == one)) for one in range(len(model.vectoriser.languages)))
    pools = [rows for rows in others if len(rows) and model.languages[rows[0]] != model.languages[row]]
    counts = (min(CANDIDATES, len(rows) // 20 + 3, len(rows)) for rows in pools)
    best = (rows[np.argpartition(-cosines[rows], n - 1)[:n]] for rows, n in zip(pools, counts, strict=True))
    return np.concatenate([[row], *best])


def ranked_neighbours(model: MatcherModel, points: Floats, documents: Documents | None) -> Floats:
    """Each point's score with the first, to which the words that they share add if their `documents` are at hand."""
    if not documents:
        return np.asarray(points @ points[0])
    found = SearchSpace(model.encode(documents), points, points[:, :0]).points(np.arange(len(points)))
    return np.asarray(found @ found[[0]].toarray()[0])
