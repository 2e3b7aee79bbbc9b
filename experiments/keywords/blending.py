"""Fits the packaged weights for a vocabulary alone and for long texts, and scores them with each corpus left out.

No dev table is used. Of the computing papers it uses Nguyen's, and leaves SemEval's for testing.
The weights are written to OUT/weights.json. They replace inference/keywords/blending/weights.json.
"""

import json
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from crosstopic import KeywordRecommender
from crosstopic.inference.keywords.blending import logistic
from crosstopic.inference.keywords.blending.evidence import LEVEL, packaged, probabilities, ranked
from crosstopic.inference.keywords.blending.logistic import Evidence, Weights
from crosstopic.inference.keywords.metrics import ranking_scores
from crosstopic.inference.keywords.shortlists import Shortlist
from crosstopic.keywords import ranking
from crosstopic.models.views import Bools, Ints
from experiments.keywords.stages import kept_model
from experiments.keywords.tasks import Task, read, small
from experiments.stages import base_parser, parse, write_table

_RECORDS = 1000  # of each corpus


class Observed(NamedTuple):
    """A block of records' evidence, which candidates are right, and each record's number of keywords."""

    evidence: Evidence
    right: Bools
    n_right: Ints


def _some(records: pd.DataFrame) -> pd.DataFrame:
    return records.sample(min(_RECORDS, len(records)), random_state=0)


def _corpora(options: Namespace) -> dict[str, Task]:
    """Each has short training records and longer tests, or no training records."""
    if options.quick:
        task = small(options.data, 1)
        longer = task.tests["dev"].assign(abstract=task.tests["dev"]["abstract"] * 4)
        return {"sample": task._replace(train=task.train.drop(columns="abstract"), tests={"texts": longer})}
    folder, tib = options.data / "keywords", read(options.data, "tib-train", 0.35)
    titles, papers = read(options.data, "finna-train", 0.2), read(options.data, "computing-papers")
    texts, abstracts = _some(tib), read(options.data, "computing-abstracts")
    bare = ["language", "title", "keywords"]
    finnish = {"texts": _some(read(options.data, "asklib-train")), "titles": _some(titles)}
    return {
        "tib": Task(tib.drop(texts.index)[bare], {"texts": texts, "titles": texts[bare]}, folder / "tib-subjects.csv"),
        "yso": Task(titles, finnish, folder / "yso-subjects.csv"),
        "computing": Task(abstracts, {"texts": papers[papers["id"].str.startswith("Nguyen")]}),
        "classes": Task(tib[:0], {"texts": _some(read(options.data, "classes-train"))}, folder / "ykl-classes.ttl"),
    }


def _observed(recommender: KeywordRecommender, table: pd.DataFrame) -> Iterator[Observed]:
    model, records = recommender.model_, recommender._read(table, labelled=True)
    known, n_right = model.vocabulary.matrix(records.keywords), table["keywords"].map(len).to_numpy()
    for block in model.blocks(records):
        if model.holdings.ids:
            rows = ranking.long_records(model, block)
            evidence = ranking.long_evidence(model, block, rows, ranking.of_whole(model, block)[0])[0]
        else:
            rows, evidence = np.arange(len(block.records)), model.observer.of_labels(block.bags, block.lengths)
        right = (evidence.shortlist.of(known[block.start + rows]) > 0) & evidence.shortlist.valid
        yield Observed(evidence, right, n_right[block.start + rows])


def gather(kind: str, options: Namespace) -> dict[tuple[str, str], list[Observed]]:
    """By corpus and test."""
    found: dict[tuple[str, str], list[Observed]] = {}
    for name, task in _corpora(options).items():
        vocabulary = task.vocabulary or {keyword: keyword for keyword in task.train["keywords"].explode()}
        if kind != "passages":
            recommender = KeywordRecommender(
                vocabulary=vocabulary, encoder=options.encoder if "encoder" in kind else None
            )
            recommender = kept_model(options.stages / "blending" / f"{name} {kind}", recommender.fit)
            found |= {(name, test): list(_observed(recommender, table)) for test, table in task.tests.items()}
        elif len(task.train):
            fit = KeywordRecommender(vocabulary=task.vocabulary).fit
            recommender = kept_model(options.stages / "blending" / name, fit, task.train)
            found[name, "texts"] = list(_observed(recommender, task.tests["texts"]))
    return found


