"""Refit confidence, and check it on corpora that were left out of the fit.

The runs have tasks and whole collections, told the count and not, blind and not, with groups that a language lacks,
with unrelated halves, and with shuffled words. Each is scored by weights that were fitted without its source corpus.
The weights from all sources go to OUT/calibration.json, which replaces the one in inference/matching/confidence/.
"""

import json
from argparse import Namespace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import minimize
from scipy.special import expit

from crosstopic.inference.matching.confidence.calibration import Weights, predicted
from crosstopic.io.writing import staged
from crosstopic.models.views import Floats
from experiments.matching.judging import rightly_matched
from experiments.matching.runs import Result, fitted, parser, repeated, truth
from experiments.matching.tasks import all_tasks, available, collections, documents
from experiments.stages import parse, save_figure, write_table

SURE = 0.9
SMALLER = 2500  # documents, to which a collection is cut in a second run
NOTHING = ("shuffled", "unrelated")  # changes after which no match is right, but by chance
_SOURCES = {"sections": "packages", "stories": "wikinews", "titles": "library"}  # collections that overlap others
# A part needs a subject, a language that is really tied to the others, and the right partner.
_FACTORS = {
    "tied": [["leading"], ["ties"], ["kinship", "significance"]],
    "loose": [["leading"], ["support", "smallness", "clusters"]],
}
RIDGE = 0.02
RARE = 0.25  # the weight of runs whose languages were made to differ, which users' collections seldom do so far


def changed(table: pd.DataFrame, change: str, rng: np.random.Generator) -> pd.DataFrame:
    """`unrelated` gives the languages no category in common, and `partly` about half."""
    if change == "shuffled":
        for _, rows in table.groupby("language"):
            words = rows["text"].str.findall(r"[\u3040-\u9fff]{1,2}|\S+")
            parts = np.split(rng.permutation(np.concatenate(words.to_list())), np.cumsum(words.str.len())[:-1])
            table.loc[rows.index, "text"] = list(map(" ".join, parts))
    if change in ("unrelated", "partly"):
        languages, categories = (pd.factorize(table[name])[0] for name in ("language", "category"))
        n_places = (languages.max() + 1) * (1 if change == "unrelated" else 2)
        home = (rng.permutation(categories.max() + 1) % n_places)[categories]
        return table[(home == languages) | (home > languages.max())]
    return table.head(SMALLER) if change == "smaller" else table


def _run(data: Path, seed: int, corpus: str, change: str, told: bool) -> Result:
    table = changed(documents(data, corpus, seed), change, np.random.default_rng(seed))
    count = table["category"].nunique() if told else "auto"
    quickly = {"method": "variational", "n_topics": 6, "n_sweeps": 6}
    fit, rows = fitted(table, seed, n_clusters=count, blind=change == "blind", **quickly), []
    for number, level in enumerate(fit.levels, 1):
        right = rightly_matched(truth(table).assign(cluster=level.clusters))
        columns = level.parts.features() | {"right": right, "tied": fit.tied[:, None].repeat(right.shape[1], 1)}
        paired = (level.parts.sizes > 0) & (level.parts.others > 0)
        rows.append(pd.DataFrame({name: values[paired] for name, values in columns.items()}).assign(level=number))
    return {"parts": pd.concat(rows).to_dict("list")}


def parts_of(options: Namespace) -> pd.DataFrame:
    """A row for each part that has partners, in every run."""
    whole, tasks = (available(options, names) for names in (collections(options.data), all_tasks(options.data)))
    plans = [(whole, change, False) for change in ("none", "smaller", "partly", "blind", *NOTHING)]
    plans += [(tasks, change, False) for change in ("none", "partly", "unrelated")]
    plans += [(whole, "none", True), (tasks, "blind", True), (tasks[:10], "shuffled", False)]
    plans = [(tasks, change, False) for change in ("none", "blind", *NOTHING)] if options.quick else plans
    cases = [{"corpus": name, "change": change, "told": told} for names, change, told in plans for name in names]
    runs = repeated(options, partial(_run, options.data), cases).to_dict("records")
    parts = pd.concat([pd.DataFrame(run.pop("parts")).assign(**run, run=number) for number, run in enumerate(runs)])
    source = parts["corpus"].str.split("-").str[0].replace(_SOURCES)
    return parts.assign(source=source, whole=parts["corpus"].isin(whole)).reset_index(drop=True)


