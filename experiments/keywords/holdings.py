"""The recommender on what libraries hold and bring, with one set of defaults and with Annif beside it.

Annif runs if its command is on the PATH: `pip install 'annif[omikuji,yake]'`, in an environment of its own.
"""

import shutil
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from crosstopic import KeywordRecommender
from experiments.keywords.annif import Annif, uri
from experiments.keywords.methods import keyword_lists
from experiments.keywords.stages import kept_model
from experiments.keywords.tasks import read, score, small
from experiments.stages import base_parser, parse, stage, write_table

type Row = dict[str, Any]

_BEGINNING = 1500  # characters of a paper
_INDEXED = 2000  # TIB records, beside those with no keywords


def _first_right(ranked: list[list[str]], known: list[list[str]]) -> float:
    return float(np.mean([bool(own) and own[0] in right for own, right in zip(ranked, known, strict=True)]))


def scores(recommender: KeywordRecommender, test: pd.DataFrame) -> Row:
    """`score_ratio` is the five best's mean score as a multiple of their share that is right."""
    table, known = (
        recommender.suggest(test.drop(columns="keywords").reset_index(drop=True)),
        list(map(list, test["keywords"])),
    )
    ranked, best = keyword_lists(table, len(test)), table[table["rank"] <= 5]
    right = sum(keyword in known[record] for record, keyword in best["keyword"].items())
    return score(ranked, known) | {
        "first_right": _first_right(ranked, known),
        "score_ratio": float(best["score"].sum() / max(right, 1)),
    }


def completion(recommender: KeywordRecommender, test: pd.DataFrame) -> Iterator[tuple[str, Row]]:
    """Scores on the rest of each record's keywords, where a random one is given or only struck out.

    Records that have no other keyword count only for the ratio.
    """
    test, rng = test.reset_index(drop=True), np.random.default_rng(0)
    given = [names[rng.integers(len(names))] for names in test["keywords"]]
    rest = [[name for name in own if name != one] for own, one in zip(test["keywords"], given, strict=True)]
    test = test.assign(keywords=rest, given=given)
    more = test[test["keywords"].map(bool)].reset_index(drop=True)
    plain = zip(
        keyword_lists(recommender.suggest(more.drop(columns="given"), 11), len(more)), more["given"], strict=True
    )
    yield "one struck out", score([[name for name in own if name != one] for own, one in plain], list(more["keywords"]))
    yield "one given", scores(recommender, more) | {"score_ratio": scores(recommender, test)["score_ratio"]}


