"""A host's training records as numbers of words, batch by batch, over one list of words for each language."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from itertools import count
from typing import Any

import jax
import numpy as np
import pandas as pd

from crosstopic.inference.keywords.bags import FIELDS
from crosstopic.inference.parallel import in_chunks
from crosstopic.inference.sharding import all_values
from crosstopic.keywords.batches import SplitBatch, SplitTexts
from crosstopic.keywords.lexicon import WordFrequencies
from crosstopic.models.views import Ints
from crosstopic.text.passages import LanguageTexts
from crosstopic.text.words import Tokenised


class _Tally:
    """The sum of some frequencies in one language, with the words in the order that they came."""

    def __init__(self) -> None:
        self._numbers: defaultdict[str, int] = defaultdict(count().__next__)
        self._stems, self._texts, self._sizes = list[str](), np.zeros((len(FIELDS), 0), int), np.zeros(len(FIELDS), int)

    def add(self, words: list[str], stems: list[str], texts: Any, sizes: Any) -> Ints:
        """Returns the words' numbers."""
        numbers = np.fromiter(map(self._numbers.__getitem__, words), np.int32, len(words))
        self._stems += [stems[at] for at in np.flatnonzero(numbers >= len(self._stems)).tolist()]
        if len(self._stems) > self._texts.shape[1]:
            self._texts = np.pad(self._texts, [(0, 0), (0, len(self._stems))])
        self._texts[:, numbers] += np.asarray(texts, int)
        self._sizes += sizes
        return numbers

    def total(self, language: str) -> WordFrequencies:
        texts = self._texts[:, : len(self._stems)]
        return WordFrequencies(language, list(self._numbers), self._stems, texts, self._sizes)


class TokenisedRecords:
    """This host's batches. `frequencies` are of all hosts' words, in the order that one host would have."""

    def __init__(self, batches: Iterable[SplitBatch]) -> None:
        tallies, self._batches = defaultdict[str, _Tally](_Tally), list[tuple[pd.DataFrame, dict[str, SplitTexts]]]()
        for parts, texts in batches:
            numbers = {usage.language: (tallies[usage.language].add(*usage[1:]), some) for usage, some in texts}
            self._batches.append(
                (parts, {name: one._replace(tokens=to[one.tokens]) for name, (to, one) in numbers.items()})
            )
        self._own = {language: tallies[language].total(language) for language in sorted(tallies)}
        self._derived: dict[str, dict[Any, Any]] = {language: {} for language in tallies}
        self.frequencies = list(self._own.values())
        if jax.process_count() > 1:
            tallies.clear()
            for sent in all_values([(*one[:3], one.texts.tolist(), one.sizes.tolist()) for one in self.frequencies]):
                for language, *usage in sent:
                    tallies[language].add(*usage)
            self.frequencies = [tallies[language].total(language) for language in sorted(tallies)]

    def each[T](self, function: Callable[[pd.DataFrame, list[LanguageTexts]], T]) -> list[T]:
        """`function` of each batch's parts and their words, on all cores."""

        def passage(language: str, texts: SplitTexts) -> LanguageTexts:
            tokenised = Tokenised(texts.tokens, texts.starts, (own := self._own[language]).words)
            return LanguageTexts.of(language, texts.rows, tokenised, own.stems, self._derived[language])

        def of_batch(numbers: Ints) -> T:
            parts, texts = self._batches[numbers[0]]
            return function(parts, [passage(*some) for some in texts.items()])

        return in_chunks(of_batch, len(self._batches), 1, first_alone=True)
