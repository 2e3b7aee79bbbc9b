"""A pretrained encoder's vectors for keywords and for records' texts."""

from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from crosstopic.errors import InputError
from crosstopic.inference.keywords.bags import NAMES
from crosstopic.inference.linalg import group_means, unit
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords.labels import labels_of
from crosstopic.models.views import Floats
from crosstopic.text.encoders import encode


def _preferred(vocabulary: Vocabulary) -> list[list[str]]:
    """Each keyword's first label in each language."""
    return [
        list(dict(reversed(labels_of(*pair))).values())
        for pair in zip(vocabulary.keywords, vocabulary.labels, strict=True)
    ]


def _means(name: str, labels: list[list[str]]) -> Floats:
    owners = np.repeat(np.arange(len(labels)), list(map(len, labels)))
    return group_means(unit(encode(name, list(chain(*labels)))), owners, len(labels)).astype(np.float32)


def _centred(vectors: Floats, centre: Floats) -> Floats:
    return unit(vectors - centre) * vectors.any(1, keepdims=True)


class Pretrained(NamedTuple):
    """An encoder's name, the mean of its vectors for the labels, and keywords × dimensions from that centre."""

    name: str
    centre: Floats
    keywords: Floats

    @classmethod
    def fit(cls, name: str, vocabulary: Vocabulary) -> Self:
        if not any(labels := _preferred(vocabulary)):
            raise InputError("An encoder compares texts with labels, and the keywords have none. Give --vocabulary.")
        centre = (means := _means(name, labels))[means.any(1)].mean(0)
        return cls(name, centre, _centred(means, centre))

    def updated(self, old: Vocabulary, new: Vocabulary) -> Self:
        """For a vocabulary that begins with the old one's keywords. Only labels that changed are encoded."""
        before, labels = _preferred(old), _preferred(new)
        keywords = np.pad(self.keywords, [(0, len(labels) - len(before)), (0, 0)])
        if changed := [at for at, own in enumerate(labels) if own and before[at : at + 1] != [own]]:
            keywords[changed] = _centred(_means(self.name, [labels[at] for at in changed]), self.centre)
        return self._replace(keywords=keywords)

    def of(self, parts: pd.DataFrame) -> Floats:
        """Parts × dimensions, with zeros for authors."""
        if parts.empty:
            return np.zeros((0, len(self.centre)), np.float32)
        vectors = unit(encode(self.name, parts["text"].where(parts["field"] != NAMES, "").tolist()))
        if vectors.shape[1] != len(self.centre):
            raise InputError(
                f"The encoder {self.name} is not the one that the model was trained with. Restore that one."
            )
        return _centred(vectors, self.centre)
