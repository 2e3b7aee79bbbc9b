"""Models as the service offers them: loaded, warm, and answering in batches."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from crosstopic.errors import InputError
from crosstopic.keywords.estimator import KeywordRecommender
from crosstopic.keywords.reading import from_requests
from crosstopic.keywords.reasons import COLUMNS
from crosstopic.loading import load
from crosstopic.matching.estimator import ClusterMatcher
from crosstopic.service.batching import MOST, RequestBatcher
from crosstopic.text.languages import closest

_MOST_CACHED = 10_000  # words whose splitting is remembered, so that memory does not grow with the requests


class Question(NamedTuple):
    """One record, and what is wanted for it."""

    text: str
    metadata: Mapping[str, str]
    limit: int = 10
    threshold: float = 0.0
    language: str | None = None  # of the labels
    reasons: bool = False
    request: object = None  # the records of one request that name no language get their labels in one


class Keywords:
    """A recommender as one of Annif's projects."""

    def __init__(self, name: str, path: Path, recommender: KeywordRecommender) -> None:
        self.recommender, self.batcher = recommender, RequestBatcher(self._answer)
        table = recommender.keywords_
        self.languages = list(dict.fromkeys([*recommender.model_.vocabulary.languages, *recommender.languages_]))
        self.description: dict[str, Any] = {
            "project_id": name,
            "name": name,
            "language": recommender.languages_[0],
            "backend": {"backend_id": "crosstopic"},
            "vocab": {"vocab_id": name, "languages": self.languages, "size": len(table), "loaded": True},
            "vocab_language": recommender.languages_[0],
            "is_trained": True,
            "modification_time": datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat(),
            "metadata_fields": ["title", "abstract", "authors", "language"],
        }
        words = " ".join(recommender.topics_["word"].head(60))
        for size in (1, 2, 4, 8, 16, 32, MOST, 2 * MOST):  # each size of batch is compiled before a request needs it
            self._answer([Question(words, {}, reasons=size == 1)] * size)

    async def suggest(self, questions: Sequence[Question]) -> Sequence[list[dict[str, Any]]]:
        for language in {question.language for question in questions if question.language}:
            if not closest(language, self.languages):
                raise InputError(f"The vocabulary has no labels in {language!r}. Ask for {', '.join(self.languages)}.")
        request = object()
        return await self.batcher.ask([question._replace(request=request) for question in questions])

    def _answer(self, questions: Sequence[Question]) -> list[list[dict[str, Any]]]:
        answers: list[list[dict[str, Any]]] = [[] for _ in questions]
        if (compounds := self.recommender.model_.analyser.lexicon.pieces).cache_info().currsize > _MOST_CACHED:
            compounds.cache_clear()
        for language, reasons in {(question.language, question.reasons) for question in questions}:
            places = [at for at, one in enumerate(questions) if (one.language, one.reasons) == (language, reasons)]
            records = self.recommender.model_.fitted_to(from_requests(questions[at][:2] for at in places))
            records = records.labelled_alike([questions[at].request for at in places], {})
            limit = max(1, *(questions[at].limit for at in places))
            table = self.recommender.suggest(records, limit, language=language, reasons=reasons)
            notations = table.pop("notation").tolist() if "notation" in table else [""] * len(table)
            for (record, _, rank, keyword, label, score, *why), notation in zip(
                table.itertuples(name=None), notations, strict=True
            ):
                if rank <= questions[places[record]].limit and score >= questions[places[record]].threshold:
                    result = {"uri": keyword, "label": label, "notation": notation or None, "score": score}
                    answers[places[record]].append(result | dict(zip(COLUMNS, why, strict=False)))
        return answers


class Clusters:
    """A matcher, which gives texts their clusters."""

    def __init__(self, name: str, matcher: ClusterMatcher) -> None:
        self.matcher, self.batcher = matcher, RequestBatcher(self._answer)
        self.counts = matcher.model_.vectoriser.lexicon.analysis == "items"
        clusters = matcher.clusters_.to_dict("records")
        self.description = {"matcher_id": name, "languages": matcher.languages_, "clusters": clusters}
        matcher.set_params(text_column="text", language_column="language", id_column="id", embedding_column="embedding")
        word = matcher.topics_.iloc[0]
        self._answer([{"language": word["language"], "text": word["word"], "items": {word["word"]: 1}}])

    def _answer(self, documents: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
        rows, field = [], "items" if self.counts else "text"
        for number, document in enumerate(documents):
            row = {"id": number, "language": document["language"], "embedding": document.get("embedding")}
            if (content := document.get(field)) is None:
                raise InputError(f"This matcher takes `{field}`. Give that for each document.")
            items = (content or {"": 0}).items() if self.counts else ()
            rows += [row | {"item": item, "count": count} for item, count in items] or [row | {"text": content}]
        found = self.matcher.predict_proba(rows)
        placed = ((row.argmax().item(), row.max().item()) if row.any() else (None, None) for row in found)
        return [{"cluster": cluster, "probability": probability} for cluster, probability in placed]


def open_models(paths: Sequence[Path]) -> tuple[dict[str, Keywords], dict[str, Clusters]]:
    """The recommenders and the matchers, each under its file's name without the suffix."""
    names = [path.resolve().name if path.is_dir() else path.stem for path in paths]
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"Two models would both be called {name!r}. Rename one, or give `match`'s folders.")
    projects, matchers = {}, {}
    for name, path in zip(names, paths, strict=True):
        if isinstance(model := load(path), ClusterMatcher):
            matchers[name] = Clusters(name, model)
        else:
            projects[name] = Keywords(name, path, model)
    return projects, matchers
