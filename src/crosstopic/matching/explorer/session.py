"""A result that is being explored: what its pages show, and its edits, each of which is saved as it is made."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.io.documents import document_columns
from crosstopic.io.sources import Reader
from crosstopic.matching import nearest
from crosstopic.matching.documents import document_batches, gather
from crosstopic.matching.explorer.texts import Texts
from crosstopic.matching.page import cards, cluster_page
from crosstopic.models.views import Ints

if TYPE_CHECKING:
    from crosstopic.matching.estimator import ClusterMatcher

NEAREST = 3  # in each other language


class Version:
    """The result after some edits. Its excerpts come from the input, where that was given."""

    def __init__(self, matcher: ClusterMatcher, texts: Texts) -> None:
        self.matcher, self.texts, examples = matcher, texts, matcher.model_.examples
        excerpts = [texts.passage(row, []) for row in examples["document"]]
        self.model = replace(matcher.model_, examples=examples.assign(excerpt=excerpts))
        self.cards = cards(self.model)

    @cached_property
    def overview(self) -> str:
        return cluster_page(self.model, live=True)

    @cached_property
    def surest_first(self) -> Ints:
        return np.argsort(-self.model.assignments["probability"].fillna(0).to_numpy(), kind="stable")

    def rows(self, documents: Ints) -> list[Any]:
        return list(self.model.assignments.iloc[documents].assign(document=documents).itertuples())

    def neighbours(self, row: int) -> Ints:
        """The nearest documents in each other language."""
        model, texts = self.model, self.texts
        if not (model.evidence and model.evidence.points[row].any()):
            return np.arange(0)
        rows, documents = nearest.likeliest_neighbours(model, model.evidence.points, row), None
        if texts.whole and model.vectoriser.lexicon.analysis != "items" and len(rows) > 1:
            table = pd.DataFrame({"text": texts.texts.iloc[rows].str.slice(0, 20_000).to_numpy(object)})
            table["language"] = model.assignments["language"].to_numpy()[rows]
            split = replace(model.vectoriser.lexicon.rules, tokeniser=self.matcher.tokeniser).tokenise
            batches = document_batches(table, Reader(document_columns({}, {})), None, split)
            documents = gather(batches, model.vectoriser.languages)
        scores = pd.Series(nearest.ranked_neighbours(model, model.evidence.points[rows], documents), rows).iloc[1:]
        ranked = scores.sort_values(ascending=False, kind="stable")
        return np.asarray(ranked.groupby(model.languages[ranked.index]).head(NEAREST).index)


class Session:
    """The edits are written to `output`, and never to the result that was opened."""

    def __init__(self, matcher: ClusterMatcher, table: pd.DataFrame | None, output: Path) -> None:
        self.texts, self.output, self._lock = Texts(matcher.model_, table), output, Lock()
        self.versions, self.changes = [Version(matcher, self.texts)], 0

    @property
    def now(self) -> Version:
        return self.versions[-1]

    def change(self, seen: int, edits: dict[str, Any] | None) -> None:
        """Make edits, or with None undo the last. `seen` is the number of changes that the user's page showed."""
        with self._lock:
            if seen != self.changes:
                raise InputError(
                    "The clusters have changed since that page was shown. Look again, and repeat the edit."
                )
            if edits:
                versions = [*self.versions, Version(self.now.matcher.edit(**edits), self.texts)]
            elif not (versions := self.versions[:-1]):
                raise InputError("There is no edit to undo.")
            versions[-1].matcher.write(self.output)
            self.versions, self.changes = versions, self.changes + 1
