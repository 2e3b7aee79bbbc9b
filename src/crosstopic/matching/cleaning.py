"""What should not decide the clusters: boilerplate and copies."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from crosstopic.matching.documents import Documents, word_hashes
from crosstopic.models.views import Bools, Ints, Sparse
from crosstopic.text.words import Tokenised

PASSAGE = 8  # this many tokens in a row, found in many documents, are boilerplate


class Bags(NamedTuple):
    """Every document's words, before any stop list or pruning."""

    counts: Sparse  # document × word
    words: list[str]
    hollow: Bools  # document: boilerplate almost throughout, which it keeps, having nothing else to be placed by


def originals(documents: Documents) -> Ints:
    """The first text of each one's language with its words and vector. Empty texts and counts are never copies."""
    numbers = pd.Series(np.arange(len(documents)))
    if documents.amounts is not None:
        return np.array(numbers)
    fingerprints = documents.table["fingerprint"]
    first = numbers.groupby([fingerprints, documents.table["language"]]).transform("first")
    return np.asarray(np.where(fingerprints == 0, numbers, first))


class _Passages(NamedTuple):
    """Each run of `PASSAGE` tokens within a document."""

    starts: Ints
    hashes: Ints
    owners: Ints  # token: its document

    @classmethod
    def of(cls, content: Tokenised, hashes: Ints) -> Self:
        owners = np.repeat(np.arange(content.shape[0], dtype=np.int32), np.diff(content.starts))
        codes = hashes[content.tokens]
        for span in (1, 2, 4):  # hashes of 2, 4 and then 8 tokens
            codes = codes[:-span] * (0x100000001B3 + 2 * span) + codes[span:]
        starts = np.flatnonzero(owners[: len(codes)] == owners[PASSAGE - 1 :])
        return cls(starts, codes[starts], owners)


def find_boilerplate(documents: Documents) -> Ints:
    """Hashes of the passages that are in at least five of these documents, and in one of every two hundred."""
    starts, hashes, owners = _Passages.of(documents.content, word_hashes(documents.content.words))
    values, times = np.unique(hashes, return_counts=True)
    least = max(5, len(documents) // 200)
    likely = pd.Series(hashes).isin(values[times >= least]).to_numpy()
    spread = pd.Series(owners[starts[likely]]).groupby(hashes[likely]).nunique()
    return np.asarray(spread.index[spread >= least], np.int64)


def make_bags(documents: Documents, boilerplate: Ints, hashes: Ints) -> Bags:
    """Count the words outside `boilerplate`. `hashes` are those of the documents' words."""
    entries, hollow = documents.entries.copy(), np.zeros(len(documents), bool)
    if len(boilerplate):
        starts, passages, owners = _Passages.of(documents.content, hashes)
        cut = np.zeros(len(owners), bool)
        cut[starts[pd.Series(passages).isin(boilerplate).to_numpy(), None] + np.arange(PASSAGE)] = True
        removed = np.bincount(owners[cut], minlength=len(documents))
        hollow = (removed > 0) & (np.diff(entries.indptr) - removed < PASSAGE)
        entries.data[cut & ~hollow[owners]] = 0
    entries.sum_duplicates()
    entries.eliminate_zeros()
    return Bags(entries, documents.content.words, hollow)
