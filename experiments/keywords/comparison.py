"""The JMVAE-RNN paper's five-fold experiment and figure 3, and the comparison with related models that it planned."""

import os
import shutil
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from crosstopic import KeywordRecommender
from crosstopic.keywords.evaluation import FREQUENT
from crosstopic.models.views import Floats
from experiments.data import sample
from experiments.keywords.baselines import neural, sampled
from experiments.keywords.baselines.networks import JMVAE, SBVAE, ProdLDA
from experiments.keywords.protocol import FOLDS, TOP_WORDS, Bagged, Fitted, folds, measure, preprocess, spelled
from experiments.keywords.tasks import read
from experiments.stages import base_parser, finished, parse, save_figure, stage, write_table

PAPER = "JMVAE-RNN"


def _ours(train: Bagged, n_topics: int, seed: int, **parameters: Any) -> Fitted:
    """The estimator, on the same stems as the others. Its languages and keywords get names that tell it nothing."""
    names = [f"urn:{number}" for number in range(train.keywords.shape[1])]

    def table(records: Bagged) -> pd.DataFrame:
        texts = {key: map(" ".join, spelled(counts, records.words)) for key, counts in records.sources.items()}
        return pd.DataFrame({f"{field}_x{language}": list(own) for (field, language), own in texts.items()})

    recommender = KeywordRecommender(n_topics=n_topics, tokeniser=str.split, random_state=seed, **parameters)
    recommender.fit(table(train), spelled(train.keywords, names))

    def predict(records: Bagged) -> tuple[Floats, Floats]:
        found, scores = recommender.suggest(given := table(records)), np.zeros(records.keywords.shape)
        scores[found.index, pd.Index(names).get_indexer(found["keyword"])] = found["score"]
        return recommender.transform(given), scores

    topics = recommender.topics_[recommender.topics_["rank"] <= TOP_WORDS]
    columns = pd.Index(train.words).get_indexer(topics["word"])
    top_words = {name: columns[topics["language"] == f"x{name}"].reshape(n_topics, -1) for name in train.languages}
    curves = recommender.history_[recommender.history_["stage"] == "network"].drop(columns=["stage", "epoch"])
    return Fitted(recommender.transform(table(train)), predict, top_words, tuple(curves.to_dict("records")))


def _popular(train: Bagged, n_topics: int, seed: int) -> Fitted:
    """A model of one topic."""
    shares, words = train.keywords.mean(0), np.asarray(train.merged().sum(0))[:, None]

    def predict(records: Bagged) -> tuple[Floats, Floats]:
        return (theta := np.ones((records.keywords.shape[0], 1))), theta * shares

    return Fitted(predict(train)[0], predict, {name: train.top_words(name, words) for name in train.languages})


METHODS: dict[str, Callable[[Bagged, int, int], Fitted]] = {
    "commonest keywords": _popular,
    "LDA": sampled.lda,
    "labelled LDA": partial(sampled.labelled, partly=False),
    "PLDA": partial(sampled.labelled, partly=True),
    "PLTM": sampled.polylingual,
    "LDA-VAE": partial(neural.fit, kind=JMVAE, joint=False),
    "ProdLDA": partial(neural.fit, kind=ProdLDA, joint=False),
    "SB-VAE": partial(neural.fit, kind=SBVAE, joint=False),
    "JMVAE": partial(neural.fit, kind=JMVAE, joint=True),
    PAPER: partial(_ours, method="paper"),
    "default": _ours,
}


def corpus(options: Namespace, name: str) -> tuple[Bagged, int]:
    """The records, and the number of topics, which the paper does not give: the product's default for so many."""
    if name == sample.NAME:
        return preprocess(read(options.data, name), ["de", "en"], 1), 5
    if name == "tib":
        return preprocess(read(options.data, "tib-train"), ["de", "en"], FREQUENT), 100
    return preprocess(read(options.data, name).dropna(subset="abstract_ja"), ["en", "ja"], FREQUENT), 26


