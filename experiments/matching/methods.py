"""crosstopic's methods, the paper's baselines and the peers, each run on one draw of one task."""

import time
from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from crosstopic import ClusterMatcher
from crosstopic.inference.sparse import compact
from crosstopic.matching.evaluation import match_scores
from crosstopic.models.views import Ints
from crosstopic.text.stems import stop_words
from crosstopic.text.words import tokenise
from experiments.matching import encoder
from experiments.matching.baselines import mix_ks, mmlvm, shared_lda
from experiments.matching.runs import Result, fit_and_score, kept, repeated
from experiments.matching.tasks import all_tasks, draw, draw_digits, varied

PAPER = "Algorithm 1"
SWEEPS, QUICK_SWEEPS = 500, 20  # the paper does not give its number
Clustering = Callable[[int], Ints]  # from a number of clusters to each document's


@dataclass(frozen=True)
class Trial:
    """One draw. `changes` may have the task's `n_categories`, `per_category` and `vocabulary`, and the paper's
    `n_topics`, `gamma`, `n_sweeps` and `n_clusters`."""

    options: Namespace
    task: str
    seed: int
    changes: dict[str, Any]

    @cached_property
    def table(self) -> pd.DataFrame:
        if self.task == "digits":
            return draw_digits(self.options.data, self.seed)
        task = varied(self.options.data, all_tasks(self.options.data)[self.task], self.seed, self.changes)
        return draw(self.options.data, task, self.seed)

    @cached_property
    def bags(self) -> dict[str, tuple[Ints, sparse.csr_array, list[str]]]:
        """The paper's input: each language's rows, and the counts of its commonest words that are not stop words."""
        size, bags = self.changes.get("vocabulary", all_tasks(self.options.data)[self.task].vocabulary), {}
        for language, rows in self.table.groupby("language").indices.items():
            tokenised, listed = tokenise(self.table["text"].iloc[rows], language), stop_words(language)
            counts = tokenised.counts()
            ranked = np.argsort(-counts.sum(0), kind="stable")
            words = [word for word in ranked if tokenised.words[word] not in listed][:size]
            bags[language] = rows, compact(counts[:, words]), [tokenised.words[word] for word in words]
        return bags

    @property
    def counts(self) -> list[sparse.csr_array]:
        return [counts for _, counts, _ in self.bags.values()]

    def in_order(self, clusters: Ints) -> Ints:
        """Clusters in the table's order, from those of `counts`."""
        return clusters[np.argsort(np.concatenate([rows for rows, _, _ in self.bags.values()]))]

    @cached_property
    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, 1])

    @property
    def n_categories(self) -> int:
        return int(self.table["category"].nunique())

    @property
    def n_topics(self) -> int:
        return int(self.changes.get("n_topics", 10))

    @property
    def n_sweeps(self) -> int:
        return int(self.changes.get("n_sweeps", QUICK_SWEEPS if self.options.quick else SWEEPS))

    @cached_property
    def vectors(self) -> tuple[Any, float]:
        return encoder.stored_vectors(self.table["text"].tolist(), self.options.output / "vectors")

    def scores(self, clusters: Ints) -> Result:
        scores = match_scores(clusters, self.table["category"], self.table["language"])
        return scores | {"clusters": len(set(clusters[clusters >= 0]))}


def paper_matcher(trial: Trial, n_clusters: int | str = "dp") -> ClusterMatcher:
    """One chain of Algorithm 1, or with a number of clusters its variant without the Dirichlet process."""
    settings: dict[str, Any] = {
        "n_topics": trial.n_topics,
        "gamma": trial.changes.get("gamma"),
        "n_sweeps": trial.n_sweeps,
    }
    matcher = ClusterMatcher(n_clusters, method="paper", n_chains=1, random_state=trial.seed, **settings)
    return matcher.fit(dict(zip(trial.bags, trial.counts, strict=True)))


def _once(trial: Trial, cluster: Callable[[Trial], Ints]) -> Result:
    start = time.process_time()
    clusters = cluster(trial)
    return {"seconds": time.process_time() - start} | trial.scores(clusters)


def _algorithm_1(trial: Trial) -> Ints:
    return trial.in_order(paper_matcher(trial).labels_)


def _fixed(trial: Trial) -> Ints:
    return trial.in_order(paper_matcher(trial, trial.changes.get("n_clusters", trial.n_categories)).labels_)


