"""What each part of the default adds on TIB: the model is trained again without it."""

from functools import partial
from typing import Any

import pandas as pd

from crosstopic import KeywordRecommender
from crosstopic.inference.keywords.reranking.features import GROUPS
from experiments.keywords.inspection import mates
from experiments.keywords.stages import main_task, parser, stage_folder
from experiments.keywords.tasks import Task, bilingual
from experiments.stages import parse, stage, write_table


def _without(*groups: str) -> dict[str, Any]:
    return {"evidence": tuple(group for group in GROUPS if group not in groups)}


VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "evidence-alone": _without("network", "rnn"),
    "network-alone": _without("neighbours", "profiles", "labels"),
    "no-topic-loss": {"topic_weight": 0},
    "no-rnn": _without("rnn"),
    "no-labels": _without("labels"),
    "no-neighbours": _without("neighbours"),
    "no-profiles": _without("profiles"),
}


def _measure(parameters: dict[str, Any], task: Task, pairs: pd.DataFrame) -> dict[str, float]:
    recommender = KeywordRecommender(vocabulary=task.vocabulary, **parameters).fit(task.train)
    scores = recommender.evaluate(task.tests["dev"])["overall"]
    found = sum(row["first"] for row in mates(recommender, pairs)) / 2
    return {name: scores[name] for name in ("records", "f1@5", "ndcg@10", "perplexity", "coherence")} | {
        "theta_finds_mate": found
    }


def main() -> None:
    arguments = parser(__doc__, share=0.2)
    arguments.add_argument("--variants", nargs="+", default=list(VARIANTS), choices=list(VARIANTS))
    options = parse(arguments)
    folder, task, rows = stage_folder(options), main_task(options), []
    for name in options.variants[: 2 if options.quick else None]:
        measure = partial(_measure, VARIANTS[name], task, bilingual(options.data))
        rows.append({"variant": name} | stage(folder, f"ablation-{name}", measure))
    write_table(rows, options.output, "keywords-ablation")


if __name__ == "__main__":
    main()
