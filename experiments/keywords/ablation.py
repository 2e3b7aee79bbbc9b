"""What each part of the default adds on TIB: the model is trained again without it, or with a tuned number changed."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import pandas as pd

from crosstopic import KeywordRecommender
from crosstopic.inference.keywords.reranking.features import GROUPS
from crosstopic.inference.keywords.tuning import TUNING
from experiments.keywords.inspection import mates, sets
from experiments.keywords.stages import kept_model, main_task, parser, stage_folder
from experiments.keywords.tasks import Task, bilingual
from experiments.stages import parse, stage, tuned, write_table


def _without(*groups: str) -> dict[str, Any]:
    return {"evidence": tuple(group for group in GROUPS if group not in groups)}


VARIANTS: dict[str, dict[str, Any]] = {
    "default": {},
    "another-seed": {"random_state": 1},
    "evidence-alone": _without("network", "rnn"),
    "network-alone": _without("neighbours", "profiles", "labels"),
    "no-topic-loss": {"topic_weight": 0},
    "no-rnn": _without("rnn"),
    "no-labels": _without("labels"),
    "no-neighbours": _without("neighbours"),
    "no-profiles": _without("profiles"),
}


# Each tuned number, with the value that turns it off or is next most plausible.
CHANGES: dict[str, Any] = {
    "piece_weight": 0,
    "label_weights": (0, 0),
    "own_weight": 0,
    "most_inputs": 24,
    "field_weights": (1, 1, 1),
    "list_weights": tuple((name, 1.0) for name, _ in TUNING.list_weights),
    "list_length": 16,
    "candidates": 32,
    "anchors": 1,
    "stop_share": 0,
    "postings": 16,
    "dense_rate": 0.0005,
    "table_rate": 0.2,
    "table_damping": 1,
    "topic_rate": 0,
    "topic_weight": 1,
    "later_weight": 1,
    "keyword_weight": 1,
    "source_dropout": 0,
    "sampled": 512,
    "reranker_rate": 0.001,
    "hidden_sources": 0,
    "foreign_words": 1,
}
# These act only after training, so they need no new model.
LATER: dict[str, Any] = {
    "long_text": 1000,
    "passage": 6,
    "vote_power": 2,
    "new_keyword_votes": 1,
    "ridge": 300,
    "outlying": 0,
    "hidden_units": 1,
}


def _measure(variant: str, task: Task, pairs: pd.DataFrame) -> dict[str, float]:
    """`foreign` is trained on one language's records, and scored on the others'."""
    jax.clear_caches()  # some of the numbers are compiled in
    with tuned(TUNING, {variant: CHANGES[variant]} if variant in CHANGES else {}):
        model, dev = KeywordRecommender(vocabulary=task.vocabulary, **VARIANTS.get(variant, {})), task.tests["dev"]
        scores = model.fit(task.train).evaluate(dev)["overall"]
        found = {name: scores[name] for name in ("records", "f1@5", "ndcg@10", "perplexity")}
        found["set_f1"] = sets(model, dev)[0]["f1"]
        found["titles_ndcg@10"] = model.score(dev[["language", "title", "keywords"]])
        found["theta_finds_mate"] = sum(row["first"] for row in mates(model, pairs)) / 2
        if variant in ("default", "label_weights", "foreign_words"):
            trained = model.fit(task.train[task.train["language"] == "en"])
            found["foreign_ndcg@10"] = trained.score(dev[dev["language"] != "en"])
    return found


def _measure_later(variant: str, task: Task, folder: Path) -> dict[str, float]:
    """A tenth of the records is learned: by a model of the others' titles, and by one of those records whole.

    `narrow` learns only those that have one of three keywords.
    `new` is about the suggestions of keywords that only the learned records have.
    """
    dev, taught, others = task.tests["dev"], task.train[::10], task.train.drop(task.train.index[::10])
    fit = KeywordRecommender(vocabulary=task.vocabulary).fit
    titles = kept_model(folder / "titles", fit, others.drop(columns="abstract"))
    whole, new = (
        kept_model(folder / "whole", fit, others),
        set(taught["keywords"].explode()) - set(others["keywords"].explode()),
    )
    commonest = taught["keywords"].explode().value_counts().index[:3]
    narrow = taught[taught["keywords"].map(lambda names: bool(commonest.isin(names).any()))]
    with tuned(TUNING, {variant: LATER[variant]} if variant in LATER else {}):
        found = {"from_titles": titles.score(dev), "then_learned": titles.learn(taught).score(dev)}
        found["then_narrow"] = kept_model(folder / "titles", fit).learn(narrow).score(dev)
        found |= {"from_whole": whole.score(dev), "then_learned_alike": whole.learn(taught).score(dev)}
        table, known = whole.suggest(dev.reset_index(drop=True), 5), list(dev["keywords"])
    table = table[table["keyword"].isin(new)]
    return found | {
        "new_right": sum(name in known[record] for record, name in table["keyword"].items()),
        "new_expected": float(table["score"].sum()),
    }


def main() -> None:
    arguments = parser(__doc__, share=0.1)
    arguments.add_argument("--variants", nargs="*", default=[*VARIANTS, *CHANGES], choices=[*VARIANTS, *CHANGES])
    arguments.add_argument("--later", nargs="*", default=["default", *LATER], choices=["default", *LATER])
    options = parse(arguments)
    folder, task, rows = stage_folder(options), main_task(options), []
    for name in options.variants[-1:] if options.quick else options.variants:
        measure = partial(_measure, name, task, bilingual(options.data))
        rows.append({"variant": name} | stage(folder, f"ablation-{name}", measure))
    write_table(rows, options.output, "keywords-ablation")
    rows = [
        {"variant": name} | stage(folder, f"later-{name}", partial(_measure_later, name, task, folder / "later"))
        for name in ([] if options.quick else options.later)
    ]
    write_table(rows, options.output, "keywords-ablation-later")


if __name__ == "__main__":
    main()
