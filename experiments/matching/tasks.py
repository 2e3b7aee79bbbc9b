"""Matching tasks: which documents a run draws from the benchmark corpora."""

import tomllib
from argparse import Namespace
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from experiments.data import sample

PAPER_TASKS = ("wikipedia-en-fr", "reviews-en-ja")  # those that stand in for the paper's two data sets


@dataclass(frozen=True)
class Task:
    """`per_category` documents for each language and category of one corpus."""

    file: str
    languages: list[str]
    categories: list[str]
    per_category: int
    vocabulary: int = 3000  # the most frequent words kept for the paper's method


@cache
def corpus(data: Path, file: str) -> pd.DataFrame:
    return pd.read_parquet(data / "matching" / f"{file}.parquet")


def collections(data: Path) -> dict[str, Path]:
    """The whole collections, which have all their categories at their own sizes."""
    news = data / "matching/news.parquet"
    found = {path.stem: path for path in sorted((data / "collections").glob("*.parquet"))}
    return found | ({"news-five": news} if news.exists() and sample.NAME not in found else {})


def whole(data: Path, name: str, seed: int) -> pd.DataFrame:
    """A collection's shuffled rows of `language, text, category`."""
    table = pd.read_parquet(collections(data)[name], columns=["language", "text", "category"])
    return table.sample(frac=1, random_state=seed, ignore_index=True)


def ten_tasks(data: Path) -> dict[str, Task]:
    """The tasks on which the targets are set."""
    return {name: Task(**task) for name, task in tomllib.loads((data / "matching/tasks.toml").read_text()).items()}


def other_tasks(data: Path) -> dict[str, Task]:
    """The same corpora with other languages and categories, as a check that the defaults do not fit the ten."""
    if sample.NAME in (ten := ten_tasks(data)):
        return {}
    people = [
        "Art, architecture and archaeology",
        "History",
        "Music",
        "Politics and government",
        "Sport and recreation",
    ]
    return {
        "wikipedia-es-fr": replace(ten["wikipedia-en-fr"], languages=["es", "fr"]),
        "wikipedia-en-es": Task("wikipedia", ["en", "es"], people, 20),
        "reviews-de-ja": replace(ten["reviews-en-de"], languages=["de", "ja"]),
        "news-ha-so": Task(
            "news", ["ha", "so"], ["business", "entertainment", "health", "politics", "religion", "sports"], 70
        ),
        "news-fr-am": replace(ten["news-en-am"], languages=["fr", "am"]),
        "news-fr-ha": Task("news", ["fr", "ha"], ["business", "health", "politics", "sports"], 100),
        "news-so-am": replace(ten["news-en-am"], languages=["so", "am"]),
        "packages-de-ja": replace(ten["packages-en-ja"], languages=["de", "ja"], per_category=50),
        "wikinews-en-pl-other": Task(
            "wikinews", ["en", "pl"], ["Politics and conflicts", "Science and technology", "Sports"], 400
        ),
    }


def all_tasks(data: Path) -> dict[str, Task]:
    return ten_tasks(data) | other_tasks(data)


def available(options: Namespace, names: Iterable[str]) -> list[str]:
    """The tasks, or in a quick run the one that stands for them all."""
    return [sample.NAME] if options.quick else list(names)


def varied(data: Path, task: Task, seed: int, changes: dict[str, Any]) -> Task:
    """The task with another `per_category`, or with 400 documents in a random `n_categories` of its corpus's."""
    if "n_categories" not in changes:
        return replace(task, per_category=changes.get("per_category", task.per_category))
    table = corpus(data, task.file)
    sizes = pd.crosstab(table["category"], table["language"])[task.languages].min(axis=1)
    chosen = np.random.default_rng(seed).choice(sizes.index[sizes > 0], changes["n_categories"], replace=False)
    size = min(400 // len(task.languages) // len(chosen), task.per_category)
    return replace(task, categories=list(chosen), per_category=size)


def draw(data: Path, task: Task, seed: int) -> pd.DataFrame:
    """Shuffled rows of `language, text, category, source_id`. No id is drawn for two languages."""
    rng, table = np.random.default_rng(seed), corpus(data, task.file)
    parts: list[pd.DataFrame] = []
    for language in reversed(task.languages):
        taken = {name for part in parts for name in part["id"]}
        free = table[(table["language"] == language) & ~table["id"].isin(taken)]
        for category in task.categories:
            rows = free[free["category"] == category]
            parts.append(rows.sample(min(task.per_category, len(rows)), random_state=rng))
    return pd.concat(parts).sample(frac=1, random_state=rng, ignore_index=True).rename(columns={"id": "source_id"})


def documents(data: Path, name: str, seed: int) -> pd.DataFrame:
    """A draw of any task, collection or the digits."""
    if name == "digits":
        return draw_digits(data, seed)
    return draw(data, all_tasks(data)[name], seed) if name in all_tasks(data) else whole(data, name, seed)


def draw_digits(data: Path, seed: int) -> pd.DataFrame:
    """All the digits as `id, language, item, count, category`, with the documents shuffled and renamed."""
    table = corpus(data, "digits")
    documents, names = pd.factorize(table["id"])
    return table.assign(id=np.random.default_rng(seed).permutation(len(names))[documents]).sort_values(
        "id", kind="stable"
    )
