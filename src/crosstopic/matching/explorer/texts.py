"""All of a result's documents with their texts and columns, to search, filter and read."""

from functools import lru_cache, partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from crosstopic.errors import InputError
from crosstopic.inference.parallel import in_chunks, on_all_cores
from crosstopic.matching.documents import EXCERPT_LENGTH, excerpt
from crosstopic.matching.joining import TEXT
from crosstopic.matching.model import MatcherModel
from crosstopic.models.views import Bools, Ints
from crosstopic.text.searching import fold

_CHUNK = 1 << 14  # documents
_MOST_WORDS = 20  # of a search
_SCANNED = 200_000  # characters of a document, for the passage to show


class Texts:
    """`table` has a row for each document, with its `TEXT` and the user's columns. Or only excerpts are known."""

    def __init__(self, model: MatcherModel, table: pd.DataFrame | None) -> None:
        self.whole = table is not None and TEXT in table
        table = pd.DataFrame(index=range(len(model.assignments))) if table is None else table
        excerpts = model.examples.set_index("document")["excerpt"].reindex(table.index, fill_value="")
        self.texts = table[TEXT] if self.whole else excerpts.astype("string[pyarrow]")
        self.columns = table.drop(columns=[TEXT, "id", "language"], errors="ignore")
        self.ids = model.assignments["id"].astype("string[pyarrow]").reset_index(drop=True)
        self._folded = in_chunks(self._searched, len(table), _CHUNK)
        self._having = lru_cache(64)(self._scan)
        self.commonest = {name: cells.value_counts().index[:50].tolist() for name, cells in self.columns.items()}

    def _searched(self, rows: Ints) -> pa.Array:
        span = slice(rows[0], rows[-1] + 1)
        return fold(self.ids.iloc[span] + " " + self.texts.iloc[span])

    def _scan(self, word: str) -> Bools:
        return np.concatenate(on_all_cores(partial(pc.match_substring, pattern=word), self._folded))

    def having(self, words: list[str]) -> Bools:
        """The documents whose id and text have all these folded strings."""
        if len(words) > _MOST_WORDS:
            raise InputError(f"The search has {len(words)} words, and the limit is {_MOST_WORDS}. Give fewer.")
        return np.asarray(np.all([np.ones(len(self.ids), bool), *map(self._having, words)], axis=0))

    def column(self, name: str) -> pd.Series:
        if name not in self.columns:
            raise InputError(f"There is no column `{name}`. To use the input's columns, give `explore` its files.")
        return self.columns[name]

    def passage(self, row: int, words: list[str]) -> str:
        """The document's beginning, or else where it first has the first word."""
        text = self.texts.iloc[row]
        if words and words[0] not in fold([text[:EXCERPT_LENGTH]])[0].as_py():
            step = EXCERPT_LENGTH // 3
            windows = [text[at : at + 2 * step] for at in range(0, min(len(text), _SCANNED), step)]
            if (hits := np.flatnonzero(pc.match_substring(fold(windows), words[0]))).size:
                return "…" + excerpt(text[max(int(hits[0]) * step - step // 2, 0) :])
        return excerpt(text)
