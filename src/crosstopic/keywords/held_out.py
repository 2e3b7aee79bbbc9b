"""How a model does on records that it was not fitted on: overall, and where it is weak. The report shows this."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.inference.keywords.metrics import ranking_scores
from crosstopic.inference.sparse import lookup
from crosstopic.keywords import thresholds
from crosstopic.keywords.model import RecommenderModel
from crosstopic.keywords.ranking import rank
from crosstopic.keywords.reasons import COLUMNS, Reasons
from crosstopic.keywords.records import Records
from crosstopic.models.views import Ints, Sparse

MOST_RECORDS = 1500
SHOWN = 5  # suggestions of each record, by which groups and subjects are judged
_EXAMPLES, _LIMIT, _MOST_SUBJECTS = 12, 10, 300
_THRESHOLDS = np.arange(1, 96) / 100
_LENGTHS = (100, 500, 2000, 10_000)  # characters, between the groups
_FREQUENCIES = (1, 6, 51, 501)  # training records


class Outcome(NamedTuple):
    """Some records' suggestions and keywords."""

    suggested: thresholds.Suggested
    known: Sparse  # records × keywords
    languages: list[str]
    lengths: Ints
    examples: list[dict[str, Any]]


def outcome(model: RecommenderModel, records: Records, known: Sparse, n_right: Ints | None = None) -> Outcome:
    """`n_right` are the records' numbers of keywords, if the model lacks some."""
    chunks, examples = [], list[dict[str, Any]]()
    for block in model.blocks(records):
        reasons, languages = Reasons(model, block), block.records.languages
        for ranking in rank(model, block):
            right = (lookup(known, block.start + ranking.rows[:, None], ranking.keywords) > 0) & (ranking.scores > 0)
            chunks.append([array[:, :_LIMIT] for array in (ranking.keywords, ranking.scores, right)])
            for row, record in enumerate(ranking.rows[: _EXAMPLES - len(examples)]):
                language, own = languages[record].partition("+")[0], known[[block.start + record]].indices
                label = partial(model.vocabulary.label, language=language)
                keywords = ranking.keywords[row, :SHOWN][ranking.scores[row, :SHOWN] > 0]
                suggestions = [
                    {"label": label(keyword), "score": float(ranking.scores[row, at]), "right": bool(right[row, at])}
                    | dict(zip(COLUMNS, why, strict=True))
                    for at, (keyword, why) in enumerate(zip(keywords, reasons(ranking, row, keywords), strict=True))
                ]
                shown = {"id": block.records.ids[record], "language": language, "known": list(map(label, own))}
                examples.append(shown | {"suggestions": suggestions})
    counts = np.diff(known.indptr) if n_right is None else n_right
    suggested = thresholds.Suggested._make([*map(np.concatenate, zip(*chunks, strict=True)), counts])
    return Outcome(suggested, known, records.languages, records.lengths(), examples)


def _ranges(values: Ints, edges: Sequence[int]) -> pd.Categorical:
    spans = zip((0, *edges), (*edges, None), strict=True)
    names = [f"{low:,} or more" if not high else f"{low:,} to {high - 1:,}" if high > 1 else "0" for low, high in spans]
    return pd.Categorical.from_codes(np.digitize(values, edges), names)


def _of_records(top: thresholds.Suggested, groups: Any) -> list[dict[str, Any]]:
    """Means over each group's records. `margin` is half of F1's 90% interval."""
    each = pd.DataFrame(ranking_scores(top.hits, top.n_right, SHOWN))[["precision", "recall", "f1"]]
    grouped = each.groupby(groups, observed=True)
    table = grouped.mean().assign(records=grouped.size(), margin=(1.645 * grouped["f1"].sem()).fillna(1))
    return list(table.round(4).rename_axis("group").reset_index().to_dict("records"))


def _curve(suggested: thresholds.Suggested) -> dict[str, list[float]]:
    kept, n_known = suggested.scores.ravel() >= _THRESHOLDS[:, None], suggested.n_right.sum()
    found, given = kept @ suggested.hits.ravel().astype(float), kept.sum(1)
    curve = {"threshold": _THRESHOLDS, "precision": found / np.maximum(given, 1), "recall": found / n_known}
    curve["f1"] = 2 * found / (given + n_known)
    return {name: values[given > 0].round(4).tolist() for name, values in curve.items()}


def assess(model: RecommenderModel, outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """What the report shows, as JSON holds it."""
    suggested = thresholds.Suggested._make(map(np.concatenate, zip(*(one.suggested for one in outcomes), strict=True)))
    support = sparse.vstack([one.known for one in outcomes]).sum(axis=0).astype(int)
    top, counts = suggested.cut(0, SHOWN), model.record_counts
    subjects = thresholds.by_keyword(top, support)[["records", "suggested", "right"]]
    by_frequency = subjects.groupby(_ranges(counts, _FREQUENCIES), observed=True).sum().query("records + suggested > 0")
    mistakes = (subjects["records"] + subjects["suggested"] - 2 * subjects["right"]).nlargest(_MOST_SUBJECTS)
    worst = subjects.assign(trained=counts).loc[mistakes.index[mistakes > 0]]
    labels = [model.vocabulary.label(keyword, model.analyser.languages[0]) for keyword in worst.index]
    return {
        "records": len(top.hits),
        "curve": _curve(suggested),
        "thresholds": thresholds.thresholds(suggested, _LIMIT, thresholds.WANTED),
        "languages": _of_records(top, np.concatenate([one.languages for one in outcomes]).astype(object)),
        "lengths": _of_records(top, _ranges(np.concatenate([one.lengths for one in outcomes]), _LENGTHS)),
        "frequencies": by_frequency.rename_axis("group").reset_index().to_dict("records"),
        "subjects": worst.assign(label=labels).to_dict("records"),
        "examples": [example for one in outcomes for example in one.examples][:_EXAMPLES],
    }
