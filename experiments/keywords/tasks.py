"""The keyword tasks, and their scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from crosstopic.inference.keywords.metrics import ranking_scores
from crosstopic.keywords.evaluation import FREQUENT
from experiments.data import sample


class Task(NamedTuple):
    """Training records, and test records by name."""

    train: pd.DataFrame
    tests: dict[str, pd.DataFrame]
    vocabulary: Path | None = None
    min_records: int = 0


def read(data: Path, name: str, share: float = 1.0) -> pd.DataFrame:
    """One of the tables, or a random share of its rows."""
    table = pd.read_parquet(data / "keywords" / f"{name}.parquet")
    return table.sample(frac=share, random_state=0).sort_index()


def tib(data: Path, share: float) -> Task:
    """All subjects."""
    train, dev = read(data, "tib-train", share), read(data, "tib-dev", share)
    return Task(train, {"dev": dev}, data / "keywords" / "tib-subjects.csv")


def finna(data: Path, share: float) -> Task:
    """A million titles."""
    train, dev = read(data, "finna-train", share), read(data, "finna-dev", share)
    return Task(train, {"dev": dev}, data / "keywords" / "yso-subjects.csv")


def small(data: Path, share: float) -> Task:
    """The sample of a quick run."""
    records = read(data, sample.NAME, share)
    dev = records.iloc[::5]
    return Task(records.drop(dev.index), {"dev": dev}, data / "keywords" / f"{sample.NAME}-subjects.csv")


def _only(records: pd.DataFrame, keywords: set[str]) -> pd.DataFrame:
    kept = records["keywords"].map(lambda names: [name for name in names if name in keywords])
    return records.assign(keywords=kept)[kept.map(len) > 0]


def tib_frequent(data: Path, share: float) -> Task:
    """The paper's protocol: keywords on more than 50 training records, and the records that have one."""
    counts = read(data, "tib-train")["keywords"].explode().value_counts()
    frequent, task = set(counts.index[counts > FREQUENT]), tib(data, share)
    return Task(_only(task.train, frequent), {"dev": _only(task.tests["dev"], frequent)}, task.vocabulary, 1)


def tib_english_to_german(data: Path, share: float) -> Task:
    """The frequent keywords, trained on the English records and scored on the German ones."""
    task = tib_frequent(data, share)
    dev = task.tests["dev"]
    return task._replace(train=task.train[task.train["language"] == "en"], tests={"de": dev[dev["language"] == "de"]})


def debian(data: Path, share: float) -> Task:
    """A fifth of the packages that have Japanese is held out, and given as its title and abstract in one language."""
    packages = read(data, "debian", share)
    held = packages[packages["abstract_ja"].notna()].sample(frac=0.2, random_state=0)
    tests = {name: held[["id", f"title_{name}", f"abstract_{name}", "keywords"]] for name in ("en", "ja")}
    return Task(packages.drop(held.index), tests)


def bilingual(data: Path) -> pd.DataFrame:
    """The dev records that have both an English and a German abstract.

    In a quick run, records with the same keywords stand in for them.
    """
    if (data / "keywords" / f"{sample.NAME}.parquet").exists():
        records = read(data, sample.NAME).assign(keywords=lambda table: table["keywords"].map(" ".join))
        pairs = records.pivot_table("abstract", "keywords", "language", "first")
        return pairs[["en", "de"]].dropna().add_prefix("abstract_")
    return read(data, "tib-bilingual").query("split == 'dev'")


TASKS = {
    "tib": tib,
    "finna": finna,
    "tib-frequent": tib_frequent,
    "tib-en-de": tib_english_to_german,
    "debian": debian,
    sample.NAME: small,
}


def score(ranked: Sequence[Sequence[str]], known: Sequence[Sequence[str]]) -> dict[str, float]:
    """F1 at 5 and nDCG at 10 of each record's ranked keywords. A keyword that training lacks counts as missed."""
    hits = np.zeros((len(known), 10), bool)
    for row, (suggested, right) in enumerate(zip(ranked, map(set, known), strict=True)):
        hits[row, : len(suggested)] = [keyword in right for keyword in suggested[:10]]
    n_right = np.array([len(set(right)) for right in known])
    f1, ndcg = ranking_scores(hits, n_right, 5)["f1"], ranking_scores(hits, n_right, 10)["ndcg"]
    return {"records": len(known), "f1@5": float(f1.mean()), "ndcg@10": float(ndcg.mean())}