def _run(method: str, train: Bagged, test: Bagged, n_topics: int, seed: int) -> dict[str, Any]:
    start, model = sum(os.times()[:4]), METHODS[method](train, n_topics, seed)  # with MALLET's process
    return {"cpu_seconds": sum(os.times()[:4]) - start} | measure(model, train, test) | {"curves": model.curves}


def _figure_3(options: Namespace, runs: pd.DataFrame) -> None:
    """−ELBO and the keywords' loss for a record, in training and in the training folds' held-out fifth."""
    rows = [
        {"corpus": run.corpus, "fold": run.fold, "epoch": epoch, "split": split}
        | {"words": row[f"{name}_words"] + row[f"{name}_divergence"], "keywords": row[f"{name}_keywords"]}
        for run in runs.itertuples()
        for epoch, row in enumerate(run.curves[1:], 1)
        for split, name in (("training", "training"), ("test", "validation"))
    ]
    curves, titles = pd.DataFrame(rows), {"words": "−ELBO", "keywords": "keywords' negative log likelihood"}
    curves.to_csv(options.output / "keywords-figure-3.csv", index=False)
    figure = Figure(figsize=(9, 3 * curves["corpus"].nunique()), layout="constrained")
    grid = figure.subplots(curves["corpus"].nunique(), 2, squeeze=False)
    for pair, (name, own) in zip(grid, curves.groupby("corpus", sort=False), strict=True):
        for axes, (loss, title) in zip(pair, titles.items(), strict=True):
            for (fold, split), line in own.groupby(["fold", "split"]):
                colour = "C0" if split == "training" else "C1"
                axes.plot(line["epoch"], line[loss], color=colour, linewidth=0.8, label=None if fold else split)
            axes.set(title=f"{name}, {own['fold'].nunique()} folds", xlabel="epoch", ylabel=title)
    figure.axes[0].legend()
    save_figure(figure, options.output, "keywords-figure-3")


def main() -> None:
    arguments = base_parser(__doc__)
    arguments.add_argument("--corpora", nargs="+", default=["debian", "tib"], choices=["debian", "tib"])
    arguments.add_argument("--methods", nargs="+", default=list(METHODS), choices=list(METHODS))
    arguments.add_argument("--folds", type=int, default=FOLDS, help="run only the first so many. Finished ones count")
    options, rows, sizes = parse(arguments), [], []
    if "PLTM" in options.methods and not shutil.which("mallet"):
        print("Skipping PLTM: MALLET is not on the PATH.", flush=True)
        options.methods.remove("PLTM")
    for name in [sample.NAME] if options.quick else options.corpora:
        bagged, n_topics = corpus(options, name)
        words = {"_".join(key): len(np.unique(counts.indices)) for key, counts in bagged.sources.items()}
        sizes.append(
            {"corpus": name, **dict(zip(("records", "keywords"), bagged.keywords.shape, strict=True)), **words}
        )
        for fold, split in enumerate(folds(bagged)):
            for method in options.methods:
                place = options.stages / "keywords", f"{name}_{method}_{fold}"
                if fold < (1 if options.quick else options.folds) or finished(*place):
                    found = stage(*place, partial(_run, method, *split, n_topics, fold))
                    rows.append({"corpus": name, "method": method, "fold": fold} | found)
    write_table(pd.DataFrame(sizes).convert_dtypes(), options.output, "keywords-table-3")
    runs = pd.DataFrame(rows)
    groups = runs.drop(columns=["fold", "curves"]).groupby(["corpus", "method"], sort=False)
    errors = groups[["f1@5", "ndcg@10", "coherence"]].sem().add_suffix("_error")
    table = pd.concat([groups.size().rename("folds"), groups.mean(), errors], axis=1)
    write_table(table.reset_index(), options.output, "keywords-comparison")
    if PAPER in options.methods:
        _figure_3(options, runs[runs["method"] == PAPER])


if __name__ == "__main__":
    main()
