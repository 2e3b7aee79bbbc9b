"""Logistic regression over records' candidates, with its features and weights by name."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from crosstopic.inference.keywords.shortlists import Shortlist
from crosstopic.models.views import Floats

type Weights = Mapping[str, float]

_MOST_STEPS = 30


class Evidence(NamedTuple):
    """Some records' candidates. Each feature broadcasts to records × candidates."""

    shortlist: Shortlist
    features: dict[str, Any]

    def log_odds(self, weights: Weights) -> Floats:
        """A weight whose feature is absent adds nothing."""
        zeros = np.zeros(self.shortlist.keywords.shape, np.float32)
        return sum((weight * self.features.get(name, 0) for name, weight in weights.items()), zeros)

    def table(self, names: Sequence[str]) -> Floats:
        """A row for each candidate that is not padding, and a column for each of these features."""
        valid = self.shortlist.valid
        return np.column_stack(
            [np.broadcast_to(self.features.get(name, 0), valid.shape)[valid] for name in names]
        ).astype(np.float32)


def fit(table: Floats, right: Floats, offset: Any, ridge: float, importance: Any = 1.0) -> Floats:
    """The most probable weights for log odds `offset + table @ weights`, by Newton's method with step halving.

    Their prior is normal, with the precision `ridge` for a feature of variance 1.
    """
    table = np.asarray(table, np.float64)
    penalty, weights = ridge * (table.var(0) + 0.01), np.zeros(table.shape[1])

    def loss(weights: Floats) -> float:
        odds = offset + table @ weights
        return float(np.sum(importance * (np.logaddexp(0, odds) - right * odds)) + penalty @ weights**2 / 2)

    least = loss(weights)
    for _ in range(_MOST_STEPS):
        chances = special.expit(offset + table @ weights)
        curvature = (table.T * (importance * chances * (1 - chances))) @ table + np.diag(penalty)
        step = np.linalg.solve(curvature, table.T @ (importance * (right - chances)) - penalty * weights)
        while (lower := loss(weights + step)) > least:
            step /= 2
        weights += step
        if least - (least := lower) < 1e-6 * least:
            break
    return weights
