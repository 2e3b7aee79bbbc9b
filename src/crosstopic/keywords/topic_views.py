"""The words that topics are made of: one view for each source, and one for the keywords."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.inference.keywords.bags import ABSTRACT, TITLE
from crosstopic.inference.keywords.metrics import relevant_words
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import group_matrix, indicator
from crosstopic.keywords.analyser import Analyser
from crosstopic.keywords.lexicon import WordFrequencies
from crosstopic.models.views import Floats, Ints, Sparse, Views
from crosstopic.text.passages import LanguageTexts

_MOST_WORDS = {TITLE: 2000, ABSTRACT: 5000}
_MOST_AUTHORS, _MOST_KEYWORDS = 500, 4000
_SHOWN = 30


class TopicWords(NamedTuple):
    """Each source's words, as columns of the lexicon and as people write them, and then the keywords."""

    columns: list[list[int]]
    spellings: list[list[str]]
    keywords: list[int]

    @property
    def sizes(self) -> tuple[int, ...]:
        return *map(len, self.columns), len(self.keywords)

    @classmethod
    def fit(cls, analyser: Analyser, word_frequencies: list[WordFrequencies], keywords: Sparse) -> TopicWords:
        """Each source's commonest words, without stop words, numbers, and words in over half of its texts."""
        columns, spellings = [], []
        for field, language in analyser.sources:
            usage = next(usage for usage in word_frequencies if usage.language == language)
            texts, size = usage.texts[field], usage.sizes[field]
            least, most = (1, np.inf) if size < 50 else (2, size / 2)
            listed, met, chosen = analyser.rules.stop_words(language), set[int](), dict[int, str]()
            for word in np.argsort(-texts, kind="stable")[: np.count_nonzero(texts >= least)]:
                spelling = usage.words[word]
                column = analyser.lexicon.columns.get(usage.stems[word])
                telling = any(map(str.isalpha, spelling)) and not (len(spelling) == 1 and spelling.isascii())
                if column is not None and column not in met:  # a stem is judged by its commonest spelling
                    met.add(column)
                    if analyser.weights[column] and telling and texts[word] <= most and spelling not in listed:
                        chosen[column] = spelling
                if len(chosen) == _MOST_WORDS.get(field, _MOST_AUTHORS):
                    break
            columns.append(list(chosen))
            spellings.append(list(chosen.values()))
        records = keywords.sum(axis=0)
        commonest = np.argsort(-records, kind="stable")[: min(_MOST_KEYWORDS, np.count_nonzero(records))]
        return cls(columns, spellings, commonest.tolist())

    def words(self, analyser: Analyser, owners: Ints, fields: Ints, passages: list[LanguageTexts], n: int) -> Sparse:
        """Records × the sources' words, from each part's record and field. A word counts once in a part."""
        by_language = {passage.language: passage for passage in passages}
        blocks = [sparse.csr_array((n, len(columns))) for columns in self.columns]
        for view, (field, language) in enumerate(analyser.sources):
            if (passage := by_language.get(language)) and self.columns[view]:
                counts = group_matrix(owners[passage.rows], n, fields[passage.rows] == field) @ passage.counts
                blocks[view] = indicator((counts @ passage.once(analyser.lexicon.whole))[:, self.columns[view]])
        return Views.stack(blocks).counts

    def views(self, words: list[Sparse], keywords: Sparse) -> Views:
        """Records × the words of all views, from batches of `words` and the records' keywords."""
        blocks = sparse.vstack(words, "csr"), TUNING.keyword_weight * keywords[:, self.keywords]
        return replace(Views.stack(blocks), sizes=self.sizes)

    def shown(self, analyser: Analyser) -> dict[str, int]:
        """The view that speaks for each language: its largest, which is usually its abstracts."""
        views = {source.language: view for view, source in sorted(enumerate(analyser.sources), key=self._size)}
        return {language: views[language] for language in analyser.languages}

    def _size(self, item: tuple[int, object]) -> int:
        return len(self.columns[item[0]])

    def table(self, analyser: Analyser, beta: Floats, n_words: int = _SHOWN) -> pd.DataFrame:
        """Each topic's most telling words in each language."""
        offsets, rows = np.cumsum([0, *self.sizes]), []
        for language, view in self.shown(analyser).items():
            probabilities = beta[offsets[view] : offsets[view + 1]]
            for (topic, place), word in np.ndenumerate(relevant_words(probabilities, n_words)):
                rows.append((topic, language, place + 1, self.spellings[view][word], float(probabilities[word, topic])))
        table = pd.DataFrame(rows, columns=["topic", "language", "rank", "word", "probability"])
        return table.sort_values("topic", kind="stable", ignore_index=True)
