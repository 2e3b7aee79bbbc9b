"""Texts cut to the length that a model was trained on."""

import re
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.inference.keywords.bags import ABSTRACT
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import group_matrix, row_shares, starts_of
from crosstopic.keywords.records import Records
from crosstopic.models.views import Bools, Ints, Sparse

SHORTEST_TYPICAL = 40.0  # characters that a model's median record is taken to have, at least
_MOST_PASSAGES = 64
_SHORTEST = 30  # characters of a beginning
_REST_OF_WORD = re.compile(r"\S{0,24}(?!\S)|")  # nothing, in a script that has no spaces


def are_long(bodies: Any, typical: float) -> Bools:
    """From the characters that records have beside their titles, and those of the median training record."""
    return np.asarray(bodies > TUNING.long_text * typical)


def _stretch(text: str, start: int, end: int) -> str:
    """Both ends move on to the end of a word."""
    start, end = (match.end() if at and (match := _REST_OF_WORD.match(text, at)) else at for at in (start, end))
    return text[start:end]


def passages(records: Records, typical: float) -> tuple[pd.DataFrame, Ints, Sparse]:
    """The parts of the records' passages, the record of each passage, and records × passages weights that sum to 1.

    The title and the authors go with the first passage. A passage's weight falls with the root of its place. Of a
    very long text, `_MOST_PASSAGES` are read, which lie further apart as their weight falls.
    """
    lengths = records.lengths([ABSTRACT])
    sizes = np.clip(lengths / _MOST_PASSAGES, TUNING.passage * typical, TUNING.long_text * typical)
    whole = np.maximum(np.rint(lengths / sizes), 1).astype(int)
    counts = np.minimum(whole, _MOST_PASSAGES)
    owners = np.repeat(np.arange(len(records)), counts)
    steps = np.arange(len(owners)) - starts_of(counts)[owners]
    places, following = (
        step + (whole - counts)[owners] * step**2 // counts[owners] ** 2 for step in (steps, steps + 1)
    )
    weights = np.sqrt(following + 0.5) - np.sqrt(places + 0.5)

    parts = records.rows(owners).parts
    parts = parts[(parts["field"].to_numpy() == ABSTRACT) | (steps[parts["record"].to_numpy()] == 0)]
    passage = parts["record"].to_numpy()
    cuts = zip(parts["text"], parts["field"], places[passage].tolist(), whole[owners[passage]].tolist(), strict=True)
    texts = [
        _stretch(text, len(text) * at // n, len(text) * (at + 1) // n) if field == ABSTRACT else text
        for text, field, at, n in cuts
    ]
    parts = parts.assign(text=pd.Series(texts, parts.index, object))
    return parts, owners, row_shares(group_matrix(owners, len(records), weights), 1e-9)


def beginnings(parts: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """The parts with their abstracts cut short. Each doubling of the length is as likely as any other."""
    cuts = zip(parts["text"], parts["field"], rng.random(len(parts)).tolist(), strict=True)
    texts = [
        _stretch(text, 0, int(_SHORTEST * (len(text) / _SHORTEST) ** share)) if field == ABSTRACT else text
        for text, field, share in cuts
    ]
    return parts.assign(text=pd.Series(texts, parts.index, object))
