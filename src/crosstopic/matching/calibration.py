"""From what was measured of each part to its confidence and status.

`python -m experiments matching-calibration` fits the weights in calibration.json.
"""

import json
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from crosstopic.inference.matching.confidence import Parts
from crosstopic.models.views import Bools, Floats

MATCHED = 0.75  # the least confidence of a part that is called matched
SCARCE = 2.5  # the `gap` at which the other languages have next to none of a group


def predicted(weights: Mapping[str, float], features: Mapping[str, Any]) -> Floats:
    """A logistic regression's probabilities."""
    return np.asarray(expit(sum(weight * features.get(name, 1) for name, weight in weights.items())))


@cache
def _weights() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = json.loads(files(__package__).joinpath("calibration.json").read_bytes())
    return weights


def confidence(parts: Parts, tied: Bools) -> Floats:
    """Language × cluster: the chance that the part is rightly matched. `tied` are the languages that have a family."""
    by_words, by_structure = (predicted(_weights()[kind], parts.features()) for kind in ("tied", "loose"))
    return np.asarray(np.where(tied[:, None], by_words, by_structure) * (parts.others > 0))


def status(parts: Parts, tied: Bools) -> NDArray[np.str_]:
    """Language × cluster. Only a language that is tied to others can be seen to have a group that they lack."""
    alone = (tied[:, None] & ((parts.others == 0) | (parts.gap > SCARCE))) | (len(tied) == 1)
    return np.where(confidence(parts, tied) >= MATCHED, "matched", np.where(alone, "alone", "doubtful"))
