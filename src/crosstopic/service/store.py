"""The models in service and their files: a replaced one is picked up, and a correction is saved at once."""

import gc
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from datetime import UTC, datetime
from pathlib import Path
from threading import Lock
from typing import Any

from fastapi import HTTPException

from crosstopic.errors import InputError
from crosstopic.inference.keywords.bags import TITLE
from crosstopic.io.sources import Reader
from crosstopic.io.vocabulary import heading
from crosstopic.io.writing import check_output, model_lock, staged
from crosstopic.keywords.estimator import KeywordRecommender
from crosstopic.keywords.holdings import digests
from crosstopic.keywords.reading import from_requests, record_batches, record_columns
from crosstopic.loading import load
from crosstopic.service.batching import RequestBatcher
from crosstopic.service.matchers import Clusters
from crosstopic.service.projects import Keywords, Titles
from crosstopic.service.schemas import Indexed
from crosstopic.service.traffic import note
from crosstopic.text.languages import language_key

_LONGEST_TITLE = 160
_PATIENCE = 30  # seconds to wait for a command that is changing the model


def read_titles(paths: Sequence[Path]) -> Titles:
    titles = dict[str | int, str]()
    for records in record_batches(paths, Reader(record_columns({}, {}, labelled=False))) if paths else ():
        hashes, named = digests(records).tolist(), records.parts[records.parts["field"] == TITLE]
        for record, title in zip(named["record"], named["text"], strict=True):
            titles[hashes[record]] = titles[records.ids[record]] = title[:_LONGEST_TITLE]
    return titles


def _identity(document: Indexed) -> tuple[object, ...]:
    """As for the model, one id in two languages is two records."""
    if document.document_id:
        return document.document_id, language_key(document.metadata.get("language", ""))
    return document.text, *sorted(document.metadata.items())


class Served[Model: (Keywords, Clusters)]:
    """One model file. `now` is swapped whole, so a request sees the old model or the new."""

    def __init__(self, name: str, path: Path, titles: Titles) -> None:
        self.name, self.path, self._titles, self._lock = name, path, titles, Lock()
        self._stamp = self._tried = self._file_stamp()
        self.now: Model = self._opened()
        self.batcher: RequestBatcher[Any, dict[str, Any]] = RequestBatcher(lambda questions: self.now.answer(questions))

    def _file_stamp(self) -> tuple[int, ...]:
        try:
            about = self.path.stat()
        except OSError:
            return ()
        return about.st_mtime_ns, about.st_size, about.st_ino

    def _keywords(self, recommender: KeywordRecommender, *, warm: bool = False) -> Any:
        modified = datetime.fromtimestamp(self.path.stat().st_mtime, UTC)
        return Keywords(self.name, recommender, modified, self._titles, warm=warm)

    def _opened(self) -> Any:
        model = load(self.path)
        return self._keywords(model) if isinstance(model, KeywordRecommender) else Clusters(self.name, model)

    def _refresh(self) -> None:
        if (stamp := self._file_stamp()) in (self._tried, ()):
            return
        self._tried = stamp
        try:
            if type(opened := self._opened()) is not type(self.now):
                raise InputError(f"{self.path} is a model of the other kind.")
        except Exception as error:  # whatever is wrong with the new file, the service goes on
            note(f"{self.name} stays as it was. {error}")
            return
        self.now, self._stamp = opened, stamp
        gc.unfreeze()
        gc.collect()
        gc.freeze()
        note(f"{self.name} is now the new {self.path}.")

    def refresh(self) -> None:
        """Take up the file if it has changed and is a whole model."""
        with self._lock:
            self._refresh()

    @property
    def corrections(self) -> Path:
        return self.path.with_name(f"{self.path.stem}.corrections.jsonl")

    def _with_corrections(self, documents: Sequence[Indexed]) -> bytes:
        """Annif's JSON Lines, with the last version of each record. A line that is not ours stays."""
        lines = dict[object, bytes]()
        for line in self.corrections.read_bytes().splitlines() if self.corrections.exists() else ():
            identity: object = line
            with suppress(ValueError):
                identity = _identity(Indexed.model_validate_json(line))
            lines[identity] = line
        lines |= {_identity(one): one.model_dump_json(exclude_none=True).encode() for one in documents}
        return b"".join(line + b"\n" for line in lines.values())

    def learn(self, documents: Sequence[Indexed]) -> None:
        """When this returns, the model file has the corrections, and so has the list of them beside it."""
        assert isinstance(self.now, Keywords)
        latest = {_identity(one): one for one in documents}.values()
        records = from_requests(
            (one.text, one.metadata, [heading(s.uri, label=s.label or "") for s in one.subjects], one.document_id or "")
            for one in latest
        )
        if not (has_text := records.have_text()).all():
            raise InputError(f"Document {has_text.argmin() + 1} has no text. Give its `text` or its `metadata`.")
        with model_lock(path := self.path.resolve()).acquire(_PATIENCE), self._lock:
            self._refresh()
            recommender = copy(self.now.recommender).learn(records)
            with staged(path.parent) as scratch:
                recommender.save(scratch / path.name)
                if self._file_stamp() != self._stamp:
                    raise HTTPException(503, "The model's file is being replaced. Send the correction again.")
                with staged(self.corrections.parent) as beside:
                    (beside / self.corrections.name).write_bytes(self._with_corrections(documents))
            self._stamp = self._tried = self._file_stamp()
            self.now = self._keywords(recommender, warm=True)


type Projects = dict[str, Served[Keywords]]
type Matchers = dict[str, Served[Clusters]]


def open_models(paths: Sequence[Path], titles: Titles, *, learn: bool) -> tuple[Projects, Matchers]:
    """The recommenders and the matchers, each under its file's name without the suffix, or under its folder's."""
    names = [path.resolve().name if path.is_dir() else path.stem for path in paths]
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"Two models would both be called {name!r}. Rename one, or give `match`'s folders.")
    files = (path / "model.safetensors" if path.is_dir() else path for path in paths)
    served: dict[str, Any] = {name: Served(name, file, titles) for name, file in zip(names, files, strict=True)}
    projects = {name: one for name, one in served.items() if isinstance(one.now, Keywords)}
    for project in projects.values() if learn else ():
        check_output(project.path.resolve())
        check_output(project.corrections)
    return projects, {name: one for name, one in served.items() if name not in projects}


def find[T](models: dict[str, T], name: str) -> T:
    if name not in models:
        raise HTTPException(404, f"There is no {name!r}. There are: {', '.join(models) or 'none'}.")
    return models[name]
