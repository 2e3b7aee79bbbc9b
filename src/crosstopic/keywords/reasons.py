"""Why a keyword was suggested: the label found, the words that point to it, and the similar records that have it."""

from collections import defaultdict
from functools import cache, partial
from operator import itemgetter

import numpy as np

from crosstopic.inference.keywords.reranking.index import text_vectors
from crosstopic.inference.sparse import lookup, row_entries
from crosstopic.keywords.labels import Labels
from crosstopic.keywords.model import Block, RecommenderModel
from crosstopic.keywords.ranking import Ranking
from crosstopic.models.views import Ints
from crosstopic.text.passages import AUTHORS
from crosstopic.text.words import tokenise_names

COLUMNS = ["label_found", "words", "similar_records"]
_SHOWN = 3
_LEAST_PULL = 0.25  # of the strongest word's. A weaker one is no reason


def _label_stems(labels: Labels, place: int, language: str) -> list[str]:
    return labels.rules.stems(labels.rules.tokenise([labels.texts[place]], language).words, language)


class Reasons:
    """Explains the suggestions for one block of records."""

    def __init__(self, model: RecommenderModel, block: Block) -> None:
        self.model, bags, parts = model, block.bags, block.records.parts
        authors = parts[parts["language"] == AUTHORS]
        self._authors = dict(zip(authors["record"].tolist(), authors["text"].str.split("\n"), strict=True))
        languages = {*model.analyser.languages, *(passage.language for passage in block.passages)} - {AUTHORS}
        self._fillers = frozenset().union(*map(model.analyser.rules.stop_words, languages))
        self.texts, self.found = text_vectors(bags, 48), bags.merged(bags.labelled)
        self.parts, self._wanted = defaultdict(list), cache(partial(_label_stems, model.analyser.labels))
        for passage in block.passages:
            for row, record in enumerate(bags.records[passage.rows].tolist()):
                self.parts[record].append((passage, row_entries(passage.counts, row)[0]))

    def _spellings(self, record: int) -> dict[str, str]:
        """For each stem and each piece of one, the record's own word or name for it. Filler words have none."""
        whole, pieces = {}, {}
        names = {key: name for name in self._authors.get(record, ()) for key in tokenise_names([name]).words}
        for passage, words in self.parts[record]:
            split = self.model.analyser.lexicon.pieces if passage.language != AUTHORS else lambda _: ()
            for word in sorted(words.tolist(), key=passage.tokenised.words.__getitem__):
                spelling, stem = passage.tokenised.words[word], passage.stems[word]
                if spelling in self._fillers or not any(map(str.isalpha, spelling)):
                    continue
                whole[stem] = names.get(spelling, spelling)
                for piece in split(stem):
                    pieces[piece] = spelling
        return pieces | whole

    def _label(self, record: int, keyword: int) -> str:
        labels = self.model.analyser.labels
        for passage, words in self.parts[record]:
            present = set(map(passage.stems.__getitem__, words.tolist()))
            places = range(labels.starts[keyword], labels.starts[keyword + 1])
            for place in sorted(places, key=lambda place: labels.languages[place] != passage.language):
                if (wanted := self._wanted(place, passage.language)) and present.issuperset(wanted):
                    return labels.texts[place]
        return ""

    def _words(self, record: int, keywords: Ints) -> list[list[str]]:
        if self.model.reranker is None:
            return [[] for _ in keywords]
        spellings, known = self._spellings(record), self.model.analyser.lexicon.words
        columns, weights = row_entries(self.texts, record)
        spelled = [spellings.get(known[column]) if column < len(known) else None for column in columns.tolist()]
        pulls = weights * lookup(self.model.reranker.index.profiles, columns, keywords[:, None])
        orders, sizes = (
            np.argsort(-pulls, kind="stable").tolist(),
            (pulls > _LEAST_PULL * pulls.max(1, keepdims=True, initial=0)).sum(1).tolist(),
        )
        words = (
            filter(None, map(spelled.__getitem__, order[:size])) for order, size in zip(orders, sizes, strict=True)
        )
        return [list(dict.fromkeys(some))[:_SHOWN] for some in words]

    def _similar(self, ranking: Ranking, row: int, keywords: Ints) -> list[list[str]]:
        """The nearest records that have each keyword, trained or learned."""
        model, found = self.model, [list[tuple[float, str]]() for _ in keywords]
        kinds = []
        if model.reranker and ranking.neighbours is not None:
            kinds.append((ranking.neighbours, model.reranker.index.keywords, model.holdings.ids))
        if model.learned and ranking.voters is not None:
            kinds.append((ranking.voters, model.learned.keywords, model.learned.holdings.ids))
        for similarities, theirs, ids in kinds:
            records, nearness = row_entries(similarities, row)
            for place, at in zip(*np.nonzero(lookup(theirs, records, keywords[:, None])), strict=True):
                found[place].append((-nearness[at], ids[records[at]]))
        return [[name for _, name in sorted(some, key=itemgetter(0))[:_SHOWN]] for some in found]

    def __call__(self, ranking: Ranking, row: int, keywords: Ints) -> list[tuple[str, list[str], list[str]]]:
        """The `COLUMNS` for some keywords of the ranking's record `row`. The paper's method has only labels to show."""
        record = int(ranking.rows[row])
        found = set(row_entries(self.found, record)[0].tolist())
        labels = [self._label(record, keyword) if keyword in found else "" for keyword in keywords.tolist()]
        return list(zip(labels, self._words(record, keywords), self._similar(ranking, row, keywords), strict=True))
