"""What a vocabulary says of its keywords, as arrays: their labels, their relations, and an encoder's vectors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from crosstopic.inference.keywords.bags import IN_TEXT, Bags
from crosstopic.inference.keywords.label_bags import LabelBags
from crosstopic.inference.keywords.shortlists import Shortlist
from crosstopic.inference.keywords.tuning import TUNING
from crosstopic.inference.linalg import unit
from crosstopic.inference.sparse import compact, group_matrix
from crosstopic.models.views import Floats, Sparse


@dataclass(frozen=True)
class Concepts:
    """All keywords of a model.

    Attributes:
        rarity: the mean inverse document frequency of each one's label words, as a share of the highest.
        broader, related: keywords × keywords.
        vectors: keywords × dimensions, of length 1, if the model has an encoder.
    """

    labels: LabelBags
    rarity: Floats
    broader: Sparse
    related: Sparse
    vectors: Floats | None

    @cached_property
    def _narrower(self) -> Sparse:
        return compact(self.broader.T)

    def relatives(self, scores: Sparse) -> dict[str, Sparse]:
        """Records × keywords: for each relation, the sum of the scores of a keyword's relatives."""
        above = scores @ self.broader
        siblings = above @ self._narrower - scores.multiply(np.diff(self.broader.indptr)[None, :])
        siblings.data = np.maximum(siblings.data, 0)
        found = {"broader": scores @ self._narrower, "narrower": above, "siblings": siblings}
        return found | {"related": scores @ self.related}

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
