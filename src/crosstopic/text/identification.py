"""Which language a text is in: for texts that do not say, and for those that say the wrong one."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import stopwordsiso

from crosstopic.inference.linalg import one_hot
from crosstopic.inference.sparse import group_matrix
from crosstopic.models.views import Floats, Ints, Sparse
from crosstopic.text.languages import UNDETERMINED
from crosstopic.text.stems import stop_words
from crosstopic.text.words import tokenise

_READ = 600  # characters of each text


def _listed(texts: Iterable[str], lists: Iterable[Collection[str]]) -> tuple[Sparse, Ints]:
    """Text × word counts, and word × list: 1 where the list has the word."""
    tokenised = tokenise(texts, UNDETERMINED)
    return tokenised.counts(), np.array([[word in words for word in tokenised.words] for words in lists], np.int32).T


def _hits(texts: Iterable[str], owners: Ints, typical: Iterable[Collection[str]]) -> Ints:
    """Owner × language: how many of the words of its texts are typical. Owners are numbered from 0."""
    counts, listed = _listed((text[:_READ] for text in texts), typical)
    return np.asarray(group_matrix(owners, owners.max(initial=-1) + 1) @ (counts @ listed))


def stop_word_counts(text: str, languages: Iterable[str]) -> Floats:
    """Each language's stop words in a text. A word that several of them list is divided among those."""
    counts, listed = _listed([text], map(stop_words, languages))
    return np.asarray(counts @ (listed / np.maximum(listed.sum(1, keepdims=True), 1)))[0, :]


def likely_languages(texts: Iterable[str], owners: Ints) -> list[str]:
    """The languages that at least a tenth of the texts' owners are clearly in, by stop words, commonest first."""
    names = sorted(stopwordsiso.langs())
    hits = _hits(texts, owners, map(stop_words, names))
    wins = np.bincount(hits.argmax(1)[hits.max(1) >= 3], minlength=len(names))
    return [names[place] for place in np.argsort(-wins, kind="stable") if wins[place] > 0.1 * len(hits)]


def identify(texts: Iterable[str], owners: Ints, typical: Mapping[str, Collection[str]]) -> list[str]:
    """For each text, the language whose typical words its owner's texts use most, or on a tie the first."""
    return list(np.array(list(typical), object)[_hits(texts, owners, typical.values()).argmax(1)[owners]])


class LanguageCheck:
    """Finds documents whose words are far commoner in another language than in the one that they are filed under."""

    def __init__(self, sample: Sparse, filed_under: Ints, n_languages: int) -> None:
        members = one_hot(filed_under, n_languages)
        sizes, present = np.maximum(members.sum(0), 1), (sample > 0).astype(np.float32)
        self._common = np.flatnonzero(present.sum(0) > 1)
        self._log_shares = np.log1p(np.maximum(present[:, self._common].T @ members - 1, 0) / sizes / 0.003)
        self._distinct = np.ones(n_languages, bool)
        # A language whose documents would mostly leave is a small collection in the same tongue as a larger one.
        self._distinct = (self.written_in(sample, filed_under) == filed_under) @ members / sizes > 0.6

    def written_in(self, counts: Sparse, filed_under: Ints) -> Ints:
        """Each document's language. The counts have the sample's columns."""
        present = (counts > 0).astype(np.float32)
        fits = present[:, self._common] @ self._log_shares
        gain = (fits.max(1) - fits[np.arange(len(fits)), filed_under]) / np.maximum(present.sum(1), 8)
        return np.where((gain > 0.8) & self._distinct[filed_under], fits.argmax(1), filed_under)
