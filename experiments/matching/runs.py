"""One fit on one draw of one task, kept on disk, and the tables made of many."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from crosstopic import ClusterMatcher
from crosstopic.inference.matching.corpus import Corpus
from crosstopic.inference.matching.levels import Clustering
from crosstopic.matching.pipeline import cluster
from crosstopic.matching.preparing import Given, prepare
from crosstopic.matching.settings import MatcherSettings
from crosstopic.text.rules import WordRules
from experiments.matching.judging import judged
from experiments.stages import base_parser, stage

Result = dict[str, Any]
DRAWS, QUICK_DRAWS = 5, 2


def parser(description: str | None, draws: int = DRAWS) -> ArgumentParser:
    arguments = base_parser(description)
    arguments.add_argument("--draws", type=int, default=draws, help="of each task's documents, each with its own seed")
    return arguments


def unlabelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=["category", "source_id"], errors="ignore")


def truth(table: pd.DataFrame) -> pd.DataFrame:
    """Each document's `language` and `category`."""
    return (table.drop_duplicates(["language", "id"]) if "item" in table else table)[["language", "category"]]


def prepared(table: pd.DataFrame, matcher: ClusterMatcher) -> Corpus:
    read = matcher._training(unlabelled(table))
    return prepare(read, Given(None, None, WordRules()), MatcherSettings.of(matcher.get_params()))[2]


def fitted(table: pd.DataFrame, seed: int, **parameters: Any) -> Clustering:
    """The matcher's fit, by default with EM. It has its start and its measurements, but no tables."""
    matcher = ClusterMatcher(method="variational", random_state=seed).set_params(**parameters)
    with threadpool_limits(1, "blas"):
        return cluster(prepared(table, matcher), MatcherSettings.of(matcher.get_params()), None, lambda *_: None)


def fit_and_score(table: pd.DataFrame, seed: int, **parameters: Any) -> Result:
    """The scores of a matcher that does not see `category`: at level 1, and under `levels` at each."""
    start = time.process_time()
    matcher = ClusterMatcher(random_state=seed, **parameters).fit(unlabelled(table))
    seconds, documents = time.process_time() - start, truth(table)
    found = matcher.assignments_.filter(regex="^cluster").fillna(-1)
    levels = [judged(documents.assign(cluster=clusters.to_numpy(int))) for _, clusters in found.items()]
    parts = documents.assign(cluster=matcher.labels_).merge(matcher.clusters_, on=["cluster", "language"])
    alone = parts.groupby("category")["language"].transform("nunique") == 1
    diagnostics = matcher.summary_["diagnostics"]
    return levels[0] | {
        "levels": levels,
        "categories": documents["category"].nunique(),
        "settled": diagnostics["settled"],
        "moved": diagnostics.get("moved_in_a_sweep"),
        "accepted": diagnostics.get("acceptance", {}).get("documents"),
        # Of the documents whose category has one language.
        "left_unmatched": float((parts["status"][alone] != "matched").mean()),
        "seconds": seconds,
    }


def kept(options: Namespace, run: Callable[..., Result], seed: int, case: dict[str, Any]) -> Result:
    """`run` of the draw's seed and the case's values, from disk if it has been run before."""
    name = "_".join([*(f"{key}={value}" for key, value in sorted(case.items())), str(seed)])
    return case | {"draw": seed} | dict(stage(options.stages / "matching", name, partial(run, seed, **case)))


def repeated(
    options: Namespace, run: Callable[..., Result], cases: Iterable[dict[str, Any]], draws: int | None = None
) -> pd.DataFrame:
    """A row for each case and draw."""
    seeds = range(min(draws or options.draws, options.draws, QUICK_DRAWS if options.quick else options.draws))
    return pd.DataFrame([kept(options, run, seed, case) for case in cases for seed in seeds])
