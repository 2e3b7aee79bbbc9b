"""Each cluster's share of each language, of each value of a column, or of each period."""

import numpy as np
import pandas as pd
from scipy.stats import norm, studentized_range

from crosstopic.errors import InputError
from crosstopic.inference.matching.shares import TAIL, intervals, match_spread
from crosstopic.io.dates import periods
from crosstopic.limits import MOST_GROUPS
from crosstopic.matching.model import MatcherModel
from crosstopic.models.views import Floats, Ints
from crosstopic.progress import counted, log


def _crossed(rows: Ints, columns: Ints, shape: tuple[int, int]) -> Floats:
    return np.bincount(rows * shape[1] + columns, minlength=shape[0] * shape[1]).reshape(shape).astype(float)


def _in_order(groups: pd.Series) -> tuple[Ints, pd.Index]:
    """Each document's group, and the groups: by value if all are numbers, and otherwise by name."""
    codes, names = pd.factorize(groups, sort=True)
    numbers = pd.to_numeric(pd.Series(names, dtype=object), errors="coerce")
    order = np.argsort(numbers.to_numpy(), kind="stable") if numbers.notna().all() else np.arange(len(names))
    return np.argsort(order)[codes], names[order]


def compare(model: MatcherModel, groups: pd.Series, level: int = 1, every: str | None = None) -> pd.DataFrame:
    """`cluster, group, documents, share, low, high`. `groups`, named for its column, has each document's or none."""
    (clusters, parts), languages = model.at_level(level), model.vectoriser.languages
    groups, mixed = groups.str.strip(), model.mixups[level - 1]
    if not (used := (clusters >= 0) & (groups != "").to_numpy(bool)).any():
        raise InputError(f"`{groups.name}` is empty for every document that has a cluster. Choose another column.")
    if empty := int((clusters >= 0).sum() - used.sum()):
        log.warning("Left out %s with nothing in `%s`.", counted(empty, "document"), groups.name)
    named = periods(groups[used], every, groups.name) if every else groups[used]
    used[used] = (named != "").to_numpy(bool)
    codes, names = _in_order(named[named != ""])
    if len(names) > MOST_GROUPS:
        raise InputError(
            f"`{groups.name}` makes {len(names):,} groups, and the limit is {MOST_GROUPS:,}. "
            "Choose another column, or gather dates with --every."
        )
    counts = _crossed(codes, clusters[used], (len(names), len(mixed)))
    sizes, confidence, doubtful = np.zeros((3, len(languages), len(mixed)))
    at = parts["language"].map(languages.index), parts["cluster"]
    sizes[at], confidence[at], doubtful[at] = parts["documents"], parts["confidence"], parts["status"] == "doubtful"
    by_language = _crossed(codes, model.languages[used], (len(names), len(languages)))
    low, high = intervals(counts, mixed, by_language, match_spread(sizes, confidence, doubtful > 0))
    numbers = np.unique(parts["cluster"])
    values = {"documents": counts.astype(int), "share": counts / counts.sum(1, keepdims=True), "low": low, "high": high}
    keys = {"cluster": np.repeat(numbers, len(names)), "group": np.tile(names.to_numpy(object), len(numbers))}
    table = pd.DataFrame(keys | {name: cells.T[numbers].ravel() for name, cells in values.items()})
    table.attrs = {"by": groups.name, "level": level, "every": every}  # for its chart
    return table


def differing(table: pd.DataFrame) -> pd.Series:
    """For each cluster of a comparison, whether two groups' intervals lie apart.

    Among many groups some would by chance, so the intervals are first widened to Tukey's range for their number.
    """
    n_groups = max(table["group"].nunique(), 2)
    wider = max(studentized_range.ppf(1 - TAIL, n_groups, np.inf) / (2 * norm.isf(TAIL)), 1)
    low, high = (
        (table["share"] + wider * (table[end] - table["share"])).groupby(table["cluster"]) for end in ("low", "high")
    )
    return low.max() > high.min()
