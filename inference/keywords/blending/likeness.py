"""Whether a record is of the kind that was learned, so that what was found of those holds for it."""

import numpy as np
from scipy import special

from crosstopic.inference.keywords.blending.memory import Memory, Seen
from crosstopic.inference.sparse import indicator, with_values
from crosstopic.models.views import Floats, Sparse

_SPREAD = 0.6  # the least standard deviation of a kind's log lengths
_TELLING = 16  # words of a record that count as independent evidence of its kind


def _in_words(memory: Memory, seen: Seen) -> Floats:
    """The probability that each record is of the learned kind and not the trained one, by naive Bayes.

    It is 0 for one that shares no word with the learned records, however few words it has to show that.
    """
    words, total = indicator(seen.bags.merged(seen.bags.words)), max(float(memory.frequencies.sum()), 1)
    shares, unseen = memory.background.shares[words.indices], memory.background.shares[-1]
    trained = np.where(shares > unseen, shares, min(unseen, 0.5 / total))
    ratios = with_values(words, np.log(0.5 + 0.5 * memory.frequencies[words.indices] / total / trained))
    odds = ratios.sum(axis=1) / np.maximum(np.diff(words.indptr) / _TELLING, 1)
    return np.asarray(special.expit(odds) * (words @ memory.frequencies > 0))


def _in_length(memory: Memory, seen: Seen) -> Floats:
    """1, unless a record's length is nearer to the trained records' than to the learned ones'."""
    learned, lengths = np.log(memory.seen.lengths + 1.0), np.log(seen.lengths + 1.0)
    farther = (lengths - learned.mean()) ** 2 - (lengths - np.log(memory.background.length)) ** 2
    return np.asarray(np.exp(-np.maximum(farther, 0) / (2 * max(learned.std(), _SPREAD) ** 2)))


def overlap(memory: Memory, probabilities: Sparse) -> Floats:
    """How many keywords each record can be expected to share with a learned one."""
    return np.asarray(probabilities @ memory.counts / memory.keywords.shape[0])


def likeness(memory: Memory, seen: Seen, probabilities: Sparse, least_overlap: float) -> Floats:
    """From 0 to 1 for each record, which must be like the learned ones in words, in length and in subject.

    Where those are all on one subject, they have a high overlap, and a record on another falls far short of it.
    """
    words = _in_words(memory, seen) if memory.observer.n_records else 1.0
    subjects = np.minimum((overlap(memory, probabilities) + 1e-9) / (least_overlap + 1e-9), 1)
    return np.asarray(words * _in_length(memory, seen) * subjects, np.float32)
