"""The JMVAE-RNN paper's section 5.1: its preprocessing, its five folds, and what is measured of each model."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import MultiLabelBinarizer

from crosstopic.inference.keywords.metrics import coherence, ranking_scores, relevant_words
from crosstopic.inference.sparse import compact, group_matrix, indicator, lookup
from crosstopic.models.views import Floats, Ints
from crosstopic.text.stems import stems, stop_words
from crosstopic.text.words import tokenise

FOLDS, TOP_WORDS = 5, 10
_MOST_SHARE, _NEAREST = 0.8, 50


@dataclass(frozen=True)
class Bagged:
    """Records as counts.

    Attributes:
        sources: for each field and language, records × `words`.
        words: stems. Two languages that have the same one share it.
        keywords: records × keywords, the commonest first.
    """

    sources: dict[tuple[str, str], sparse.csr_array]
    words: list[str]
    keywords: sparse.csr_array

    @property
    def languages(self) -> list[str]:
        return sorted({language for _, language in self.sources})

    def merged(self, language: str | None = None) -> sparse.csr_array:
        """One bag for each record, of one language or of all."""
        return compact(sum(counts for (_, own), counts in self.sources.items() if language in (None, own)))

    def rows(self, rows: Ints) -> Bagged:
        return Bagged({name: counts[rows] for name, counts in self.sources.items()}, self.words, self.keywords[rows])

    def only(self, language: str) -> Bagged:
        blank = sparse.csr_array((self.keywords.shape[0], len(self.words)), dtype=np.float32)
        return replace(self, sources={key: own if key[1] == language else blank for key, own in self.sources.items()})

    def top_words(self, language: str, beta: Floats) -> Ints:
        """Topics × `TOP_WORDS`, out of the language's, from words × topics probabilities."""
        own: Ints = np.unique(self.merged(language).indices)
        return own[relevant_words(beta[own] + 1e-12, TOP_WORDS)]


def spelled(counts: sparse.csr_array, names: Any) -> list[list[str]]:
    """Each row's tokens."""
    tokens = np.repeat(np.asarray(names, object)[counts.indices], counts.data.astype(int))
    return [part.tolist() for part in np.split(tokens, np.cumsum(counts.sum(1)).astype(int)[:-1])]


def _source(texts: pd.Series, language: str, least: int) -> tuple[sparse.csr_array, Any]:
    """Records × stems, and those stems."""
    tokenised, listed = tokenise(texts.fillna(""), language), stop_words(language)
    columns, names = pd.factorize(np.array(stems(tokenised.words, language), object))
    content = [word not in listed and any(map(str.isalpha, word)) for word in tokenised.words]
    counts = compact(tokenised.counts() @ group_matrix(columns, len(names), content).T)
    records = indicator(counts).sum(0)
    kept = np.flatnonzero((records > least) & (records <= _MOST_SHARE * len(texts)))
    return counts[:, kept], names[kept]


def preprocess(records: pd.DataFrame, languages: list[str], least: int) -> Bagged:
    """Stems that are not stop words, and keywords, on more than `least` records; and the records that have both."""
    keywords = compact(MultiLabelBinarizer(sparse_output=True).fit_transform(records["keywords"]))
    sizes = keywords.sum(0)
    keywords = keywords[:, np.argsort(-sizes, kind="stable")[: np.sum(sizes > least)]]
    records, keywords = records[keywords.sum(1) > 0], keywords[np.flatnonzero(keywords.sum(1))]
    found = {}
    for field, language in ((field, language) for language in languages for field in ("title", "abstract")):
        suffixed = f"{field}_{language}"
        texts = records[suffixed] if suffixed in records else records[field].where(records["language"] == language)
        found[field, language] = _source(texts, language, least)
    words = pd.Index(sorted({word for _, names in found.values() for word in names}))
    sources = {
        key: compact(own @ group_matrix(words.get_indexer(names), len(words)).T) for key, (own, names) in found.items()
    }
    bagged = Bagged(sources, list(words), keywords)
    return bagged.rows(np.flatnonzero(bagged.merged().sum(1)))


def folds(bagged: Bagged) -> Iterator[tuple[Bagged, Bagged]]:
    """Training and test records."""
    order = np.random.default_rng(0).permutation(bagged.keywords.shape[0])
    for test in np.array_split(order, FOLDS):
        yield bagged.rows(np.setdiff1d(order, test)), bagged.rows(np.sort(test))


class Fitted(NamedTuple):
    """A trained model.

    Attributes:
        theta: training records × topics.
        predict: from records to their θ, and their records × keywords scores. It is not shown their keywords.
        top_words: for each language, topics × `TOP_WORDS`.
        curves: each epoch's losses, if it has epochs.
    """

    theta: Floats
    predict: Callable[[Bagged], tuple[Floats, Floats]]
    top_words: dict[str, Ints]
    curves: tuple[dict[str, float], ...] = ()


def _by_nearest(theta: Floats, known: Floats, keywords: sparse.csr_array) -> Floats:
    """The keywords of the training records whose θ is nearest, by Hellinger distance: one reading for every model."""
    roots, n, blocks = np.sqrt(known, dtype=np.float32), min(_NEAREST, len(known) // 10), []
    for some in np.array_split(np.sqrt(theta, dtype=np.float32), len(theta) // 512 + 1):
        nearest = np.argpartition(-(some @ roots.T), n, axis=1)[:, :n]
        blocks.append(
            (group_matrix(np.repeat(np.arange(len(some)), n), len(some)) @ keywords[nearest.ravel()]).toarray()
        )
    return np.vstack(blocks)


def _accuracy(scores: Floats, known: sparse.csr_array) -> dict[str, float]:
    hits = lookup(known, np.arange(len(scores))[:, None], np.argsort(-scores, 1, kind="stable")[:, :10]) > 0
    at_5, at_10 = (ranking_scores(hits, np.diff(known.indptr), k) for k in (5, 10))
    found = {f"{name}@5": at_5[name] for name in ("precision", "recall", "f1")} | {"ndcg@10": at_10["ndcg"]}
    return {name: float(values.mean()) for name, values in found.items()}


def measure(model: Fitted, train: Bagged, test: Bagged) -> dict[str, float]:
    """Accuracy on the test records, and the topics' quality in the training records.

    A topic's coherence is that in its better language, since most of the models cannot tie languages together.
    """
    hidden = replace(test, keywords=sparse.csr_array(test.keywords.shape))
    theta, scores = model.predict(hidden)
    row = _accuracy(scores, test.keywords)
    row["ndcg@10_by_nearest"] = _accuracy(_by_nearest(theta, model.theta, train.keywords), test.keywords)["ndcg@10"]
    coherences = []
    for language in test.languages:
        rows, counts = np.flatnonzero(test.merged(language).sum(1)), train.merged(language)
        row[f"ndcg@10_from_{language}"] = _accuracy(
            model.predict(hidden.only(language).rows(rows))[1], test.keywords[rows]
        )["ndcg@10"]
        coherences.append(coherence(counts[np.flatnonzero(counts.sum(1))], model.top_words[language]))
    return row | {
        "topics": theta.shape[1],
        "coherence": float(np.max(coherences, 0).mean()),
        "coherence_in_worse_language": float(np.min(coherences, 0).mean()),
        "diversity": float(np.mean([len(np.unique(words)) / words.size for words in model.top_words.values()])),
    }
