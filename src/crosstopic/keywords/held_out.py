"""How a model does on records that its network and its indexes have not seen, kept for the report."""

from functools import partial
from typing import Any

import numpy as np

from crosstopic.inference.sparse import lookup
from crosstopic.keywords.model import RecommenderModel
from crosstopic.keywords.ranking import rank
from crosstopic.keywords.reasons import COLUMNS, Reasons
from crosstopic.keywords.records import Records
from crosstopic.models.views import Sparse

MOST_RECORDS = 512
_EXAMPLES, _SHOWN, _LIMIT = 12, 5, 10
_THRESHOLDS = np.arange(1, 96) / 100


def assess(model: RecommenderModel, records: Records, known: Sparse) -> dict[str, Any]:
    """Precision and recall of the first ten suggestions at each threshold, and a few records' suggestions.

    `known` is records × keywords.
    """
    scores, hits, examples = [], [], list[dict[str, Any]]()
    for block in model.blocks(records):
        reasons, languages = Reasons(model, block), block.records.languages
        for ranking in rank(model, block):
            scores.append(ranking.scores[:, :_LIMIT].ravel())
            right = lookup(known, block.start + ranking.rows[:, None], ranking.keywords[:, :_LIMIT]) > 0
            hits.append(right.ravel())
            for row, record in enumerate(ranking.rows[: _EXAMPLES - len(examples)]):
                language, own = languages[record].partition("+")[0], known[[block.start + record]].indices
                label = partial(model.vocabulary.label, language=language)
                keywords = ranking.keywords[row, :_SHOWN][ranking.scores[row, :_SHOWN] > 0]
                suggestions = [
                    {"label": label(keyword), "score": float(ranking.scores[row, at]), "right": bool(right[row, at])}
                    | dict(zip(COLUMNS, why, strict=True))
                    for at, (keyword, why) in enumerate(zip(keywords, reasons(ranking, row, keywords), strict=True))
                ]
                shown = {"id": block.records.ids[record], "language": language, "known": list(map(label, own))}
                examples.append(shown | {"suggestions": suggestions})
    kept = np.concatenate(scores) >= _THRESHOLDS[:, None]
    found, given = kept @ np.concatenate(hits).astype(float), kept.sum(1)
    curve = {"threshold": _THRESHOLDS, "precision": found / np.maximum(given, 1), "recall": found / known.nnz}
    curve["f1"] = 2 * found / (given + known.nnz)
    rounded = {name: values[given > 0].round(4).tolist() for name, values in curve.items()}
    return {"records": len(records), "curve": rounded, "examples": examples}
