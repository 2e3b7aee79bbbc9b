"""What training does to one batch of records. Workers run this, so it needs no JAX, and batches travel as bytes."""

import pickle
from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

import pandas as pd

from crosstopic.inference.keywords.bags import ABSTRACT
from crosstopic.keywords.holdings import Holdings
from crosstopic.keywords.lexicon import WordFrequencies
from crosstopic.keywords.records import Records
from crosstopic.models.views import Bools, Ints
from crosstopic.text.identification import Shares, identify
from crosstopic.text.passages import tokenise_by_language
from crosstopic.text.rules import WordRules
from crosstopic.text.words import Tokenised, numbered


class Packed(NamedTuple):
    """A batch, and what must be known of all batches before their languages are settled."""

    content: bytes
    n_records: int
    languages: list[str]
    undeclared: Ints


class Outline(NamedTuple):
    """Records without their texts."""

    holdings: Holdings
    keywords: Tokenised  # as they are written
    have_text: Bools
    lengths: Ints
    bodies: Ints  # the characters beside the titles


class SplitTexts(NamedTuple):
    """A batch's parts in one language, as numbers of words."""

    rows: Ints
    tokens: Ints
    starts: Ints


class SplitBatch(NamedTuple):
    """A batch's parts without their texts, and their words by language."""

    parts: pd.DataFrame
    texts: list[tuple[WordFrequencies, SplitTexts]]


def unpacked(content: bytes, spellings: Mapping[str, str] | None = None) -> Records:
    """The records of `Packed.content`, with these names for their languages."""
    records: Records = pickle.loads(content)
    return records.with_languages(records.parts["language"].map(spellings)) if spellings else records


def _packed(records: Records) -> Packed:
    return Packed(pickle.dumps(records), len(records), list(records.parts["language"].unique()), records.undeclared())


def read(records: Callable[[], Records], language: str | None) -> Packed:
    """Those that name no language get this one."""
    return _packed(records().identified(lambda texts: [language] * len(texts)) if language else records())


def identified(content: bytes, shares: Shares) -> Packed:
    return _packed(unpacked(content).identified(partial(identify, shares=shares)))


def outline(content: bytes, spellings: Mapping[str, str]) -> Outline:
    records = unpacked(content, spellings)
    sizes = records.lengths(), records.lengths([ABSTRACT])
    return Outline(Holdings.of(records), numbered(records.keywords, str), records.have_text(), *sizes)


def split(parts: pd.DataFrame, rules: WordRules) -> SplitBatch:
    passages = tokenise_by_language(parts["text"].tolist(), parts["language"].tolist(), rules)
    fields = parts["field"].to_numpy()
    texts = [(WordFrequencies.of(some, fields), SplitTexts(some.rows, *some.tokenised[:2])) for some in passages]
    return SplitBatch(parts.drop(columns="text").astype({"language": "category"}).reset_index(drop=True), texts)


def split_rows(content: bytes, spellings: Mapping[str, str], rows: Ints, rules: WordRules) -> SplitBatch:
    return split(unpacked(content, spellings).rows(rows).parts, rules)
