"""Every command, cold and warm, and the same work in Python, on a small input and on a large one."""

import time
from argparse import Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from crosstopic import load
from experiments.data import sample
from experiments.keywords.tasks import read
from experiments.matching.tasks import corpus
from experiments.processes import CROSSTOPIC, measure
from experiments.stages import base_parser, parse, stage, write_table

# Each command's arguments, and what does its work in Python, given the loaded model and the folder.
_COMMANDS: dict[str, tuple[str, Callable[[Any, Path], Any]]] = {
    "match": ("match documents.csv -o matcher", lambda model, at: model.fit(at / "documents.csv")),
    "assign": ("assign matcher documents.csv", lambda model, at: model.predict(at / "documents.csv")),
    "evaluate clusters": ("evaluate matcher documents.csv", lambda model, at: model.evaluate(at / "documents.csv")),
    "nearest": ("nearest matcher documents.csv", lambda model, at: model.nearest(at / "documents.csv")),
    "translate": ("translate matcher documents.csv", lambda model, at: model.translations(at / "documents.csv")),
    "report on clusters": ("report matcher -o page.html", lambda model, _: model.report()),
    "train": ("train records.parquet -o recommender", lambda model, at: model.fit(at / "records.parquet")),
    "suggest": ("suggest recommender records.parquet", lambda model, at: model.suggest(at / "records.parquet")),
    "suggest for one": ("suggest recommender --text music", lambda model, _: model.suggest("music")),
    "evaluate keywords": (
        "evaluate recommender records.parquet",
        lambda model, at: model.score(at / "records.parquet"),
    ),
    "topics": ("topics recommender", lambda model, _: model.topics_),
    "report on keywords": ("report recommender -o page.html", lambda model, _: model.report()),
}
_FILES = {"documents.csv", "records.parquet", "matcher", "recommender", "page.html", "demo-result"}


def _command(line: str, folder: Path, cache: Path | None) -> dict[str, float]:
    """The first run has nothing compiled, unless there is a `cache` for all."""
    command = [*CROSSTOPIC, *(folder / word if word in _FILES else word for word in line.split())]
    with TemporaryDirectory() as empty:
        return {name: measure(command, cache or Path(empty))["seconds"] for name in ("cold", "warm")[bool(cache) :]}


def _in_python(work: Callable[[], Any], *, again: bool) -> float:
    for _ in range(1 + again):
        start = time.perf_counter()
        work()
    return time.perf_counter() - start


def _timings(options: Namespace, size: str) -> list[dict[str, Any]]:
    with TemporaryDirectory() as name:
        folder, rows = Path(name), []
        data = sample.write(None, folder) if size == "small" else options.data
        documents = corpus(data, sample.NAME if size == "small" else "reviews")
        records = read(data, sample.NAME if size == "small" else "debian")
        documents.to_csv(folder / "documents.csv", index=False)
        records.to_parquet(folder / "records.parquet", index=False)
        for command, (line, work) in _COMMANDS.items():
            if options.quick and command not in ("match", "assign"):
                continue
            kind = "matcher" if "matcher" in line else "recommender"
            row = {"command": command, "rows": len(documents if kind == "matcher" else records)}
            row |= _command(line, folder, options.cache)
            again = size == "small" or command not in ("match", "train")  # whose compiling is then a small part
            rows.append(row | {"python": _in_python(partial(work, load(folder / kind), folder), again=again)})
        if size == "small":
            lines = ["--help"] if options.quick else ["--help", "demo -o demo-result"]
            rows += [{"command": line.split()[0]} | _command(line, folder, options.cache) for line in lines]
    return rows


def main() -> None:
    arguments = base_parser(__doc__)
    arguments.add_argument("--sizes", nargs="+", choices=["small", "large"], default=["small", "large"])
    options, rows = parse(arguments), list[dict[str, Any]]()
    for size in ["small"] if options.quick else options.sizes:
        rows += stage(options.stages, f"interfaces-{size}", partial(_timings, options, size))
    write_table(pd.DataFrame(rows).convert_dtypes(), options.output, "speed-interfaces")


if __name__ == "__main__":
    main()
