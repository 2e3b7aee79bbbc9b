"""What a vocabulary says of its keywords, as arrays: their labels, and an encoder's vectors."""

from dataclasses import dataclass

import numpy as np

from crosstopic.inference.keywords.bags import IN_TEXT, Bags
from crosstopic.inference.keywords.label_bags import LabelBags
from crosstopic.inference.keywords.shortlists import Shortlist
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.linalg import unit
from crosstopic.inference.sparse import group_matrix
from crosstopic.models.views import Floats, Sparse


@dataclass(frozen=True)
class Concepts:
    """All keywords of a model.

    Attributes:
        rarity: the mean inverse document frequency of each one's label words, as a share of the highest.
        vectors: keywords × dimensions, of length 1, if the model has an encoder.
    """

    labels: LabelBags
    rarity: Floats
    vectors: Floats | None

    def similarities(self, bags: Bags) -> Floats:
        """Records × keywords cosines, by the encoder. They are standard scores, which mean the same for any encoder."""
        assert self.vectors is not None and bags.vectors is not None  # noqa: PT018
        records = unit(group_matrix(bags.records, bags.n_records, np.array(IN_TEXT)[bags.fields]) @ bags.vectors)
        cosines: Floats = records @ self.vectors.T
        cosines -= cosines.mean(1, keepdims=True)
        cosines /= cosines.std(1, keepdims=True) + 1e-6
        return cosines


def nearest(similarities: Floats) -> Sparse:
    """Records × keywords: each record's largest similarities."""
    n = min(TUNING.list_length, similarities.shape[1])
    keywords = np.argpartition(similarities, -n, 1)[:, -n:]
    values = np.take_along_axis(similarities, keywords, 1)
    return Shortlist(keywords, values > 0).matrix(values, similarities.shape[1])
