"""F against the number of links, dictionary entries and labels, and how good nearest documents and translations are."""

from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crosstopic import ClusterMatcher
from crosstopic.text.stems import stems, stop_words
from crosstopic.text.words import tokenise
from experiments.matching.runs import Result, fit_and_score, parser, repeated
from experiments.matching.tasks import available, corpus, draw, ten_tasks
from experiments.stages import parse, save_figure, write_table

AMOUNTS = {"links": (0, 5, 20, 100), "dictionary": (0, 10, 50, 500), "labels": (0, 10, 50, 200)}
TASKS = ("packages-en-de", "packages-en-ja")


@cache
def translated(data: Path, file: str, language: str) -> pd.DataFrame:
    """Debian's descriptions that its translators have put into the language: `en`, the other text, and `category`."""
    table = corpus(data, file)
    texts = table.pivot(index="id", columns="language", values="text")[["en", language]].dropna()
    return texts.assign(category=table.groupby("id")["category"].first())


@cache
def dictionary(data: Path, file: str, language: str) -> pd.DataFrame:
    """Pairs of different words that go together in the translations, by Dice's coefficient, commonest first."""
    sides = [tokenise(translated(data, file, language)[name], name) for name in ("en", language)]
    left, right = ((side.counts() > 0).astype(np.float32) for side in sides)
    dice = 2 * (left.T @ right).toarray() / np.add.outer(left.sum(0), right.sum(0))
    common = (
        word
        for word in np.argsort(-left.sum(0), kind="stable")
        if left[:, [word]].sum() >= 4 and dice[word].max() > 0.5
    )
    pairs = [(sides[0].words[word], sides[1].words[dice[word].argmax()]) for word in common]
    kept = [(a, b) for a, b in pairs if a != b and a not in stop_words("en") and b not in stop_words(language)]
    return pd.DataFrame(kept, columns=["en", language])


def helped(data: Path, seed: int, kind: str, amount: int, start: str, task: str) -> Result:
    """Linked documents are real translations. They join the corpus at every amount, but only `amount` are linked."""
    chosen, rng = ten_tasks(data)[task], np.random.default_rng(seed)
    table, other = draw(data, chosen, seed), chosen.languages[1]
    table["id"] = table["source_id"]
    given: dict[str, Any] = {}
    if kind == "links":
        pairs = translated(data, chosen.file, other)
        ids = table[(table["language"] == other) & table["id"].isin(pairs.index)]
        ids = ids.sample(min(max(AMOUNTS[kind]), len(ids)), random_state=rng)["id"]
        added = pairs.loc[ids].reset_index().rename(columns={"en": "text"}).assign(language="en")
        table = pd.concat([table, added[["id", "language", "text", "category"]]], ignore_index=True)
        given["links"] = pd.DataFrame({"language_a": "en", "id_a": ids, "language_b": other, "id_b": ids}).head(amount)
    elif kind == "dictionary":
        entries = dictionary(data, chosen.file, other).head(max(AMOUNTS[kind]))
        given["dictionary"] = entries.sample(frac=1, random_state=rng).head(amount)
    else:
        english = table[table["language"] == "en"].sample(frac=1, random_state=rng)
        table["known"] = english.groupby("category").head(amount // len(chosen.categories))["category"]
        given["label_column"] = "known"
    settings = {"method": "variational", "blind": start == "blind", "n_clusters": len(chosen.categories)}
    return fit_and_score(table, seed, **settings, **(given if amount else {}))


def crossing(data: Path, seed: int, kind: str, task: str) -> Result:
    """On up to 500 descriptions in each language: translations, unknown to the matcher, or unrelated ones."""
    file, language = ten_tasks(data)[task].file, ten_tasks(data)[task].languages[1]
    pairs = translated(data, file, language).sample(frac=1, random_state=seed).reset_index()
    size = min(500, len(pairs) // (2 if kind == "apart" else 1))
    sides = {"en": pairs.head(size), language: pairs.tail(size) if kind == "apart" else pairs.head(size)}
    table = pd.concat([side.melt("id", name, "language", "text") for name, side in sides.items()], ignore_index=True)
    matcher = ClusterMatcher(method="variational", random_state=seed).fit(table)
    found = matcher.nearest(table, 5).assign(right=lambda rows: rows["id"] == rows["other_id"])
    known, words = dictionary(data, file, language), matcher.translations(table, 5)
    words = words[words["language"] == "en"].merge(known, left_on="word", right_on="en")
    guessed, wanted = (np.array(stems(words[column].tolist(), language)) for column in ("translation", language))
    return {
        "document_first": float(found["right"][found["rank"] == 1].sum() / len(table)),
        "document_in_5": float(found["right"].sum() / len(table)),
        "words": words["word"].nunique(),
        "word_first": float((guessed == wanted)[words["rank"] == 1].mean()),
        "word_in_5": float(pd.Series(guessed == wanted).groupby(words["word"].to_numpy()).any().mean()),
    }


def main() -> None:
    options = parse(parser(__doc__))
    tasks = available(options, TASKS)
    cases = [
        {"kind": kind, "amount": amount, "start": start, "task": task}
        for kind, amounts in AMOUNTS.items()
        for amount in (amounts[:2] if options.quick else amounts)
        for start in ("blind", "shared strings")
        for task in tasks
    ]
    rows = repeated(options, partial(helped, options.data), cases)
    table = rows.groupby(["kind", "start", "amount"], sort=False)["f"].agg(["mean", "sem"]).reset_index()
    table["draws"] = rows["draw"].nunique()
    write_table(table, options.output, "matching-supervision")
    figure = Figure(figsize=(9.5, 3))
    for axes, kind in zip(figure.subplots(1, 3, sharey=True), AMOUNTS, strict=True):
        for start, line in table[table["kind"] == kind].groupby("start"):
            axes.errorbar(line["amount"].map(str), line["mean"], line["sem"], marker="o", capsize=3, label=start)
        axes.set_xlabel({"dictionary": "dictionary entries", "labels": "labels, in English only"}.get(kind, kind))
    figure.axes[0].set_ylabel("F")
    figure.axes[0].legend()
    save_figure(figure, options.output, "matching-supervision")
    cases = [{"kind": kind, "task": task} for kind in ("translations", "apart") for task in tasks]
    crossed = repeated(options, partial(crossing, options.data), cases)
    means = crossed.drop(columns="draw").groupby(["kind", "task"]).mean(numeric_only=True)
    write_table(means.assign(draws=crossed["draw"].nunique()).reset_index(), options.output, "matching-crossing")


if __name__ == "__main__":
    main()
