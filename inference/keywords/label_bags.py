"""How much of a keyword's label a record contains, when it does not contain the phrase."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from crosstopic.inference.keywords.bags import IN_TEXT, IN_TITLE, Bags
from crosstopic.inference.sparse import compact, entry_rows, group_matrix, indicator, spans, with_values
from crosstopic.inference.top_n import top, top_product
from crosstopic.models.views import Floats, Ints, Sparse

_BUCKETS = 1 << 16  # words are folded into this many, as character n-grams are
_BLOCK = 32  # records whose buckets are laid out at once


class LabelBags(NamedTuple):
    """Labels as weighted bags whose weights sum to 1. Keyword k has the labels from `starts[k]` up to `starts[k + 1]`.

    Attributes:
        bags: (labels × 4) × (word buckets, n-gram buckets): whole stems, their pieces, the qualifier, and n-grams.
        postings: words × labels, stems and pieces together.
        stems: keywords × words, which stems are in any of its labels.
        traits: keywords × 3: the log lengths of the first label in letters and in words, and whether it is qualified.
    """

    starts: Ints
    bags: Sparse
    postings: Sparse
    to_keywords: Sparse
    stems: Sparse
    traits: Floats

    @classmethod
    def build(
        cls, starts: Ints, stems: Sparse, pieces: Sparse, qualifiers: Sparse, grams: Sparse, lengths: Ints
    ) -> Self:
        n_labels, n_keywords = len(lengths), len(starts) - 1
        folded = [
            sparse.csr_array((bag.data, bag.indices % _BUCKETS + offset, bag.indptr), (n_labels, 2 * _BUCKETS))
            for bag, offset in ((stems, 0), (pieces, 0), (qualifiers, 0), (grams, _BUCKETS))
        ]
        bags = compact(sparse.vstack(folded, format="csr")[np.arange(4 * n_labels).reshape(4, n_labels).T.ravel()])
        owners = group_matrix(np.repeat(np.arange(n_keywords), np.diff(starts)), n_keywords)
        traits = np.column_stack([np.log1p(lengths), np.log1p(np.diff(stems.indptr)), np.diff(qualifiers.indptr) > 0])
        traits = np.vstack([traits, np.zeros(3)])[np.where(np.diff(starts) > 0, starts[:-1], -1)]
        postings = compact((0.6 * stems + 0.4 * pieces).T)
        return cls(starts, bags, postings, compact(owners.T), indicator(owners @ stems), traits.astype(np.float32))

    def best_covered(self, bags: Bags) -> Sparse:
        """Records × keywords: those whose labels have the largest share among the records' words."""
        title, text = bags.merged(bags.words, IN_TITLE), bags.merged(bags.words, IN_TEXT)
        covered = top_product(indicator(title) + 2 * top(text, 32), self.postings, 64)
        return top_product(with_values(covered, covered.data**4), self.to_keywords, 64)

    def coverage(self, bags: Bags, shortlist: Ints) -> Floats:
        """Records × candidates × 8: the share of each kind of bag that is anywhere, and that is in the title.

        A keyword gets the best of its labels.
        """
        everywhere, in_title = _buckets(bags, IN_TEXT), _buckets(bags, IN_TITLE)
        shares = np.zeros((shortlist.size, 8), np.float32)
        present = np.zeros((_BLOCK, 2 * _BUCKETS), np.uint8)
        width = shortlist.shape[1]
        for start in range(0, len(shortlist), _BLOCK):
            block = slice(start, start + _BLOCK)
            labels, candidates = spans(self.starts, shortlist[block].ravel())
            if not len(labels):
                continue
            present[:] = 0
            for level, matrix in ((1, everywhere[block]), (2, in_title[block])):
                present[entry_rows(matrix), matrix.indices] = level
            own = self.bags[(4 * labels[:, None] + np.arange(4)).ravel()]
            offsets = (candidates // width * 2 * _BUCKETS).astype(np.int32)
            levels = present.ravel().take(own.indices + np.repeat(offsets, np.diff(own.indptr[::4])))
            both = sparse.csr_array((own.data, levels.astype(np.int32), own.indptr), (own.shape[0], 3))
            covered = (both @ np.array([[0, 0], [1, 0], [1, 1]], np.float32)).reshape(-1, 8)
            firsts = np.flatnonzero(np.diff(candidates, prepend=-1))
            shares[start * width + candidates[firsts]] = np.maximum.reduceat(covered, firsts)
        return shares.reshape(*shortlist.shape, 8)


def _buckets(bags: Bags, fields: tuple[int, ...]) -> Sparse:
    """Records × (word buckets, n-gram buckets)."""
    words, grams = bags.merged(bags.words, fields), bags.merged(bags.grams, fields)
    folded = sparse.csr_array((words.data, words.indices % _BUCKETS, words.indptr), (words.shape[0], _BUCKETS))
    return sparse.hstack([folded, grams], format="csr")
