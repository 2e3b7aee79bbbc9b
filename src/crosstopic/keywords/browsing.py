"""A model's vocabulary, to search and to walk through."""

from collections import defaultdict
from typing import Any

import numpy as np
import pyarrow.compute as pc

from crosstopic.keywords.model import RecommenderModel
from crosstopic.text.searching import fold, search_words

_MOST_RELATIVES = 50


class Browser:
    """Finds the keywords that may be suggested, by any of their labels, their notations or themselves."""

    def __init__(self, model: RecommenderModel) -> None:
        self.vocabulary = vocabulary = model.vocabulary
        self.allowed, self.counts = model.allowed, model.record_counts
        names = [
            (number, name)
            for number in np.flatnonzero(model.allowed).tolist()
            for name in (
                *(label for _, label in vocabulary.labels[number] or [("", vocabulary.keywords[number])]),
                vocabulary.notations[number],
            )
            if name
        ]
        self._owners, self._names = np.array([number for number, _ in names], int), fold([name for _, name in names])
        self._narrower = defaultdict[str, list[str]](list)
        for keyword, parents in vocabulary.broader.items():
            for parent in parents:
                self._narrower[parent].append(keyword)

    def _concept(self, number: int, language: str) -> dict[str, Any]:
        vocabulary, keyword = self.vocabulary, self.vocabulary.keywords[number]

        def described(relatives: dict[str, list[str]]) -> list[dict[str, Any]]:
            numbers = (vocabulary.numbers[name] for name in relatives.get(keyword, ()) if name in vocabulary.numbers)
            return [vocabulary.described(one, language) for one in numbers if self.allowed[one]][:_MOST_RELATIVES]

        kinds = {"broader": vocabulary.broader, "narrower": self._narrower, "related": vocabulary.related}
        relatives = {kind: described(some) for kind, some in kinds.items()}
        return vocabulary.described(number, language) | {"records": int(self.counts[number])} | relatives

    def search(self, query: str, language: str, limit: int) -> list[dict[str, Any]]:
        """The keyword that is the query, and then those with all its words in one name.

        A name that is the query comes first, then those that begin with it, and the commoner before the rarer.
        """
        exact = [number] if (number := self.vocabulary.numbers.get(query.strip())) is not None else []
        if not (words := search_words(query)):
            return []
        rows = np.flatnonzero(np.all([pc.match_substring(self._names, word) for word in words], axis=0))
        names, whole, owners = self._names.take(rows), " ".join(words), self._owners[rows]
        closeness = np.asarray(pc.equal(names, whole)).astype(int) + np.asarray(pc.starts_with(names, whole))
        ranked = owners[np.lexsort((np.asarray(pc.utf8_length(names)), -self.counts[owners], -closeness))]
        found = [number for number in dict.fromkeys([*exact, *ranked.tolist()]) if self.allowed[number]]
        return [self._concept(number, language) for number in found[:limit]]