class Benchmark:
    """Each public method is a group of rows: what was trained on, what was scored, and the scores."""

    def __init__(self, options: Namespace) -> None:
        self.options, self.folder = options, options.stages / "holdings"
        self.read, self.files = cache(partial(read, options.data)), options.data / "keywords"
        self.yso = self.files / "yso-subjects.csv"

    def _model(
        self, name: str, vocabulary: Path | None, *tables: pd.DataFrame, **parameters: Any
    ) -> KeywordRecommender:
        fit = KeywordRecommender(vocabulary=vocabulary, **parameters).fit
        return kept_model(self.folder / name, lambda: fit(pd.concat(tables, ignore_index=True) if tables else None))

    def _row(
        self, train: str, test: str, run: Callable[[], Row], peer: tuple[str, Callable[[], Row]] | None = None
    ) -> Row:
        row: Row = {"train": train, "test": test} | stage(self.folder, f"{train}, {test}", run)
        if peer and shutil.which("annif") and self.options.annif:
            theirs = stage(self.folder, f"{train}, {test}, Annif", peer[1])
            row |= {"annif": peer[0]} | {f"annif_{name}": theirs[name] for name in ("f1@5", "first_right")}
        return row

    def _annif(
        self, backend: str, train: str | None, vocabulary: Path, test: pd.DataFrame, language: str = "fi"
    ) -> tuple[str, Callable[[], Row]]:
        annif = Annif(self.options.stages / f"annif-{language}", language)

        def run() -> Row:
            if backend == "ensemble":
                parts = (("finna-train", "parabel"), ("asklib-train", "mllm"))
                project = annif.ensemble(
                    vocabulary, *(annif.train(name, kind, vocabulary, self.read(name)) for name, kind in parts)
                )
            else:
                project = annif.train(train or backend, backend, vocabulary, self.read(train) if train else None)
            ranked, known = annif.rank(project, test), [list(map(uri, names)) for names in test["keywords"]]
            return score(ranked, known) | {"first_right": _first_right(ranked, known)}

        return backend, run

    def _plain(self, train: str, vocabulary: Path, test: str, backend: str, language: str = "fi") -> Row:
        def ours() -> Row:
            return scores(self._model(train, vocabulary, self.read(train)), self.read(test))

        return self._row(train, test, ours, self._annif(backend, train, vocabulary, self.read(test), language))

    def tib(self) -> Iterator[Row]:
        """`keywords-benchmark` has its peer, Omikuji's Bonsai with a stemmer for each record's language."""
        model = partial(self._model, "tib-train", self.files / "tib-subjects.csv", self.read("tib-train"))
        yield self._row("tib-train", "tib-dev", lambda: scores(model(), self.read("tib-dev")))
        yield self._row(
            "tib-train", "tib-dev titles", lambda: scores(model(), self.read("tib-dev").drop(columns="abstract"))
        )

    def finna(self) -> Iterator[Row]:
        yield from (self._plain("finna-train", self.yso, test, "parabel") for test in ("finna-dev", "asklib-dev"))
        model = partial(self._model, "finna-train", self.yso, self.read("finna-train"))
        completed = stage(self.folder, "given", lambda: list(completion(model(), self.read("finna-dev"))))
        yield from ({"train": "finna-train", "test": f"finna-dev, {name}"} | row for name, row in completed)

        @cache
        def taught(n: int) -> tuple[KeywordRecommender, float]:
            recommender, start = model(), time.process_time()
            return recommender.learn(self.read("asklib-train").sample(n, random_state=0)), time.process_time() - start

        def after(n: int, test: str) -> Row:
            return scores(taught(n)[0], self.read(test)) | {"learning_cpu_s": taught(n)[1]}

        for n, test in (
            (n, test) for n in (200, len(self.read("asklib-train"))) for test in ("asklib-dev", "finna-dev")
        ):
            yield self._row(f"finna-train, then {n} of asklib-train", test, partial(after, n, test))

    def asklib(self) -> Iterator[Row]:
        yield self._plain("asklib-train", self.yso, "asklib-dev", "mllm")

    def both(self) -> Iterator[Row]:
        model, dev = (
            partial(self._model, "both", self.yso, self.read("finna-train"), self.read("asklib-train")),
            self.read("asklib-dev"),
        )
        yield self._row(
            "both", "asklib-dev", lambda: scores(model(), dev), self._annif("ensemble", None, self.yso, dev)
        )

    def vocabulary(self) -> Iterator[Row]:
        dev = self.read("asklib-dev")
        peer = self._annif("yake", None, self.yso, dev)
        yield self._row("yso-subjects", "asklib-dev", lambda: scores(self._model("yso", self.yso), dev), peer)

    def classes(self) -> Iterator[Row]:
        yield self._plain("classes-train", self.files / "ykl-classes.ttl", "classes-dev", "bonsai")

    def computing(self) -> Iterator[Row]:
        """The packaged weights for long texts have seen Nguyen's papers, and not SemEval's."""
        abstracts, papers = self.read("computing-abstracts"), self.read("computing-papers")
        names, model = sorted(set(abstracts["keywords"].explode())), partial(self._model, "computing", None, abstracts)
        self.folder.mkdir(parents=True, exist_ok=True)
        pd.DataFrame({"uri": map(uri, names), "label_en": names}).to_csv(
            subjects := self.folder / "computing.csv", index=False
        )
        for name, test in (("computing-papers", papers), ("SemEval's", papers[papers["id"].str.startswith("SemEval")])):
            peer, begun = (
                self._annif("mllm", "computing-abstracts", subjects, test, "en"),
                test.assign(abstract=test["abstract"].str[:_BEGINNING]),
            )
            yield self._row("computing-abstracts", name, lambda test=test: scores(model(), test), peer)  # type: ignore[misc]
            yield self._row("computing-abstracts", f"{name}, beginnings", lambda begun=begun: scores(model(), begun))  # type: ignore[misc]

    def _tenth(
        self, train: str, tests: dict[str, pd.DataFrame], *tables: pd.DataFrame, **parameters: Any
    ) -> Iterator[Row]:
        """With TIB's subjects. The rows have the nDCG of rare keywords, and what the topics make of the words."""

        def run(test: pd.DataFrame) -> Row:
            found = (model := self._model(train, self.files / "tib-subjects.csv", *tables, **parameters)).evaluate(test)
            topics = {name: found["overall"][name] for name in ("perplexity", "coherence")} if tables else {}
            return scores(model, test) | {"rare_ndcg@10": found["keywords"]["rare"]["ndcg@10"]} | topics

        return (self._row(train, name, partial(run, test)) for name, test in tests.items())

    def lengths(self) -> Iterator[Row]:
        """Trained on one length and given another."""
        train, dev = self.read("tib-train", 0.1), self.read("tib-dev", 0.1)
        tests = {"titles": dev.drop(columns="abstract"), "abstracts": dev.drop(columns="title")}
        yield from self._tenth("a tenth of TIB's abstracts", tests, train.drop(columns="title"))
        yield from self._tenth("a tenth of TIB's titles", tests, train.drop(columns="abstract"))

    def unindexed(self) -> Iterator[Row]:
        train, tests = (
            self.read("tib-train", 0.25).sample(frac=1, random_state=0),
            {"a tenth of tib-dev": self.read("tib-dev", 0.1)},
        )
        indexed, others = train[:_INDEXED], train[_INDEXED:].drop(columns="keywords")
        yield from self._tenth("2,000 of TIB", tests, indexed, n_topics=50)
        yield from self._tenth("2,000 of TIB, and unindexed ones", tests, indexed, others, n_topics=50)

    def encoder(self) -> Iterator[Row]:
        tests, dev = {"a tenth of tib-dev": self.read("tib-dev", 0.1)}, self.read("asklib-dev")
        for suffix, name in {"": None, **({", encoder": self.options.encoder} if self.options.encoder else {})}.items():
            yield from self._tenth(f"a tenth of TIB{suffix}", tests, self.read("tib-train", 0.1), encoder=name)
            yield from self._tenth(f"tib-subjects{suffix}", tests, encoder=name)
        if name:
            yield self._row(
                "yso-subjects, encoder",
                "asklib-dev",
                lambda: scores(self._model("yso, encoder", self.yso, encoder=name), dev),
            )

    def sample(self) -> Iterator[Row]:
        """The quick run: a vocabulary alone, which then learns the sample."""
        task = small(self.options.data, 1)
        model, dev = self._model("sample", task.vocabulary), task.tests["dev"]
        yield self._row("vocabulary", "sample", partial(scores, model, dev))
        yield from ({"train": "learned", "test": name} | row for name, row in completion(model.learn(task.train), dev))


GROUPS = ["tib", "finna", "asklib", "both", "vocabulary", "classes", "computing"]
GROUPS += ["lengths", "unindexed", "encoder"]


def main() -> None:
    arguments = base_parser(__doc__)
    arguments.add_argument("--groups", nargs="+", default=GROUPS, choices=GROUPS)
    arguments.add_argument("--encoder", help="a sentence-transformers model, for the group `encoder`")
    arguments.add_argument("--no-annif", dest="annif", action="store_false")
    benchmark = Benchmark(options := parse(arguments))
    rows = [row for group in (["sample"] if options.quick else options.groups) for row in getattr(benchmark, group)()]
    write_table(rows, options.output, "keywords-holdings")


if __name__ == "__main__":
    main()
