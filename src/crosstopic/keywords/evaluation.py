"""A model's scores on records whose keywords are known."""

from collections import Counter
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.errors import InputError
from crosstopic.inference.keywords.metrics import coherence, ranking_scores, relevant_words
from crosstopic.inference.sparse import lookup
from crosstopic.keywords import thresholds
from crosstopic.keywords.model import RecommenderModel
from crosstopic.keywords.ranking import rank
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


def _keyword_rows(model: RecommenderModel, table: pd.DataFrame, lacking: Counter[str]) -> list[dict[str, Any]]:
    """Those of the keywords that were suggested or that a record has, commonest first."""
    table, vocabulary = table[(table["records"] > 0) | (table["suggested"] > 0)], model.vocabulary
    names = {
        "keyword": [vocabulary.keywords[at] for at in table.index],
        "label": [vocabulary.label(at, model.analyser.languages[0]) for at in table.index],
        "training_records": model.record_counts[table.index],
    }
    rows = pd.DataFrame(names, table.index).join(table).to_dict("records")
    nothing = dict.fromkeys([*names, *table], 0)
    rows += [nothing | {"keyword": name, "label": name, "records": n} for name, n in lacking.items()]
    return sorted(rows, key=lambda row: (-row["records"], -row["suggested"], row["keyword"]))


def answers(model: RecommenderModel, records: Records) -> tuple[Records, Sparse, Ints, Counter[str]]:
    """The records that have keywords, records × keywords, each one's number of them, and those that the model lacks."""
    if len(labelled := np.flatnonzero([bool(names) for names in records.keywords])) < len(records):
        if len(labelled):
            log.warning("Left out %s with no keywords.", counted(len(records) - len(labelled), "record"))
        records = records.rows(labelled)
    if not len(records):
        raise InputError("No record has keywords, so there is nothing to score against. Fill the `keywords` column.")
    names = resolved(records.keywords, model.vocabulary)
    known, n_right = model.vocabulary.matrix(names), np.array([len(row) for row in names])
    if lacking := Counter(sorted(name for name in chain(*names) if name not in model.vocabulary.numbers)):
        log.warning("The model lacks %d of the keywords, which count as missed: %s", len(lacking), listed(lacking, 5))
    return records, known, n_right, lacking


def evaluate(
    model: RecommenderModel, records: Records, threshold: float, limit: int, precision: float | None, by_keyword: bool
) -> dict[str, Any]:
    """The result of `KeywordRecommender.evaluate`. A keyword that the model lacks is missed."""
    records, known, n_right, lacking = answers(model, records)
    frequent = model.record_counts > FREQUENT

    chunks, views = [], []
    for block in model.blocks(records):
        no_keywords = sparse.csr_array((len(block.records), known.shape[1]))
        bags = block.bags
        words = model.topic_words.words(model.analyser, bags.records, bags.fields, block.passages, bags.n_records)
        views.append(model.topic_words.views([words], no_keywords).counts)
        for rows, keywords, scores, encoded, *_ in rank(model, block):
            hits = (lookup(known, block.start + rows[:, None], keywords) > 0) & (scores > 0)
            theta, divergence = (np.asarray(array)[: len(rows)] for array in (encoded.theta, encoded.divergence))
            words = views[-1][rows]
            fit = model.predictor.word_log_likelihood(theta, words) - divergence * (np.diff(words.indptr) > 0)
            subsets = (scores > 0, frequent[keywords], ~frequent[keywords])
            chunks.append(
                (
                    *(_first(hits, eligible) for eligible in subsets),
                    fit,
                    *(array[:, :limit] for array in (keywords, scores, hits)),
                )
            )
    hits, frequent_hits, rare_hits, fit, *ranked = map(np.concatenate, zip(*chunks, strict=True))
    counts = sparse.vstack(views, format="csr")
    counts = counts if model.holdings.ids else counts[:, :0]  # a vocabulary alone has no topics to judge
    lengths, languages, coherences = counts.sum(axis=1), np.array(records.languages), _coherence(model, counts)

    def group(chosen: Bools, coherence: float | None) -> dict[str, Any]:
        return _means(hits, n_right, chosen) | _likelihood(fit[chosen], lengths[chosen]) | {"coherence": coherence}

    n_frequent = (known @ frequent).astype(int)
    kinds = {"frequent": (frequent_hits, n_frequent), "rare": (rare_hits, n_right - n_frequent)}
    suggested, support = thresholds.Suggested._make([*ranked, n_right]), known.sum(axis=0).astype(int)
    kept, wanted = suggested.cut(threshold, limit), thresholds.WANTED if precision is None else [precision]
    each = {"by_keyword": _keyword_rows(model, thresholds.by_keyword(kept, support), lacking)} if by_keyword else {}
    return {
        "overall": group(n_right > 0, float(np.mean(list(coherences.values()))) if coherences else None),
        "languages": {name: group(languages == name, coherences.get(name)) for name in sorted(set(languages.tolist()))},
        "keywords": {name: _means(found, n, n > 0) for name, (found, n) in kinds.items() if n.any()},
        "selected": thresholds.selection(suggested, threshold, limit),
        "thresholds": thresholds.thresholds(suggested, limit, wanted),
        "annif": thresholds.annif(kept, support, np.diff(known.indptr), int(model.allowed.sum())),
        **each,
    }


def as_table(scores: dict[str, Any]) -> pd.DataFrame:
    """The result of `evaluate`, with a row for each group."""
    rows = {"overall": scores["overall"]} | {f"language {name}": row for name, row in scores["languages"].items()}
    rows |= {f"{name} keywords": row for name, row in scores["keywords"].items()}
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="group"))
