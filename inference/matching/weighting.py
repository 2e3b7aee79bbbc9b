"""How much each word of a document counts: in the space, and in the topic model."""

import numpy as np
from scipy import sparse

from crosstopic.inference.matching.collection import TRUSTED, Collection
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.inference.parallel import in_chunks, on_all_cores
from crosstopic.inference.sparse import group_matrix, unit_rows, with_values
from crosstopic.models.views import Floats, Ints, Sparse, Views

LONG = 5000  # tokens
_SPAN = 1 << 18  # entries that are damped at a time
_GOLDEN = (5**0.5 - 1) / 2  # whose multiples fall evenly between 0 and 1


def document_frequencies(counts: Sparse) -> Ints:
    """The documents that have each word, or 1 if none has."""
    return np.asarray(np.maximum(np.bincount(counts.indices, minlength=counts.shape[1]), 1))


def word_weights(counts: Sparse, rarity: Floats | None = None) -> Floats:
    """Each word's rarity, by default its inverse document frequency, raised a little if it comes in bursts."""
    seen = document_frequencies(counts)
    rarity = np.log((counts.shape[0] + 1) / seen) + 0.3 if rarity is None else rarity
    return np.asarray(rarity * (counts.sum(0) / seen) ** TUNING.burstiness, np.float32)


def _language_shares(counts: Sparse, languages: Ints, n_languages: int) -> Sparse:
    """Language × word: the share of the language's documents that have the word."""
    documents = group_matrix(languages, n_languages) @ (counts > 0).astype(np.float32)
    return sparse.csr_array(documents / np.maximum(np.bincount(languages, minlength=n_languages), 1)[:, None])


def word_trust(first: Floats, second: Floats) -> Floats:
    """From a word's shares of two languages' documents. One that is far commoner in either is often a false friend."""
    trust: Floats = np.sqrt(np.minimum(first, second) / np.maximum(np.maximum(first, second), 1e-12))
    return trust


def multilingual_weights(seen: Collection) -> Floats:
    """TF-IDF weights within the languages that have each word. A shared word needs two that use it about as much."""
    counts, first = seen.views.counts, seen.first_shared
    shares = _language_shares(counts, seen.languages, seen.n_languages)
    could = np.bincount(seen.languages, minlength=seen.n_languages) @ (shares > 0)
    weights = word_weights(counts, (1 + np.log((could + 1) / document_frequencies(counts))) ** TUNING.rarity)
    if first < len(weights):
        trust = word_trust(*np.sort(np.pad(shares[:, first:].toarray(), [(1, 0), (0, 0)]), axis=0)[-2:])
        weights[first:] *= np.where(seen.columns(TRUSTED)[first:], 1, TUNING.shared_weight * trust)
    return weights


def weigh(counts: Sparse, weights: Floats) -> Sparse:
    """Damped counts times the words' weights, in rows of length 1, so that no document counts for more than another."""
    return unit_rows(with_values(counts, np.log1p(counts.data, dtype=np.float32) * weights[counts.indices]))


def damped(views: Views, *, text: bool) -> Views:
    """The counts that topics are estimated from.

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


def thinned(views: Views, n_tokens: int) -> Views:
    """At most `n_tokens` of each document's tokens, at even steps from a start that depends on its row alone."""

    def of_chunk(rows: Ints) -> Sparse:
        counts, lengths = views.counts[rows].sorted_indices(), views.lengths[rows]
        owners, steps = np.nonzero(np.arange(n_tokens) < lengths[:, None])
        within = (steps + rows[owners] * _GOLDEN % 1) * np.maximum(lengths[owners] / n_tokens, 1)
        places = (np.cumsum(lengths) - lengths)[owners] + within.astype(np.int64)
        words = counts.indices[np.searchsorted(np.cumsum(counts.data, dtype=np.int64), places, "right")]
        return sparse.csr_array((np.ones(len(words), np.int32), (owners, words)), counts.shape)

    return Views(sparse.vstack(in_chunks(of_chunk, views.n_documents), "csr"), views.sizes)
