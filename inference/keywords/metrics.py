"""Scores of rankings and of topics."""

import numpy as np
from scipy import sparse

from crosstopic.models.views import Bools, Floats, Ints, Sparse


def ranking_scores(hits: Bools, n_right: Ints, k: int) -> dict[str, Floats]:
    """Each record's scores at k. `hits` is records × ranks, and giving fewer than k suggestions gains nothing."""
    hits, n_right = hits[:, :k], np.maximum(n_right, 1)
    found, discounts = hits.sum(1), 1 / np.log2(np.arange(2, k + 2))
    ideal = np.cumsum(discounts)[np.minimum(n_right, k) - 1]
    ndcg = hits @ discounts[: hits.shape[1]] / ideal
    return {"precision": found / k, "recall": found / n_right, "f1": 2 * found / (k + n_right), "ndcg": ndcg}


def relevant_words(beta: Floats, n: int) -> Ints:
    """Topics × n: the best words of one view's words × topics probabilities.

    They are ranked by probability over the root of their mean in all topics, so a word that every topic has falls back.
    """
    return np.argsort(-beta / np.sqrt(beta.mean(1, keepdims=True)), 0, kind="stable")[:n].T


def coherence(counts: Sparse, top_words: Ints) -> Floats:
    """Each topic's mean NPMI over pairs of its top words, by the documents that have both (Bouma, 2009).

    It runs from −1, for words that never meet, to 1. `top_words` is topics × words, as columns of `counts`.
    """
    present = sparse.csc_array(counts > 0, dtype=np.float64)
    first, second = np.triu_indices(top_words.shape[1], 1)
    scores = []
    for words in top_words:
        shares = (present[:, words].T @ present[:, words]).toarray() / counts.shape[0]
        both, apart = shares[first, second], shares[first, first] * shares[second, second]
        between = (both > 0) & (both < 1)
        npmi = np.where(both > 0, 1.0, -1.0)
        npmi[between] = np.log(both[between] / apart[between]) / -np.log(both[between])
        scores.append(npmi.mean())
    return np.array(scores)
