"""A recommender as one of Annif's projects."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from crosstopic.errors import InputError
from crosstopic.keywords.browsing import Browser
from crosstopic.keywords.estimator import KeywordRecommender
from crosstopic.keywords.reading import from_requests
from crosstopic.keywords.reasons import COLUMNS
from crosstopic.keywords.suggesting import suggestion_rows
from crosstopic.progress import in_words
from crosstopic.service.batching import MOST
from crosstopic.text.languages import UNDETERMINED, closest, english_name

type Titles = Mapping[str | int, str]  # of indexed records, by their texts' digests and by their ids

_MOST_CACHED = 10_000  # words whose splitting is remembered, so that memory does not grow with the requests


class Question(NamedTuple):
    """One record, and what is wanted for it."""

    text: str
    metadata: Mapping[str, str]
    given: Sequence[str] = ()
    limit: int = 10
    threshold: float = 0.0
    language: str = ""  # of the labels
    reasons: bool = False
    request: object = None  # the records of one request that name no language get their labels in one


def foreign(language: str, known: Sequence[str]) -> str:
    """What to say of a text in a language that the model lacks, or else nothing."""
    if language == UNDETERMINED or UNDETERMINED in known or closest(language, known):
        return ""
    return f"This looks like {english_name(language)}, and the model knows {in_words(map(english_name, known))}."


class Keywords:
    """Loaded and warm. `warm` says that another model of its shapes has been."""

    def __init__(
        self, name: str, recommender: KeywordRecommender, modified: datetime, titles: Titles, *, warm: bool = False
    ) -> None:
        self.recommender, self.model, self._titles = recommender, recommender.model_, titles
        self.languages = list(dict.fromkeys([*self.model.vocabulary.languages, *recommender.languages_]))
        learned = sorted(self.model.learned.languages) if self.model.learned else []
        self._read = list(dict.fromkeys([*recommender.languages_, *self.languages, *learned]))
        self.description: dict[str, Any] = {
            "project_id": name,
            "name": name,
            "language": recommender.languages_[0],
            "backend": {"backend_id": "crosstopic"},
            "vocab": {
                "vocab_id": name,
                "languages": self.languages,
                "size": int(self.model.allowed.sum()),
                "loaded": True,
            },
            "vocab_language": recommender.languages_[0],
            "is_trained": True,
            "modification_time": modified.isoformat(),
            "metadata_fields": ["title", "abstract", "authors", "language"],
        }
        words = " ".join(word for some in self.model.topic_words.spellings for word in some[:30])
        given = self.model.vocabulary.keywords[:1]
        for size in (1,) if warm else (1, 2, 4, 8, 16, 32, MOST, 2 * MOST):  # each is compiled before it is needed
            for accepted in ([], given):
                self.answer([Question(words, {}, accepted, reasons=size == 1)] * size)

    @cached_property
    def browser(self) -> Browser:
        return Browser(self.model)

    @cached_property
    def _title_of(self) -> dict[str, str]:
        """By the text, since an id may be only a row's number. A model of format 1 or 2 has only the ids."""
        held = self.model.holdings.joined(self.model.learned.holdings) if self.model.learned else self.model.holdings
        found = zip(held.ids, held.digests.tolist(), strict=True) if self._titles else ()
        return {name: title for name, digest in found if (title := self._titles.get(digest or name))}

    def check_language(self, language: str) -> None:
        if language and not closest(language, self.languages):
            raise InputError(f"The vocabulary has no labels in {language[:40]!r}. Ask for {', '.join(self.languages)}.")

    def answer(self, questions: Sequence[Question]) -> list[dict[str, Any]]:
        if (compounds := self.model.analyser.lexicon.pieces).cache_info().currsize > _MOST_CACHED:
            compounds.cache_clear()
        records = self.model.fitted_to(from_requests((*question[:3], "") for question in questions))
        own = records.labelled_alike([question.request for question in questions], {}).label_languages
        languages = [question.language or language for question, language in zip(questions, own, strict=True)]
        answers: list[dict[str, Any]] = [{"results": []} for _ in questions]
        for reasons in {question.reasons for question in questions}:
            places = [at for at, question in enumerate(questions) if question.reasons == reasons]
            limit, some = max(questions[at].limit for at in places), records.rows(np.array(places))
            for record, rank, keyword, score, why in suggestion_rows(self.model, some, limit, reasons=reasons):
                if rank <= (question := questions[at := places[record]]).limit and score >= question.threshold:
                    result = self.model.vocabulary.described(keyword, languages[at]) | {"score": score}
                    answers[at]["results"].append(result | self._reasons(why) if reasons else result)
            for at in places if reasons else ():
                answers[at] |= {"language": languages[at], "notice": foreign(records.label_languages[at], self._read)}
        return answers

    def _reasons(self, why: Sequence[Any]) -> dict[str, Any]:
        found = dict(zip(COLUMNS, why, strict=True))
        return found | {"similar_titles": list(filter(None, map(self._title_of.get, found["similar_records"])))}
