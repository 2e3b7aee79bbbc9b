"""How the estimators show themselves in a notebook, and their topics in pyLDAvis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from crosstopic.errors import InputError
from crosstopic.models.views import Floats
from crosstopic.text.languages import closest


class Shown:
    """Once fitted, an estimator shows its words side by side. Before that it is scikit-learn's diagram."""

    def _overview(self) -> tuple[str, pd.DataFrame]:
        """A title, and a table of words with a column for each language."""
        raise NotImplementedError

    def _repr_html_inner(self) -> str:
        from crosstopic.report.pages import render

        if not hasattr(self, "model_"):
            return str(super()._repr_html_inner())  # type: ignore[misc]
        title, table = self._overview()
        rows = table.head(50).fillna("").itertuples()
        return render("notebook.html", title=title, columns=[table.index.name, *table], rows=rows)

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self), "text/html": self._repr_html_inner()}


def _plane(topics: Any) -> Floats:
    """Classical scaling of Hellinger distances. pyLDAvis's own gives complex numbers where two topics are the same."""
    squares = cdist(*[np.sqrt(np.asarray(topics))] * 2, "sqeuclidean")
    values, vectors = np.linalg.eigh((squares.mean(0) + squares.mean(1)[:, None] - squares - squares.mean()) / 2)
    points = (vectors * np.sqrt(np.maximum(values, 0)))[:, ::-1][:, :2]
    return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])


def known_language(language: str, languages: Sequence[str]) -> str:
    if not (found := closest(language, languages)):
        raise InputError(f"The model has no language {language!r}. Give one of {', '.join(languages)}.")
    return found


def to_pyldavis(counts: Floats, words: Sequence[str]) -> Any:
    """pyLDAvis's prepared data from word × topic counts, with the topics numbered from 0 as they are everywhere."""
    import pyLDAvis

    counts = np.asarray(counts, float) + 1e-9
    sizes = counts.sum(0)
    options = {"mds": _plane, "sort_topics": False, "start_index": 0, "n_jobs": 1, "lambda_step": 0.05}
    topics, shares = (counts / sizes).T, sizes / sizes.sum()
    return pyLDAvis.prepare(topics, [shares], [sizes.sum()], list(words), counts.sum(1), **options)