def _fitted(tests: list[list[Observed]], names: list[str]) -> Weights:
    """Every test counts alike, whatever its number of records."""
    blocks = [(block, _RECORDS / sum(len(one.right) for one in test)) for test in tests for block in test]
    table = np.vstack([block.evidence.table(names) for block, _ in blocks])
    right = [block.right[block.evidence.shortlist.valid] for block, _ in blocks]
    importance = np.repeat([share for _, share in blocks], list(map(len, right)))
    weights = logistic.fit(table, np.concatenate(right, dtype=float), 0.0, 10.0, importance)
    return dict(zip(names, weights.round(4).tolist(), strict=True))


def _with_intercept(block: Observed, name: str) -> Observed:
    return block._replace(evidence=Evidence(block.evidence.shortlist, block.evidence.features | {name: 1.0}))


def _leading(block: Observed, weights: Weights) -> Observed:
    """The level's evidence, for the ten best candidates."""
    (keywords, valid), features = ranked(block.evidence, weights)
    places = np.argsort(np.argsort(np.where(valid, -features["odds"], np.inf), 1), 1)
    return block._replace(evidence=Evidence(Shortlist(keywords, valid & (places < 10)), features))


def fit(tests: list[list[Observed]]) -> dict[str, Weights]:
    """For the ranking each test has its own intercept, so that no weight is spent on telling the corpora apart."""
    names, own = (
        [name for name in tests[0][0].evidence.features if name not in LEVEL],
        list(map(str, range(len(tests)))),
    )
    apart = [[_with_intercept(block, name) for block in test] for name, test in zip(own, tests, strict=True)]
    weights = {name: weight for name, weight in _fitted(apart, names + own).items() if name in names}
    leading = [[_leading(block, weights) for block in test] for test in tests]
    return {"ranking": weights, "level": _fitted(leading, list(leading[0][0].evidence.features))}


def scores(test: list[Observed], weights: dict[str, Weights]) -> dict[str, float]:
    """F1 at 5, and the five best's mean score as a multiple of their share that is right."""
    chances = np.vstack([probabilities(one.evidence, weights) * one.evidence.shortlist.valid for one in test])
    best = np.argsort(-chances, 1)[:, :5]
    hits, n_right = (
        np.take_along_axis(np.vstack([one.right for one in test]), best, 1),
        np.concatenate([one.n_right for one in test]),
    )
    ratio = np.take_along_axis(chances, best, 1).sum() / max(hits.sum(), 1)
    return {"f1@5": float(ranking_scores(hits, n_right, 5)["f1"].mean()), "score_ratio": float(ratio)}


def main() -> None:
    arguments = base_parser(__doc__)
    arguments.add_argument("--encoder", help="also fit the weights for a vocabulary with this encoder")
    options, weights, rows = parse(arguments), dict(packaged()), list[dict[str, Any]]()
    for kind in ["labels", "passages", *["labels and encoder"] * bool(options.encoder)]:
        weights[kind] = fit(list((tests := gather(kind, options)).values()))
        for (corpus, name), test in tests.items():
            others = [other for (own, _), other in tests.items() if own != corpus]
            apart = {f"left_out_{key}": value for key, value in scores(test, fit(others)).items()} if others else {}
            rows.append({"weights": kind, "corpus": corpus, "test": name} | scores(test, weights[kind]) | apart)
    write_table(rows, options.output, "keywords-blending")
    Path(options.output / "weights.json").write_text(json.dumps(weights, indent=1) + "\n", "utf-8")


if __name__ == "__main__":
    main()
