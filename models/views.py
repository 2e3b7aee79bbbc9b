"""A document is a few bags of words."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Ints = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Bools = NDArray[np.bool_]
type Sparse = sparse.csr_array


@dataclass(frozen=True)
class Views:
    """Several documents × words count matrices over the same rows, side by side. A row may be empty in any view.

    A view is a language, the strings that languages share, a field of a record, or any other vocabulary.

    Attributes:
        counts: documents × (the words of view 0, then those of view 1, ...).
        sizes: the number of words in each view, the paper's V_m.
    """

    counts: Sparse
    sizes: tuple[int, ...]

    def __post_init__(self) -> None:
        if self.counts.shape[1] != sum(self.sizes):
            raise ValueError(f"The counts have {self.counts.shape[1]} columns, but the views {sum(self.sizes)} words.")

    @classmethod
    def stack(cls, matrices: Sequence[Any]) -> Self:
        """Views from one documents × words matrix each, dense or sparse."""
        counts = sparse.hstack([sparse.csr_array(matrix) for matrix in matrices], format="csr", dtype=np.int32)
        counts.sum_duplicates()
        counts.eliminate_zeros()
        return cls(counts, tuple(matrix.shape[1] for matrix in matrices))

    @property
    def n_documents(self) -> int:
        return int(self.counts.shape[0])

    @property
    def offsets(self) -> Ints:
        """View v has the columns from `offsets[v]` up to `offsets[v + 1]`."""
        return np.cumsum([0, *self.sizes])

    @property
    def word_views(self) -> Ints:
        """The view of each column."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    @cached_property
    def lengths(self) -> Ints:
        """Each document's number of tokens, over all views."""
        starts = range(0, self.n_documents or 1, 1 << 16)  # SciPy would copy all the counts, in 64 bits
        return np.concatenate([self.counts[at : at + (1 << 16)].sum(axis=1, dtype=np.int64) for at in starts])

    def view(self, index: int) -> Sparse:
        """One view's documents × words counts."""
        return self.counts[:, self.offsets[index] : self.offsets[index + 1]]

    def select(self, indices: Sequence[int]) -> "Views":
        """Some of the views, in the order that they have here."""
        chosen = np.isin(np.arange(len(self.sizes)), indices)
        counts = self.counts if chosen.all() else self.counts[:, chosen[self.word_views]]
        return Views(counts, tuple(size for size, kept in zip(self.sizes, chosen, strict=True) if kept))

    def words(self, columns: Ints) -> "Views":
        """The same views with only some of their words, given in order."""
        sizes = np.bincount(self.word_views[columns], minlength=len(self.sizes))
        return Views(self.counts[:, columns], tuple(sizes.tolist()))

    def rows(self, documents: Ints | Bools | slice) -> "Views":
        """The same views over some of the documents."""
        return Views(self.counts[documents], self.sizes)
