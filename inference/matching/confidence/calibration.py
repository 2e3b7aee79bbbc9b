"""From what was measured of each part to its confidence and status.

`python -m experiments matching-calibration` fits the weights in calibration.json.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from crosstopic.inference.matching.confidence.features import PartStatistics
from crosstopic.models.views import Bools, Floats

type Weights = dict[str, list[dict[str, float]]]  # for tied and for loose languages, each factor's

BY_STRUCTURE = 0.89  # scales the confidence of a match by structure alone, which is never to be relied on unread
MATCHED = 0.75  # the least confidence of a part that is called matched
SCARCE = 2.5  # the `gap` from which a part is `alone`: the other languages have a twelfth of its share, or less


def predicted(weights: Weights, features: Mapping[str, Any], tied: Any) -> Floats:
    """A product of logistic factors, since a right match needs several things at once."""

    def product(kind: str) -> Any:
        odds = (sum(weight * features.get(name, 1) for name, weight in factor.items()) for factor in weights[kind])
        return prod(map(expit, odds))

    return np.asarray(np.where(tied, product("tied"), BY_STRUCTURE * product("loose")))


@cache
def _weights() -> Weights:
    weights: Weights = json.loads(files(__package__).joinpath("calibration.json").read_bytes())
    return weights


def judge(parts: PartStatistics, tied: Bools) -> tuple[Floats, NDArray[np.str_]]:
    """Language × cluster: the chance that the part is rightly matched, and its status.

    Only a language that is `tied` to others can be seen to have a group that they lack.
    """
    confidence = predicted(_weights(), parts.features(), tied[:, None]) * (parts.others > 0)
    alone = (tied[:, None] & ((parts.others == 0) | (parts.gap > SCARCE))) | (len(tied) == 1)
    return confidence, np.where(confidence >= MATCHED, "matched", np.where(alone, "alone", "doubtful"))
