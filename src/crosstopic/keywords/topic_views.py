"""The words that topics are made of: one view for each source, and one for the keywords."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.inference.keywords.bags import ABSTRACT, TITLE, Bags
from crosstopic.inference.keywords.metrics import relevant_words
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.sparse import compact, group_matrix, indicator
from crosstopic.keywords.analyser import Analyser
from crosstopic.keywords.lexicon import WordFrequencies
from crosstopic.models.views import Floats, Sparse, Views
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

    def views(self, analyser: Analyser, bags: Bags, passages: list[LanguageTexts], keywords: Sparse) -> Views:
        """Records × the words of all views. A word counts once in a part."""
        stems = {passage.language: (passage, analyser.lexicon.whole(passage)) for passage in passages}
        blocks = []
        for number, ((field, language), columns) in enumerate(zip(analyser.sources, self.columns, strict=True)):
            if language not in stems or not columns:
                blocks.append(sparse.csr_array((bags.n_records, len(columns))))
                continue
            passage, whole = stems[language]
            own = (bags.sources[passage.rows] == number) & (bags.fields[passage.rows] == field)
            counts = group_matrix(bags.records[passage.rows], bags.n_records, own) @ passage.counts
            blocks.append(indicator(compact(counts @ whole[:, columns])))
        return Views.stack([*blocks, TUNING.keyword_weight * keywords[:, self.keywords]])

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
