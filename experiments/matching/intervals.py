"""`compare`'s intervals: how often they cover known shares, and which differences they find and make up."""

from argparse import Namespace
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.stats import binomtest

from crosstopic import ClusterMatcher
from crosstopic.inference.matching.shares import mixups
from crosstopic.inference.matching.tuning import TUNING
from crosstopic.matching.comparing import compare, differing
from experiments.matching.runs import Result, parser, repeated, unlabelled
from experiments.matching.tasks import available, collections, whole
from experiments.stages import parse, tuned, write_table

THEMES, GROUPS = 5, 20
LENGTHS = (40, 12, 7)  # words of a simulated document. The shorter, the more are in a wrong cluster
SURER = {"mixup_kappa": 1000}  # so that only the posterior's own doubt is left
VARIANTS: dict[str, dict[str, float]] = {"default": {}, "no_border": {"border_spread": 0}}


def simulated(rng: np.random.Generator, length: int, size: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Documents in two made-up languages and in groups of `size`, and each group's true share of each theme."""
    shares = pd.DataFrame(rng.dirichlet(np.full(THEMES, 3), GROUPS)).rename("g{}".format)
    themes = np.concatenate([rng.choice(THEMES, size, p=row) for row in shares.to_numpy()])
    languages = rng.choice(["left", "right"], len(themes))
    sources = np.where(
        rng.random((len(themes), length)) < 0.5, themes[:, None], rng.integers(THEMES, size=(len(themes), length))
    )
    words = (30 * sources + rng.integers(30, size=sources.shape)).astype(str)
    spelled = np.where(rng.random(words.shape) < 0.2, "name", languages[:, None]) + words
    table = {"language": languages, "text": list(map(" ".join, spelled)), "category": themes}
    return pd.DataFrame(table).assign(group=shares.index.repeat(size)), shares


def coverage(seed: int, length: int, size: int) -> Result:
    """How often the intervals hold the true share, beside Wilson's, which know of sampling alone."""
    table, shares = simulated(np.random.default_rng(seed), length, size)
    matcher = ClusterMatcher(THEMES, method="variational", random_state=seed).fit(unlabelled(table))
    overlaps = pd.crosstab(matcher.labels_, table["category"]).loc[0:].to_numpy()
    themes, found = linear_sum_assignment(overlaps, maximize=True)[1], matcher.compare(table, "group")
    true = np.array([shares.loc[row.group, themes[row.cluster]] for row in found.itertuples()])
    plain = np.array([binomtest(count, size).proportion_ci(0.9, "wilson") for count in found["documents"]])
    with tuned(TUNING, SURER):
        model = matcher.model_
        assert model.evidence
        surer = mixups(model.evidence.points, matcher.labels_, model.assignments["probability"].to_numpy(), THEMES)
        without = compare(replace(model, mixups=[surer]), table["group"])
    return {
        "misplaced": float(np.mean(themes[matcher.labels_] != table["category"])),
        "covered": float(np.mean((found["low"] <= true) & (true <= found["high"]))),
        "covered_by_the_posterior": float(np.mean((without["low"] <= true) & (true <= without["high"]))),
        "covered_by_sampling_alone": float(np.mean((plain[:, 0] <= true) & (true <= plain[:, 1]))),
        "width": float((found["high"] - found["low"]).mean() / np.diff(plain).mean()),
    }


def _changed(table: pd.DataFrame, change: str) -> pd.DataFrame:
    """Every language with the same number of each category. Or the first language then has only the largest."""
    fewest = table.groupby(["category", "language"]).size().unstack(fill_value=0).min(axis=1)
    table = table[table.groupby(["category", "language"]).cumcount() < table["category"].map(fewest)]
    first, largest = table["language"] == table["language"].min(), table["category"] == fewest.idxmax()
    return table[~first | largest] if change == "one field" else table


def _apart(matcher: ClusterMatcher, level: int, first: str | None) -> float:
    """The share of clusters that differ, over the pairs of languages, or those that have the `first`."""
    found = matcher.compare(level=level)
    pairs = (pair for pair in combinations(matcher.languages_, 2) if first in (None, *pair))
    return float(np.mean([differing(found[found["group"].isin(pair)]).mean() for pair in pairs]))


def differences(options: Namespace, seed: int, collection: str, change: str) -> Result:
    table = _changed(whole(options.data, collection, seed), change)
    matcher = ClusterMatcher(method="variational", blind=change == "equal, blind", random_state=seed)
    levels = matcher.fit(unlabelled(table)).summary_["counts"]["levels"]
    first, found = table["language"].min() if change == "one field" else None, {}
    for name, changes in VARIANTS.items():
        with tuned(TUNING, changes):
            found[name] = _apart(matcher, 1, first)
            found[f"{name}_finest"] = _apart(matcher, len(levels), first)
    field = table.assign(field=table["category"] == table["category"].mode()[0])
    return found | {"clusters": levels[0], "field_against_rest": differing(matcher.compare(field, "field")).mean()}


def main() -> None:
    options = parse(parser(__doc__, draws=3))
    cases = [{"length": length, "size": size} for length in LENGTHS for size in (100, 1000)]
    rows = repeated(options, coverage, cases[:1] if options.quick else cases, 1 if options.quick else None)
    write_table(
        rows.drop(columns="draw").groupby(["length", "size"]).mean().reset_index(), options.output, "matching-coverage"
    )
    names, changes = available(options, collections(options.data)), ["equal", "equal, blind", "one field"]
    draws = [
        {"collection": name, "change": change} for change in changes[: 1 if options.quick else None] for name in names
    ]
    write_table(repeated(options, partial(differences, options), draws, 1), options.output, "matching-differences")


if __name__ == "__main__":
    main()
