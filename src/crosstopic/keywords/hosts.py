"""Records that several hosts have each read a part of. Texts stay where they were read, and bags of words travel."""

from collections import defaultdict
from dataclasses import replace
from itertools import chain, count
from typing import Any

import jax
import numpy as np
import pandas as pd

from crosstopic.inference.keywords.bags import Bags
from crosstopic.inference.sharding import all_rows, all_sparse_rows, all_values
from crosstopic.keywords.lexicon import WordFrequencies
from crosstopic.keywords.records import Records, parts_table
from crosstopic.models.views import Ints


def _joined[T](own: list[T]) -> list[T]:
    return list(chain(*all_values(own)))


def _before(n_own: int) -> int:
    """The number of records on earlier hosts."""
    return sum(all_values(n_own)[: jax.process_index()])


def all_records(own: Records) -> Records:
    """Every host's records, in order of host. The others' texts are None."""
    if jax.process_count() == 1:
        return own
    before, parts = _before(len(own)), own.parts
    ids = [str(before + at + 1) if own.numbered[at] else name for at, name in enumerate(own.ids)]
    records, fields = all_rows(parts["record"].to_numpy() + before), all_rows(parts["field"].to_numpy())
    texts = np.full(len(records), None, object)
    texts[(records >= before) & (records < before + len(own))] = parts["text"].to_numpy()
    table = parts_table(records, fields, _joined(parts["language"].tolist()), texts)
    return Records(_joined(ids), table, _joined(own.keywords), _joined(own.places), all_rows(own.numbered), own.width)


def own_records(records: Records) -> Ints:
    """Those whose texts this host has."""
    if jax.process_count() == 1:
        return np.arange(len(records))
    return np.unique(records.parts["record"][records.parts["text"].notna()])


def with_texts(records: Records) -> Records:
    """The records with their texts, from whichever hosts have them."""
    if jax.process_count() == 1:
        return records
    texts = records.parts["text"].to_numpy(object, copy=True)
    own = np.flatnonzero(records.parts["text"].notna())
    for places, found in all_values((own.tolist(), texts[own].tolist())):
        texts[places] = found
    return replace(records, parts=records.parts.assign(text=pd.Series(texts, records.parts.index, object)))


def all_word_frequencies(own: list[WordFrequencies]) -> list[WordFrequencies]:
    """The sum of every host's, with the languages and the words in the order that one host would have."""
    if jax.process_count() == 1:
        return own
    sent = [(*usage[:3], usage.texts.tolist(), usage.sizes.tolist()) for usage in own]
    received, summed = _joined(sent), []
    for language in sorted({usage[0] for usage in received}):
        _, words, stems, texts, sizes = zip(*(usage for usage in received if usage[0] == language), strict=True)
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        columns = np.fromiter(map(numbers.__getitem__, chain(*words)), int)
        totals = np.array([np.bincount(columns, field, len(numbers)) for field in np.hstack(texts)], np.int64)
        stemmed = dict(zip(chain(*words), chain(*stems), strict=True))
        summed.append(WordFrequencies(language, list(stemmed), list(stemmed.values()), totals, np.sum(sizes, 0)))
    return summed


def all_bags(own: Bags) -> Bags:
    """Every host's bags, in order of host."""
    matrices = map(all_sparse_rows, (own.words, own.found, own.borrowed, own.earliness, own.grams))
    arrays = map(all_rows, (own.records + _before(own.n_records), own.fields, own.languages, own.sources))
    parts: list[Any] = [*matrices, *arrays, sum(all_values(own.n_records))]
    return Bags(*parts)
