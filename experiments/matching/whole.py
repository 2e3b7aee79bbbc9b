"""Whole collections: F and transfer told the count, with an encoder, at each level, and in many languages."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from experiments.matching import encoder
from experiments.matching.judging import judged
from experiments.matching.methods import installed
from experiments.matching.runs import Result, fit_and_score, parser, repeated
from experiments.matching.tasks import available, collections, whole
from experiments.stages import parse, write_table

KEPT_WORDS = 0.2  # the share of a made-up language's words that keep their spelling
# Collection, clusters, and the languages that its English is split into, or 0 to leave it as it is.
SIZES = (
    *(("news-five", 60, 0), ("library-en-de", 2, 0), ("library-en-de", 100, 0), ("sections-en-de-ja", 400, 0)),
    *(("library-en-de", 27, 2), ("library-en-de", 27, 10), ("library-en-de", 27, 50)),
)


def split_languages(table: pd.DataFrame, n_languages: int, rng: np.random.Generator) -> pd.DataFrame:
    """The English documents, dealt to made-up languages that each respell most words in a way of their own."""
    english = table[table["language"] == "en"]
    words = english["text"].str.lower().str.findall(r"[a-z]+").explode().dropna()
    codes, spellings = pd.factorize(words)
    languages = pd.Series(np.arange(len(english)) % n_languages, english.index)
    owners, kept = languages[words.index].to_numpy(), rng.random((n_languages, len(spellings))) < KEPT_WORDS
    # With a digit, a word has no cognates.
    renamed = np.where(kept[owners, codes], words, [f"w{a}x{b}" for a, b in zip(owners, codes, strict=True)])
    texts = pd.Series(renamed, words.index).groupby(level=0).agg(" ".join)
    return english.assign(language=languages.map("l{}".format), text=texts).dropna()


def _run(options: Namespace, seed: int, collection: str, method: str, clusters: int = 0, languages: int = 0) -> Result:
    table = whole(options.data, collection, seed)
    table = split_languages(table, languages, np.random.default_rng(seed)) if languages else table
    count = clusters or table["category"].nunique()
    if method == "not told":
        return fit_and_score(table, seed)
    if method == "told":
        return fit_and_score(table, seed, n_clusters=count)
    vectors = encoder.stored_vectors(table["text"].tolist(), options.output / "vectors")[0]
    if method == "vectors":
        return fit_and_score(table.assign(vector=list(vectors)), seed, n_clusters=count, embedding_column="vector")
    return judged(table.assign(cluster=encoder.clusterings(vectors, table["language"], count)[1]))


def _levels(run: Any) -> dict[str, Any]:
    best = max(run.levels, key=lambda level: level["f"])
    counts = " ".join(str(level["clusters"]) for level in run.levels)
    return {"collection": run.collection, "levels": counts, "best_f": best["f"], "seconds": run.seconds}


def main() -> None:
    options = parse(parser(__doc__, draws=1))
    names, run = available(options, collections(options.data)), partial(_run, options)
    methods = installed(["told", "vectors", "encoder", "not told"])
    rows = repeated(options, run, [{"collection": name, "method": method} for method in methods for name in names])
    told = rows[rows["method"] != "not told"].pivot_table(["f", "transfer"], "collection", "method", sort=False)
    told = told.set_axis([f"{method}_{score}" for score, method in told], axis=1)
    told = told.join(
        rows[rows["method"] == "told"].groupby("collection")[["one_cluster_f", "moved", "accepted"]].mean()
    )
    told.loc["mean"] = told.mean()
    write_table(told.assign(draws=rows["draw"].nunique()).reset_index(), options.output, "matching-whole")

    levels = pd.DataFrame(map(_levels, rows[rows["method"] == "not told"].itertuples())).groupby(
        "collection", sort=False
    )
    summary = levels.agg({"levels": "first", "best_f": "mean", "seconds": "median"})
    write_table(
        summary.assign(of_told=summary["best_f"] / told["told_f"]).reset_index(), options.output, "matching-levels"
    )

    sizes = [(names[0], 4, 3)] if options.quick else SIZES
    cases = [dict(zip(("collection", "clusters", "languages"), size, strict=True), method="told") for size in sizes]
    found = repeated(options, run, cases, 1)[["collection", "clusters", "languages", "f", "transfer", "seconds"]]
    write_table(found, options.output, "matching-sizes")


if __name__ == "__main__":
    main()
