"""What a threshold and a limit would give: overall, for each keyword, and by Annif's definitions."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import betaincinv

from crosstopic.inference.keywords.metrics import ranking_scores
from crosstopic.models.views import Bools, Floats, Ints

WANTED = (0.5, 0.6, 0.7, 0.8, 0.9)  # precisions
_FEWEST = 10  # suggestions, from which a precision is taken
_STEPS = np.arange(1000) / 1000


class Suggested(NamedTuple):
    """Records × ranks arrays, in which a score of 0 is padding, and each record's number of keywords."""

    keywords: Ints
    scores: Floats
    hits: Bools
    n_right: Ints

    def cut(self, threshold: float, limit: int) -> Suggested:
        keywords, scores, hits = self.keywords[:, :limit], self.scores[:, :limit], self.hits[:, :limit]
        kept = scores >= threshold
        return Suggested(keywords, scores * kept, hits & kept, self.n_right)


def _shares(right: Any, suggested: Any, known: Any) -> dict[str, Any]:
    """A share of nothing is 0."""
    divisors = {"precision": suggested, "recall": known, "f1": (suggested + known) / 2}
    return {name: right / np.maximum(divisor, 0.5) for name, divisor in divisors.items()}


def _totals(suggested: Suggested) -> dict[str, Any]:
    """`precision_low` is the lower end of a 90% interval (Jeffreys's)."""
    right, n = int(suggested.hits.sum()), int(np.count_nonzero(suggested.scores))
    shares = {name: float(share) for name, share in _shares(right, n, suggested.n_right.sum()).items()}
    low = float(betaincinv(right + 0.5, n - right + 0.5, 0.05)) if right else 0.0
    return {
        "suggestions": n,
        "right": right,
        **shares,
        "precision_low": low,
        "records_with_any": float(suggested.scores.any(1).mean()),
    }


def selection(suggested: Suggested, threshold: float, limit: int) -> dict[str, Any]:
    """Over all suggestions that the threshold and the limit leave."""
    return {"threshold": threshold, "limit": limit} | _totals(suggested.cut(threshold, limit))


def thresholds(suggested: Suggested, limit: int, precisions: Iterable[float]) -> list[dict[str, Any]]:
    """For each precision, the lowest threshold that gives it, and its `selection`. That is None if none does."""
    _, scores, hits, _ = suggested.cut(0, limit)
    ordered: list[Any] = [np.sort(some) for some in (scores[scores > 0], scores[hits])]
    n, right = (len(some) - some.searchsorted(_STEPS) for some in ordered)
    rows = []
    for wanted in precisions:
        enough = _STEPS[(right >= wanted * n) & (n >= _FEWEST)]
        rows.append(
            {"wanted": wanted} | (selection(suggested, float(enough[0]), limit) if len(enough) else {"threshold": None})
        )
    return rows


def by_keyword(suggested: Suggested, support: Ints) -> pd.DataFrame:
    """A row for each keyword. `support` is the number of records that have it."""
    right, n = (
        np.bincount(suggested.keywords[kept], minlength=len(support)) for kept in (suggested.hits, suggested.scores > 0)
    )
    return pd.DataFrame({"records": support, "suggested": n, "right": right} | _shares(right, n, support))


def annif(suggested: Suggested, support: Ints, n_known: Ints, n_subjects: int) -> dict[str, float]:
    """What `annif eval` prints, under its names.

    Annif leaves out the keywords that the vocabulary lacks, so a record has `n_known`. Its precision divides by the
    suggestions given, and its mean over subjects is over all `n_subjects`.
    """
    hits, shown, table = suggested.hits, suggested.scores > 0, by_keyword(suggested, support)
    names, right, n = (
        {"precision": "Precision", "recall": "Recall", "f1": "F1 score"},
        int(hits.sum()),
        int(shown.sum()),
    )

    def at(k: int | None) -> dict[str, float]:
        n_hits, n_shown = hits[:, :k].sum(1), shown[:, :k].sum(1)
        return {name: each.mean() for name, each in _shares(n_hits, n_shown, n_known).items()}

    def ndcg(k: int) -> float:
        return float(np.where(n_known > 0, ranking_scores(hits, n_known, k)["ndcg"], 1).mean())

    means = {
        "doc avg": at(None),
        "subj avg": table[list(names)].sum() / n_subjects,
        "weighted subj avg": support @ table[list(names)] / max(support.sum(), 1),
        "microavg": _shares(right, n, n_known.sum()),
    }
    found = {f"{title} ({kind})": float(mean[name]) for kind, mean in means.items() for name, title in names.items()}
    found |= {
        "F1@5": float(at(5)["f1"]),
        "NDCG": ndcg(max(hits.shape[1], n_known.max())),
        "NDCG@5": ndcg(5),
        "NDCG@10": ndcg(10),
    }
    found |= {f"Precision@{k}": float(at(k)["precision"]) for k in (1, 3, 5)}
    counts = {"True positives": right, "False positives": n - right, "False negatives": int(n_known.sum()) - right}
    return found | counts | {"Documents evaluated": len(hits)}
