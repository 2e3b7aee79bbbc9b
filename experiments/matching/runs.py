"""One fit on one draw of one task, kept on disk, and the tables made of many."""

import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import pandas as pd

from crosstopic import ClusterMatcher
from crosstopic.matching.scores import match_scores
from experiments.stages import base_parser, stage

Result = dict[str, Any]
DRAWS, QUICK_DRAWS = 5, 2


def parser(description: str | None, draws: int = DRAWS) -> ArgumentParser:
    arguments = base_parser(description)
    arguments.add_argument("--draws", type=int, default=draws, help="of each task's documents, each with its own seed")
    return arguments


def unlabelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.drop(columns=["category", "source_id"], errors="ignore")


def fit_and_score(table: pd.DataFrame, seed: int, **parameters: Any) -> Result:
    """The scores of a matcher that does not see `category`, and whether each of its matches is right.

    A language's part of a cluster is rightly matched if its commonest category is that of the cluster's other parts.
    """
    start = time.process_time()
    matcher = ClusterMatcher(random_state=seed, **parameters).fit(unlabelled(table))
    seconds = time.process_time() - start
    documents = (table.drop_duplicates(["language", "id"]) if "item" in table else table).assign(
        cluster=matcher.labels_
    )
    matches = []
    for part in matcher.clusters_[matcher.clusters_["matched"]].itertuples():
        inside = documents[documents["cluster"] == part.cluster]
        own, rest = (
            inside["category"][(inside["language"] == part.language) == side].mode()[0] for side in (True, False)
        )
        matches.append({"confidence": part.confidence, "right": bool(own == rest)})
    parts = documents.merge(matcher.clusters_, on=["cluster", "language"])
    alone = parts.groupby("category")["language"].transform("nunique") == 1
    commonest = parts.groupby("cluster")["category"].transform(lambda labels: labels.mode()[0])
    return match_scores(matcher.labels_, documents["category"], documents["language"]) | {
        "clusters": matcher.n_clusters_,
        "categories": documents["category"].nunique(),
        "settled": matcher.summary_["diagnostics"]["settled"],
        "probability": float(matcher.assignments_["probability"].mean()),
        "in_commonest_category": float((commonest == parts["category"]).mean()),
        "left_unmatched": float((~parts["matched"][alone]).mean()),  # of the documents whose category has one language
        "matches": matches,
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