def _mmlvm(trial: Trial) -> Ints:
    return trial.in_order(mmlvm.fit(trial.rng, trial.counts, trial.n_topics, max(trial.n_sweeps // 16, 2)))


def _twice(trial: Trial, prepare: Callable[[Trial], Clustering]) -> Result:
    """With as many clusters as Algorithm 1 found, as in the paper, and under `told` with the true number."""
    case = {"method": PAPER, "task": trial.task, **trial.changes}
    counts = kept(trial.options, partial(run, trial.options), trial.seed, case)["clusters"], trial.n_categories
    start, cluster = time.process_time(), prepare(trial)
    prepared = time.process_time() - start
    found, told = (_once(trial, lambda _, n=n: trial.in_order(cluster(n))) for n in counts)  # type: ignore[misc]
    found["seconds"] += prepared
    told["seconds"] += prepared
    return found | {"told": told}


def _shared_lda(trial: Trial) -> Clustering:
    theta = shared_lda.proportions(trial.rng, trial.counts, trial.n_topics, trial.n_sweeps)
    return partial(shared_lda.clusters, trial.rng, theta)


def _encoder(trial: Trial) -> Result:
    """The better of two clusterings, judged by the answers, which flatters it."""
    (vectors, seconds), start = trial.vectors, time.process_time()
    found = encoder.clusterings(vectors, trial.table["language"], trial.n_categories)
    seconds += time.process_time() - start
    return max(map(trial.scores, found), key=lambda scores: scores["f"]) | {"seconds": seconds}


def _bertopic(trial: Trial) -> Result:
    vectors, seconds = trial.vectors
    found, told = (
        _once(trial, lambda _, n=n: encoder.bertopic(trial.table, vectors, n, trial.seed))  # type: ignore[misc]
        for n in (None, trial.n_categories)
    )
    found["seconds"] += seconds
    told["seconds"] += seconds
    return found | {"told": told}


def _ours(trial: Trial, *, told: bool = False, **parameters: Any) -> Result:
    table = trial.table.assign(vector=list(trial.vectors[0])) if "embedding_column" in parameters else trial.table
    return fit_and_score(table, trial.seed, **parameters, **({"n_clusters": trial.n_categories} if told else {}))


METHODS: dict[str, Callable[[Trial], Result]] = {
    PAPER: partial(_once, cluster=_algorithm_1),
    "fixed": partial(_once, cluster=_fixed),
    "MMLVM": partial(_once, cluster=_mmlvm),
    "Shared-LDA": partial(_twice, prepare=_shared_lda),
    "Mix-KS": partial(_twice, prepare=lambda trial: partial(mix_ks.fit, trial.rng, trial.counts)),
    "Random": partial(_twice, prepare=lambda trial: lambda n: trial.rng.integers(n, size=len(trial.table))),
    "one cluster": partial(_once, cluster=lambda trial: np.zeros(len(trial.table), int)),
    "blind, not told": partial(_ours, blind=True, method="variational"),
    "blind": partial(_ours, told=True, blind=True, method="variational"),
    "default": _ours,
    "variational": partial(_ours, method="variational"),
    "dp": partial(_ours, n_clusters="dp"),
    "vectors": partial(_ours, embedding_column="vector", method="variational"),
    "encoder": _encoder,
    "BERTopic": _bertopic,
}
_NEEDS = {"vectors": "sentence_transformers", "encoder": "sentence_transformers", "BERTopic": "bertopic"}


def installed(names: Iterable[str]) -> list[str]:
    """The methods that can run here."""
    absent = [name for name in names if name in _NEEDS and not find_spec(_NEEDS[name])]
    if absent:
        print(f"Skipping {', '.join(absent)}: install the extra `peers`.", flush=True)
    return [name for name in names if name not in absent]


def run(options: Namespace, seed: int, method: str, task: str, **changes: Any) -> Result:
    return METHODS[method](Trial(options, task, seed, changes))


def results(
    options: Namespace, methods: Iterable[str], tasks: Iterable[str], draws: int | None = None, **changes: Any
) -> pd.DataFrame:
    """A row for each method, task and draw."""
    cases = [{"method": method, "task": task, **changes} for task in tasks for method in methods]
    return repeated(options, partial(run, options), cases, draws)
