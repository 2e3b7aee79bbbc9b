"""Scores that need each document's category. A table here has `language, category, cluster`, with −1 for no cluster."""

import numpy as np
import pandas as pd

from crosstopic.matching.evaluation import match_scores
from crosstopic.models.views import Bools, Floats

THEME_SHARE, THEME_LIFT = 0.2, 2.0


def _counts(table: pd.DataFrame) -> Floats:
    """Language × cluster × category, with languages in order of name, and a last cluster for documents with none."""
    languages, categories = (pd.factorize(table[name], sort=True)[0] for name in ("language", "category"))
    counts = np.zeros((languages.max() + 1, table["cluster"].max() + 2, categories.max() + 1))
    np.add.at(counts, (languages, table["cluster"].to_numpy(int), categories), 1)
    return counts


def transfer(table: pd.DataFrame) -> float:
    """The share of documents whose category is the commonest among their cluster's documents in other languages."""
    own = _counts(table)[:, :-1]
    rest = own.sum(0) - own
    return float(np.take_along_axis(own, rest.argmax(2)[..., None], 2)[rest.any(2)].sum() / len(table))


def rightly_matched(table: pd.DataFrame) -> Bools:
    """Language × cluster: whether the part shares a theme with the rest of its cluster.

    A theme is a category that makes up a fifth of some documents, and twice its share of their languages' at large.
    """
    counts = _counts(table)
    own, at_large = counts[:, :-1], counts.sum(1, keepdims=True)

    def themes(some: Floats, whole: Floats) -> Bools:
        shares, usual = (values / np.maximum(values.sum(2, keepdims=True), 1) for values in (some, whole))
        return np.asarray((shares >= THEME_SHARE) & (shares >= THEME_LIFT * usual))

    present = at_large * own.any(2, keepdims=True)
    return np.asarray((themes(own, at_large) & themes(own.sum(0) - own, present.sum(0) - present)).any(2))


def judged(table: pd.DataFrame) -> dict[str, float]:
    """The paper's scores, transfer, and the number of clusters, of the documents that have a category."""
    table = table.dropna(subset="category")
    scores = match_scores(table["cluster"].to_numpy(int), table["category"], table["language"])
    return scores | {"transfer": transfer(table), "clusters": int(table["cluster"].max()) + 1}