def _fit_factors(parts: pd.DataFrame, factors: list[list[str]]) -> list[dict[str, float]]:
    """By maximum likelihood. A level counts by the square root of its parts, or the finest alone would decide."""
    shares = parts.groupby(["run", "level"])["right"].transform("size").to_numpy() ** -0.5
    shares *= np.where(parts["change"].isin(["partly", "unrelated"]), RARE, 1)
    right, names = parts["right"].to_numpy(float), [["intercept", *factor] for factor in factors]
    values, ends = [parts.assign(intercept=1)[some].to_numpy(float) for some in names], np.cumsum([*map(len, names)])

    def loss(flat: Floats) -> tuple[float, Floats]:
        each = [expit(some @ weights) for some, weights in zip(values, np.split(flat, ends), strict=False)]
        chances = np.prod(each, axis=0).clip(1e-9, 1 - 1e-9)
        errors = shares * (chances - right) / (1 - chances)
        slope = np.concatenate([some.T @ (errors * (1 - factor)) for some, factor in zip(values, each, strict=True)])
        return RIDGE * flat @ flat - shares @ np.log(np.where(right, chances, 1 - chances)), slope + 2 * RIDGE * flat

    found = np.split(minimize(loss, np.zeros(ends[-1]), jac=True, method="L-BFGS-B").x.round(3), ends)
    return [dict(zip(some, weights.tolist(), strict=True)) for some, weights in zip(names, found, strict=False)]


def fit_weights(parts: pd.DataFrame) -> Weights:
    """For languages that are tied to others, and for the rest."""
    return {kind: _fit_factors(parts[parts["tied"] == (kind == "tied")], some) for kind, some in _FACTORS.items()}


def left_out(parts: pd.DataFrame) -> pd.Series:
    """Each part's confidence by weights that its source had no share in, if there is another."""
    found = []
    for source, some in parts.groupby("source"):
        weights = fit_weights(parts[(parts["source"] != source) | (parts["source"].nunique() == 1)])
        found.append(pd.Series(predicted(weights, some, some["tied"]), some.index))
    return pd.concat(found)


def _reliability(parts: pd.DataFrame) -> dict[str, Any]:
    sure, right = parts["confidence"] >= SURE, parts["right"].astype(bool)
    shares = {"sure": sure.mean(), "right_if_sure": right[sure].mean(), "sure_if_right": sure[right].mean()}
    return {"parts": len(parts), "right": right.mean(), "mean_confidence": parts["confidence"].mean(), **shares}


def main() -> None:
    options = parse(parser(__doc__, draws=1))
    parts = parts_of(options)
    parts["confidence"] = left_out(parts)
    plain = parts[parts["change"] == "none"]
    groups = {
        "collections": plain[plain["whole"]],
        "collections, level 1": plain[plain["whole"] & (plain["level"] == 1)],
        "tasks": plain[~plain["whole"]],
        "tasks, level 1": plain[~plain["whole"] & (plain["level"] == 1)],
        **{str(change): some for change, some in parts[parts["change"] != "none"].groupby("change")},
    }
    each = {str(name): some for name, some in groups["collections"].groupby("corpus")}
    rows = [{"runs": name, **_reliability(some)} for name, some in (groups | each).items()]
    write_table(rows, options.output, "matching-calibration")
    with staged(options.output) as scratch:
        (scratch / "calibration.json").write_text(json.dumps(fit_weights(parts), indent=2) + "\n", "utf-8")

    axes = (figure := Figure(figsize=(4.6, 4))).subplots()
    axes.plot([0, 1], [0, 1], color="0.8")
    for name in ("collections", "tasks", "blind"):
        bins = groups[name].groupby(
            pd.cut(groups[name]["confidence"], [-1, 0.1, 0.3, 0.5, 0.7, SURE, 1]), observed=True
        )
        axes.plot(bins["confidence"].mean(), bins["right"].mean(), marker="o", label=name)
    axes.set(xlabel="confidence", ylabel="share of parts that are rightly matched")
    axes.legend()
    save_figure(figure, options.output, "matching-reliability")


if __name__ == "__main__":
    main()
