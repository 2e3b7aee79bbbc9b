"""What each of the matcher's tuned numbers is worth, and what the posterior adds to its start."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from crosstopic import ClusterMatcher
from crosstopic.inference.matching.confidence.calibration import judge
from crosstopic.inference.matching.tuning import TUNING
from experiments.matching import encoder, supervision
from experiments.matching.calibration import changed
from experiments.matching.judging import judged, rightly_matched
from experiments.matching.methods import installed
from experiments.matching.runs import Result, fitted, parser, repeated, truth, unlabelled
from experiments.matching.tasks import available, collections, documents, ten_tasks
from experiments.stages import parse, tuned, write_table

# For each suite of runs, the numbers that it tests, with the value that turns each off or is next most plausible.
CHANGES: dict[str, dict[str, Any]] = {
    "level-1": {
        "root_length": 50,
        "crowded": 10**9,
        "dimensions": 24,
        "rarity": 1,
        "burstiness": 0,
        "shared_weight": 1,
        "damping": 0,
        "shrinkage": 0.01,
        "rounds_apart": 1,
        "rounds_together": 1,
        "significant": 1000,
        "neighbours": 5,
        "walks": (0,) * 8,
        "penalty": 0.12,
        "modularity_weight": 0,
        "within_shrinkage": 1000,
        "self_weight": 0,
        "ridge": 0.5,
        "kappa": 50,
        "thinned": 32,
    },
    "blind": {"least_spread": 0, "trait_weight": 0, "size_weight": 0, "confusion": 0},
    "encoder": {"encoder_components": 16, "encoder_whitening": 0, "encoder_weight": 1, "encoder_agreement": (-1, 0)},
    "levels": {"fine_walks": (0, 0), "fine_penalty": 0, "branching": 2, "least_growth": 1.01, "least_within": 0},
    "apart": {"unsupported": -1000, "leading": 48},
    "help": {
        "hint_weight": 0,
    },
    "use": {"word_tokens": 1e-6, "topic_gain": 0, "subject_weight": 0, "hub_neighbours": 10**9},
}


def _level_1(options: Namespace, corpus: str, seed: int, told: bool, **parameters: Any) -> Result:
    table = documents(options.data, corpus, seed)
    if "embedding_column" in parameters:
        table["vector"] = list(encoder.stored_vectors(table["text"].tolist(), options.output / "vectors")[0])
    with mock.patch("crosstopic.matching.pipeline.MOST_LEVELS", 1):
        fit = fitted(table, seed, n_clusters=table["category"].nunique() if told else "auto", **parameters)
    start, found = (judged(truth(table).assign(cluster=clusters)) for clusters in (fit.start, fit.levels[0].clusters))
    moved = fit.levels[0].posterior.diagnostics.get("moved_in_a_sweep")
    return {"f": found["f"], "transfer": found["transfer"]} | (
        {} if moved is None else {"start_f": start["f"], "moved": moved}
    )


def _levels(options: Namespace, corpus: str, seed: int) -> Result:
    table = documents(options.data, corpus, seed)
    levels = [judged(truth(table).assign(cluster=level.clusters)) for level in fitted(table, seed).levels]
    return {"best_f": max(level["f"] for level in levels), "levels": len(levels), "finest": levels[-1]["clusters"]}


def _apart(options: Namespace, corpus: str, seed: int) -> Result:
    """About half the categories are in one language only. Shares are of the documents."""
    table = changed(documents(options.data, corpus, seed), "partly", np.random.default_rng(seed))
    with mock.patch("crosstopic.matching.pipeline.MOST_LEVELS", 1):
        level = (fit := fitted(table, seed)).levels[0]
    found = (table := truth(table).assign(cluster=level.clusters))[level.clusters >= 0]
    at = pd.factorize(found["language"], sort=True)[0], found["cluster"].to_numpy()
    confidence, status = (values[at] for values in judge(level.parts, fit.tied))
    lacked = (found.groupby("category")["language"].transform("nunique") == 1).to_numpy()
    brier = np.mean((confidence - rightly_matched(table)[at]) ** 2)
    return {"f": judged(table)["f"], "alone_is_right": np.mean((status == "alone") == lacked), "brier": brier}


def _help(options: Namespace, corpus: str, seed: int) -> Result:
    amounts = {"links": 5, "dictionary": 10, "labels": 10}
    return {
        f"f_{kind}": supervision.helped(options.data, seed, kind, n, "blind", corpus)["f"]
        for kind, n in amounts.items()
    }


def _use(options: Namespace, corpus: str, seed: int) -> Result:
    """A matcher of half the documents assigns the others. Translations are looked for among Debian's."""
    table = documents(options.data, corpus, seed)
    matcher, new = ClusterMatcher(method="variational", random_state=seed).fit(unlabelled(table[::2])), table[1::2]
    scores = matcher.evaluate(new)
    found = {"assigned_f": scores["f"], "log_likelihood": scores["log_likelihood"], "topics": matcher.n_topics_}
    if corpus in available(options, supervision.TASKS):
        crossed = supervision.crossing(options.data, seed, "translations", corpus)
        found |= {name: crossed[name] for name in ("document_first", "word_first")}
    return found


def _suites(options: Namespace) -> dict[str, dict[str, tuple[Iterable[str], Callable[..., Result]]]]:
    """Each suite's groups of corpora, and how each is run."""
    whole, tasks = collections(options.data), ten_tasks(options.data)
    told, not_told = partial(_level_1, told=True), partial(_level_1, told=False)
    return {
        "posterior": {
            "collections": (whole, partial(told, method="gibbs")),
            "tasks": (tasks, partial(not_told, method="gibbs")),
        },
        "level-1": {"collections": (whole, told), "tasks": (tasks, not_told)},
        "blind": {"tasks": (tasks, partial(told, blind=True)), "digits": (["digits"], told)},
        "encoder": {"collections": (whole, partial(told, embedding_column="vector"))},
        "levels": {"collections": (whole, _levels)},
        "apart": {"collections": (whole, _apart), "tasks": (tasks, _apart)},
        "help": {"tasks": (supervision.TASKS, _help)},
        "use": {"tasks": (tasks, _use)},
    }


def main() -> None:
    arguments = parser(__doc__, draws=2)
    arguments.add_argument("--suites", nargs="+", choices=["posterior", *CHANGES], default=["posterior", *CHANGES])
    suites = _suites(options := parse(arguments))

    def run(seed: int, suite: str, group: str, corpus: str, change: str) -> Result:
        name = change.partition(" ")[0]
        with tuned(TUNING, {name: CHANGES[suite][name]} if name != "none" else {}):
            return suites[suite][group][1](options, corpus, seed)

    for suite in installed(options.suites):
        changes = ["none", *(f"{name} = {value}" for name, value in CHANGES.get(suite, {}).items())]
        cases = [
            {"suite": suite, "group": group, "corpus": corpus, "change": change}
            for group, (corpora, _) in suites[suite].items()
            for corpus in available(options, corpora)
            for change in (changes[-1:] if options.quick else changes)
        ]
        rows = repeated(options, run, cases).drop(columns=["suite", "corpus"])
        table = rows.groupby(["change", "group"], sort=False).mean().drop(columns="draw").unstack(sort=False)
        table = table.dropna(axis=1).set_axis([f"{group}_{score}" for score, group in table.dropna(axis=1)], axis=1)
        write_table(
            table.assign(draws=rows["draw"].nunique()).reset_index(), options.output, f"matching-ablation-{suite}"
        )


if __name__ == "__main__":
    main()
