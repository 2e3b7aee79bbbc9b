"""Time and memory of the whole job at 300,000 and three million documents of 60 tokens, on one core and on two."""

import sys
from argparse import Namespace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic.matching.evaluation import match_scores
from experiments.processes import CROSSTOPIC, measure
from experiments.stages import base_parser, parse, stage, write_table

WORDS, SHARED, LENGTH, CLUSTERS, BATCH = 20_000, 2000, 60, 10, 50_000
_FIT_COUNTS = """
import sys, numpy, scipy.sparse, crosstopic
matrices = {name: scipy.sparse.load_npz(f"{sys.argv[1]}/{name}.npz") for name in ("aa", "bb")}
matcher = crosstopic.ClusterMatcher().fit(matrices)
matcher.assignments_.to_csv(f"{sys.argv[1]}/assignments.csv")
"""


def _write(folder: Path, n_documents: int, *, matrices: bool) -> np.ndarray:
    """Two made-up languages with Zipf's law, as texts and as count matrices. Returns each document's cluster."""
    rng = np.random.default_rng(0)
    ranks = rng.permutation(WORDS) + 10.0
    # A word leans to the same clusters in both languages, but only the first `SHARED` are spelled alike.
    chances = rng.gamma(0.3, size=(CLUSTERS, WORDS)) ** 0.6 / ranks
    cumulative = np.cumsum(chances / chances.sum(1, keepdims=True), axis=1) + np.arange(CLUSTERS)[:, None]
    spelled = np.array(["".join(word) for word in rng.choice(list("abcdefghijklmnoprstuvz"), (2 * WORDS, 7))], object)
    clusters = rng.choice(CLUSTERS, (2, n_documents // 2), p=np.arange(5, 15) / 95)
    for language, own, truth in zip(
        ("aa", "bb"), (spelled[:WORDS], np.r_[spelled[:SHARED], spelled[WORDS + SHARED :]]), clusters, strict=True
    ):
        blocks = []
        with (folder / f"{language}.csv").open("w") as file:
            file.write("language,text\n")
            for some in np.array_split(truth, -(-len(truth) // BATCH)):
                words = np.searchsorted(cumulative.ravel(), some[:, None] + rng.random((len(some), LENGTH))) % WORDS
                file.writelines(f"{language},{' '.join(text)}\n" for text in own[words])
                entries = (
                    np.ones(words.size, np.int32),
                    words.ravel().astype(np.int32),
                    np.arange(0, words.size + 1, LENGTH, dtype=np.int32),
                )
                blocks.append(sparse.csr_array(entries, (len(some), WORDS)))
        if matrices:
            sparse.save_npz(folder / f"{language}.npz", sparse.vstack(blocks), compressed=False)
    return clusters.ravel()


def _timings(options: Namespace, size: int) -> list[dict[str, Any]]:
    rows = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        commands = {
            "text": [*CROSSTOPIC, "match", f"{name}/aa.csv", f"{name}/bb.csv", "-o", name],
            "counts": [sys.executable, "-c", _FIT_COUNTS, name],
        }
        truth = _write(folder, size, matrices="counts" in options.forms)
        for form in options.forms:
            for cores in options.cores[:1] if options.quick else options.cores:
                measured = measure(commands[form], options.cache or options.stages / "compiled", cores)
                found = pd.read_csv(folder / "assignments.csv")
                score = match_scores(found["cluster"].to_numpy(), list(truth), found["language"])["f"]
                rows.append({"form": form, "documents": size, "cores": cores, **measured, "f": score})
    return rows


def main() -> None:
    arguments = base_parser(__doc__)
    arguments.add_argument("--sizes", type=int, nargs="+", default=[300_000, 3_000_000])
    arguments.add_argument("--forms", nargs="+", choices=["text", "counts"], default=["text", "counts"])
    arguments.add_argument("--cores", type=int, nargs="+", default=[2, 1])
    options, rows = parse(arguments, needs_data=False), list[dict[str, Any]]()
    for size in [1000] if options.quick else options.sizes:
        name = "-".join(map(str, ["matching-scale", size, *options.forms, *options.cores]))
        rows += stage(options.stages, name, partial(_timings, options, size))
    write_table(rows, options.output, "matching-scale")


if __name__ == "__main__":
    main()
