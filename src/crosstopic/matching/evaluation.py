"""A model's scores on documents whose labels are known."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.matching.documents import Documents
from crosstopic.matching.metrics import match_scores
from crosstopic.matching.model import MatcherModel


def evaluate(model: MatcherModel, documents: Documents, given: Iterable[Any], column: str) -> dict[str, Any]:
    """`given` has each document's label, or an empty one. `column` is where the user was expected to put them."""
    if len(labels := np.array(list(given), object)) != len(documents):
        raise InputError(f"There are {len(documents)} documents but {len(labels)} labels. Give one for each.")
    if not (known := pd.notna(labels) & (labels.astype(str) != "")).any():
        raise InputError(f"The input has no labels in `{column}`. Name theirs with --label-column.")
    clusters = model.place(collection := model.encode(documents)).clusters
    scores = match_scores(clusters[known], list(labels[known]), list(documents.table["language"][known]))
    return {"documents": int(known.sum()), **scores, "log_likelihood": model.log_likelihood(collection)}
