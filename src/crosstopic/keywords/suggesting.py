"""From a model's rankings to what users asked for: tables of suggestions, and sets of keywords."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.io.vocabulary import Vocabulary, keyword_name
from crosstopic.keywords import ranking as ranked
from crosstopic.keywords.model import Block, RecommenderModel
from crosstopic.keywords.ranking import Ranking
from crosstopic.keywords.reasons import COLUMNS, Reasons
from crosstopic.keywords.records import Records
from crosstopic.keywords.spellings import resolved
from crosstopic.models.views import Bools, Sparse
from crosstopic.progress import counted, listed, log


def _excluded(vocabulary: Vocabulary, names: Iterable[str]) -> Bools:
    excluded = np.zeros(len(vocabulary.keywords), bool)
    keywords = {vocabulary.resolve(keyword_name(name)) for name in ([names] if isinstance(names, str) else names)}
    excluded[[vocabulary.numbers[keyword] for keyword in keywords & vocabulary.numbers.keys()]] = True
    if unknown := sorted(keywords - vocabulary.numbers.keys()):
        log.warning("%d of the keywords to exclude are not in the model: %s", len(unknown), listed(unknown))
    return excluded


def _given(vocabulary: Vocabulary, records: Records) -> Sparse | None:
    if not any(records.keywords):
        return None
    names = resolved(records.keywords, vocabulary)
    if unknown := sorted(set(chain(*names)) - vocabulary.numbers.keys()):
        log.warning("%d of the given keywords are not in the model: %s", len(unknown), listed(unknown))
    return vocabulary.matrix(names)


def _begun(block: Block, ranking: Ranking) -> Bools:
    """The records that have been given a keyword."""
    return (
        np.zeros(len(ranking.rows), bool)
        if block.bags.given is None
        else np.diff(block.bags.given.indptr)[ranking.rows] > 0
    )


def _rankings(model: RecommenderModel, records: Records, exclude: Iterable[str]) -> Iterator[tuple[Block, Ranking]]:
    excluded, empty = _excluded(model.vocabulary, exclude), 0
    for block in model.blocks(records, _given(model.vocabulary, records)):
        for ranking in ranked.rank(model, block, excluded):
            empty += int(np.sum((ranking.scores[:, 0] == 0) & ~_begun(block, ranking)))
            yield block, ranking
    if empty:
        message = "There is no suggestion for %d of %s, with no word that the model knows."
        log.warning(message, empty, counted(len(records), "record"))


def suggestion_rows(
    model: RecommenderModel,
    records: Records,
    limit: int,
    threshold: float = 0.0,
    exclude: Iterable[str] = (),
    *,
    best_set: bool = False,
    reasons: bool = False,
) -> Iterator[tuple[int, int, int, float, tuple[Any, ...]]]:
    """Each suggestion's record, rank, keyword, score and any reasons."""
    explain = dict[int, Reasons]()
    for block, ranking in _rankings(model, records, exclude):
        kept = (ranking.scores > 0) & (ranking.scores >= threshold)
        kept &= ranked.best_sets(model, ranking, _begun(block, ranking)) if best_set else True
        kept &= np.cumsum(kept, 1) <= limit
        if reasons and block.start not in explain:
            explain = {block.start: Reasons(model, block)}
        for row, record in enumerate((block.start + ranking.rows).tolist()):
            keywords, scores = ranking.keywords[row, kept[row]], ranking.scores[row, kept[row]].tolist()
            why = explain[block.start](ranking, row, keywords) if reasons else [()] * len(scores)
            for rank, (keyword, score, reason) in enumerate(zip(keywords.tolist(), scores, why, strict=True), 1):
                yield record, rank, keyword, score, reason


def suggestions(
    model: RecommenderModel,
    records: Records,
    limit: int,
    threshold: float,
    language: str | None,
    exclude: Iterable[str],
    *,
    best_set: bool,
    reasons: bool,
) -> pd.DataFrame:
    """The table of `KeywordRecommender.suggest`."""
    languages = [language or own for own in records.label_languages]
    found = list(suggestion_rows(model, records, limit, threshold, exclude, best_set=best_set, reasons=reasons))
    places, names, label = [row[0] for row in found], model.vocabulary.keywords, cache(model.vocabulary.label)
    rows = [
        (records.ids[record], rank, names[keyword], label(keyword, languages[record]), score, *why)
        for record, rank, keyword, score, why in found
    ]
    columns = ["id", "rank", "keyword", "label", "score", *(COLUMNS if reasons else [])]
    table = pd.DataFrame(rows, pd.Index(places, dtype=int, name="record"), columns)
    if any(model.vocabulary.notations):
        table["notation"] = [model.vocabulary.notations[model.vocabulary.numbers[name]] for name in table["keyword"]]
    return table if rows else table.astype({"rank": int, "score": float})


def best_sets(model: RecommenderModel, records: Records) -> list[list[str]]:
    return [
        [model.vocabulary.keywords[keyword] for keyword in keywords[chosen]]
        for block, ranking in _rankings(model, records, ())
        for keywords, chosen in zip(
            ranking.keywords, ranked.best_sets(model, ranking, _begun(block, ranking)), strict=True
        )
    ]
