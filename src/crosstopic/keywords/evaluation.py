"""A model's scores on records whose keywords are known."""

from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.keywords.metrics import coherence, ranking_scores, relevant_words
from crosstopic.inference.sparse import lookup
from crosstopic.keywords.model import RecommenderModel
from crosstopic.keywords.records import Records
from crosstopic.keywords.spellings import resolved
from crosstopic.models.views import Bools, Floats, Ints, Sparse
from crosstopic.progress import counted, listed, log

CUTOFFS = (1, 3, 5, 10)
FREQUENT = 50  # a keyword on more training records than this is frequent, as in the paper's section 5.1


def _means(hits: Bools, n_right: Ints, chosen: Bools) -> dict[str, float]:
    means = {"records": int(chosen.sum())}
    scores = {k: ranking_scores(hits[chosen], n_right[chosen], k) for k in CUTOFFS}
    return means | {f"{name}@{k}": float(scores[k][name].mean()) for name in scores[1] for k in CUTOFFS}


def _first(hits: Bools, eligible: Bools) -> Bools:
    """The hits of a ranking that has only the eligible candidates."""
    order = np.argsort(~eligible, 1, kind="stable")[:, : max(CUTOFFS)]
    return np.take_along_axis(hits & eligible, order, 1)


def _coherence(model: RecommenderModel, counts: Sparse) -> dict[str, float]:
    """Each language's mean NPMI of its topics' ten top words."""
    offsets, scores = np.cumsum([0, *model.topic_words.sizes]), {}
    for language, view in model.topic_words.shown(model.analyser).items():
        words = counts[:, offsets[view] : offsets[view + 1]]
        words = words[np.diff(words.indptr) > 0]
        if words.shape[0] and words.shape[1] > 1:
            beta = model.predictor.beta[offsets[view] : offsets[view + 1]]
            scores[language] = float(coherence(words, relevant_words(beta, 10)).mean())
    return scores


def _likelihood(log_likelihoods: Floats, lengths: Ints) -> dict[str, float | None]:
    if not lengths.sum():
        return {"log_likelihood": None, "perplexity": None}
    mean = float(log_likelihoods.sum() / lengths.sum())
    return {"log_likelihood": mean, "perplexity": float(np.exp(-mean))}


def evaluate(model: RecommenderModel, records: Records) -> dict[str, Any]:
    """Scores overall, by language, and for frequent and rare keywords. A keyword that the model lacks is missed."""
    if len(labelled := np.flatnonzero([bool(names) for names in records.keywords])) < len(records):
        if len(labelled):
            log.warning("Left out %s with no keywords.", counted(len(records) - len(labelled), "record"))
        records = records.rows(labelled)
    if not len(records):
        raise InputError("No record has keywords, so there is nothing to score against. Fill the `keywords` column.")
    names = resolved(records.keywords, model.vocabulary)
    known, n_right = model.vocabulary.matrix(names), np.array([len(row) for row in names])
    if lacking := sorted(set(chain(*names)) - model.vocabulary.numbers.keys()):
        log.warning("The model lacks %d of the keywords, which count as missed: %s", len(lacking), listed(lacking, 5))
    frequent = np.pad(model.predictor.counts > FREQUENT, (0, known.shape[1] - len(model.predictor.counts)))

    chunks, views = [], []
    for block in model.blocks(records):
        no_keywords = sparse.csr_array((len(block.records), known.shape[1]))
        views.append(model.topic_words.views(model.analyser, block.bags, block.passages, no_keywords).counts)
        for rows, keywords, scores, encoded, _ in model.rank(block):
            hits = (lookup(known, block.start + rows[:, None], keywords) > 0) & (scores > 0)
            theta, divergence = (np.asarray(array)[: len(rows)] for array in (encoded.theta, encoded.divergence))
            words = views[-1][rows]
            fit = model.predictor.word_log_likelihood(theta, words) - divergence * (np.diff(words.indptr) > 0)
            subsets = (scores > 0, frequent[keywords], ~frequent[keywords])
            chunks.append((*(_first(hits, eligible) for eligible in subsets), fit))
    hits, frequent_hits, rare_hits, fit = map(np.concatenate, zip(*chunks, strict=True))
    counts = sparse.vstack(views, format="csr")
    lengths, languages, coherences = counts.sum(axis=1), np.array(records.languages), _coherence(model, counts)

    def group(chosen: Bools, coherence: float | None) -> dict[str, Any]:
        return _means(hits, n_right, chosen) | _likelihood(fit[chosen], lengths[chosen]) | {"coherence": coherence}

    n_frequent = (known @ frequent).astype(int)
    kinds = {"frequent": (frequent_hits, n_frequent), "rare": (rare_hits, n_right - n_frequent)}
    return {
        "overall": group(n_right > 0, float(np.mean(list(coherences.values()))) if coherences else None),
        "languages": {name: group(languages == name, coherences.get(name)) for name in sorted(set(languages.tolist()))},
        "keywords": {name: _means(found, n, n > 0) for name, (found, n) in kinds.items() if n.any()},
    }


def as_table(scores: dict[str, Any]) -> pd.DataFrame:
    """The result of `evaluate`, with a row for each group."""
    rows = {"overall": scores["overall"]} | {f"language {name}": row for name, row in scores["languages"].items()}
    rows |= {f"{name} keywords": row for name, row in scores["keywords"].items()}
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="group"))
