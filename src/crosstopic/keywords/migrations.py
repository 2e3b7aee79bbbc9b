"""Recommenders of earlier formats, as the present one."""

from collections import defaultdict
from typing import Any

import numpy as np

from crosstopic.inference.keywords.reranking.features import CANDIDATE, RECORD
from crosstopic.io.arrays import Reader
from crosstopic.io.model_files import Saved
from crosstopic.keywords.passages import SHORTEST_TYPICAL
from crosstopic.text.rules import first_edition

_CANDIDATE_FEATURES, _RECORD_FEATURES = 58, 6  # of formats 1 and 2
_CHARACTERS_FOR_A_WORD = 10  # of a record, for each different word of its that is no stop word


def _from_1(saved: Saved) -> Saved:
    """Format 2 keeps its rules for words. Format 1 has the stems of the words that its topics show."""
    details = saved.details
    stemmed, shown = defaultdict[str, list[tuple[str, str]]](list), details["topic_words"]
    for (_, language), columns, words in zip(details["sources"], shown["columns"], shown["spellings"], strict=True):
        stemmed[language] += zip(words, (details["words"][column] for column in columns), strict=True)
    return saved._replace(details=details | {"word_rules": first_edition(stemmed), "successors": {}}, version=2)


def _are_row_numbers(ids: list[str]) -> bool:
    """Those begin near 0, and lack only the rows that were left out."""
    if not (ids and all(name.isdecimal() and len(name) < 10 for name in ids)):
        return False
    numbers = list(map(int, ids))
    return max(numbers) <= 20 * len(ids) and min(numbers) <= 5 * max(numbers) / len(ids)


def _from_2(saved: Saved) -> Saved:
    """Format 3 has its records' identities and length, and more features, to which this reranker gives no weight.

    Ids that could be rows' numbers are taken for those. The length is estimated from the words' frequencies.
    """
    read, ids = Reader(saved.arrays), saved.details["record_ids"]
    arrays = {
        "records.numbered": np.full(len(ids), _are_row_numbers(ids)),
        "records.digests": np.zeros(len(ids), np.int64),
    }
    if saved.details["evidence"]:
        known, added = _CANDIDATE_FEATURES, len(CANDIDATE) - _CANDIDATE_FEATURES
        for name, value in (("mean", 0), ("scale", 1)):
            arrays[f"scorer.statistics.{name}"] = np.pad(
                read(f"scorer.statistics.{name}", known), (0, added), constant_values=value
            )
        for name, before, now in (("first", 0, 0), ("first_context", _RECORD_FEATURES, len(RECORD))):
            kernel = read(path := f"scorer.parameters.{name}.kernel", known + before, None)
            arrays[path] = np.pad(np.insert(kernel, [known] * added, 0, 0), [(0, now - before), (0, 0)])
    weights = read("word_weights", None)[: len(saved.details["words"])]
    n_words = np.sum((len(ids) + 2) * np.exp(-weights[weights > 0].astype(float)) - 1) / max(len(ids), 1)
    details: dict[str, Any] = {
        "typical_length": max(_CHARACTERS_FOR_A_WORD * float(n_words), SHORTEST_TYPICAL),
        "encoder": None,
        "learned": None,
    }
    details |= {"record_languages": [""] * len(ids), "deprecated": [], "broader": {}, "related": {}}
    return saved._replace(details=saved.details | details, arrays=saved.arrays | arrays, version=3)


def migrated(saved: Saved) -> Saved:
    for version, step in enumerate((_from_1, _from_2), 1):
        saved = step(saved) if saved.version == version else saved
    return saved
