"""Real collections: many languages, skewed sizes, missing and unrelated categories, and dirt."""

from argparse import Namespace
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from experiments.matching.runs import Result, fit_and_score, parser, repeated
from experiments.matching.tasks import Task, available, draw, ten_tasks
from experiments.stages import parse, write_table

BASES = ("wikipedia-en-fr", "reviews-en-de", "news-en-ha", "news-en-am", "packages-en-de")
DIRT = ("copies", "footers", "huge", "misfiled")
CHANGES = ("none", "skewed", "opposite-skews", "small-language", "missing", "missing-in-each", "unrelated", *DIRT)
SEVERAL = {
    "reviews-en-de-ja": Task("reviews", ["en", "de", "ja"], ["books", "dvd", "music"], 300),
    "packages-en-de-ja": Task("packages", ["en", "de", "ja"], ["games", "sound", "graphics", "science", "mail"], 40),
    "news-en-fr-ha-so-am": Task(
        "news", ["en", "fr", "ha", "so", "am"], ["business", "health", "politics", "sports"], 100
    ),
}


def _copies(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Five documents recur, until they are a quarter of all. The copies have no category, so they are not scored."""
    copies = table.head(5).sample(len(table) // 3, replace=True, random_state=rng)
    return pd.concat([table, copies.assign(category=None)], ignore_index=True)


def _footers(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A third get one long footer."""
    footers = table.groupby("language")["text"].transform(lambda texts: texts.iloc[0][:1500])
    return table.assign(text=table["text"] + np.where(rng.random(len(table)) < 1 / 3, "\n" + footers, ""))


def _huge(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """One more document, made by joining all the others of its language."""
    language = rng.choice(table["language"])
    joined = {"language": language, "text": "\n".join(table["text"][table["language"] == language])}
    return pd.concat([table, pd.DataFrame([joined])], ignore_index=True)


def _misfiled(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """A tenth are given one language's name."""
    return table.assign(language=table["language"].mask(rng.random(len(table)) < 0.1, table["language"].iloc[0]))


def changed(table: pd.DataFrame, task: Task, change: str, rng: np.random.Generator) -> pd.DataFrame:
    """The draw with some of its documents left out. Skews run from all of a category down to a fifth."""
    n = len(task.categories)
    place = table["category"].map(dict(zip(task.categories, rng.permutation(n), strict=True))).to_numpy()
    second, skew = (table["language"] == task.languages[1]).to_numpy(), np.geomspace(1, 0.2, n)
    kept = {
        "skewed": skew[place],
        "opposite-skews": skew[np.where(second, n - 1 - place, place)],
        "small-language": np.where(second, 0.15, 1),
        "missing": ~(second & (place == 0)),
        "missing-in-each": place != second,
        "unrelated": (place < n / 2) != second,
    }
    dirt = dict(zip(DIRT, (_copies, _footers, _huge, _misfiled), strict=True))
    return dirt[change](table, rng) if change in dirt else table[rng.random(len(table)) < kept.get(change, 1)]


def _run(data: Path, seed: int, change: str, task: str) -> Result:
    chosen = (ten_tasks(data) | SEVERAL)[task]
    table = changed(draw(data, chosen, seed), chosen, change, np.random.default_rng(seed))
    return fit_and_score(table, seed, method="variational")


def results(options: Namespace, changes: Iterable[str], tasks: Iterable[str] = BASES) -> pd.DataFrame:
    cases = [{"change": change, "task": task} for change in changes for task in available(options, tasks)]
    return repeated(options, partial(_run, options.data), cases, 1 if options.quick else None)


def main() -> None:
    options = parse(parser(__doc__))
    rows = results(options, CHANGES)
    table = rows.pivot_table("f", "change", "task", sort=False)
    means = rows.groupby("change")[["f", "one_cluster_f", "left_unmatched"]].mean()
    write_table(
        table.join(means).assign(draws=rows["draw"].nunique()).reset_index(), options.output, "matching-collections"
    )
    several = (
        results(options, ["none"], SEVERAL).groupby("task")[["f", "one_cluster_f", "clusters", "categories"]].mean()
    )
    write_table(several.assign(draws=rows["draw"].nunique()).reset_index(), options.output, "matching-languages")


if __name__ == "__main__":
    main()
