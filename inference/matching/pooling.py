"""A document's probabilities, from the start's scorer and the topic model together.

The model takes tokens to be independent, so alone it is sure of every long document, rightly or not. Its log
likelihood is therefore divided by the square root of the length.
"""

import numpy as np
from scipy import sparse

from crosstopic.inference.chunks import in_chunks, on_all_cores
from crosstopic.models.topics import Topics
from crosstopic.models.views import Floats, Views

CALIBRATION = 1.7  # log odds for each unit of the scorer
MODEL_WEIGHT = 0.1
LONG = 5000  # tokens
_SPAN = 1 << 18  # entries that are damped at a time


def damped(views: Views, *, text: bool) -> Views:
    """The counts that the topic model sees.

    In text, a word counts once more each time that its count doubles. A document that is both long and far longer than
    most is scaled down, so that it cannot be a topic by itself.
    """
    given, values = views.counts.data, np.empty_like(views.counts.data)

    def fill(span: slice) -> None:
        values[span] = np.frexp(given[span].astype(np.float32))[1] if text else given[span]

    on_all_cores(fill, (slice(start, start + _SPAN) for start in range(0, len(given), _SPAN)))
    counts = sparse.csr_array((values, views.counts.indices, views.counts.indptr), views.counts.shape)
    lengths = (whole := Views(counts, views.sizes)).lengths
    longest = np.clip(20 * np.median(lengths), LONG, 20 * LONG)
    for row in (long := np.flatnonzero(lengths > longest)):
        entries = counts.data[counts.indptr[row] : counts.indptr[row + 1]]
        entries[:] = np.diff(np.floor(np.cumsum(entries, dtype=float) * longest / lengths[row]), prepend=0)
    return Views(counts, views.sizes) if len(long) else whole


def powers(views: Views) -> Floats:
    """The power to which each document's likelihood is raised."""
    return np.asarray(MODEL_WEIGHT / np.sqrt(np.maximum(views.lengths, 1)), np.float32)


def log_likelihoods(views: Views, topics: Topics) -> Floats:
    """Document × cluster: log p(words | θ, φ), with the topics summed out."""
    logs = np.log(topics.word_probabilities)
    return np.vstack(in_chunks(lambda rows: views.counts[rows] @ logs, views.n_documents), dtype=np.float32)


def pooled(scores: Floats, views: Views, topics: Topics) -> Floats:
    """Document × cluster log odds."""
    return np.asarray(CALIBRATION * scores + powers(views)[:, None] * log_likelihoods(views, topics), np.float32)
