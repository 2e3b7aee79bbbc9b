"""What the keyword scripts share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, cast

from crosstopic import KeywordRecommender, load
from experiments.keywords.methods import METHODS, Method
from experiments.keywords.tasks import Task, score, small, tib
from experiments.stages import base_parser


def parser(description: str | None, share: float = 1.0) -> ArgumentParser:
    arguments = base_parser(description)
    arguments.add_argument("--share", type=float, default=share, help="use this random share of the records")
    return arguments


def stage_folder(options: Namespace) -> Path:
    return Path(options.stages / f"share-{options.share:g}")


def main_task(options: Namespace) -> Task:
    """All TIB subjects, or in a quick run the sample."""
    return small(options.data, 1) if options.quick else tib(options.data, options.share)


def main_model(options: Namespace) -> Path:
    """The folder of the main task's model: the one that `benchmark` left, or else a new one."""
    if not ((folder := stage_folder(options) / "tib-crosstopic") / "model.safetensors").exists():
        print("Training", flush=True)
        METHODS["crosstopic"].train(main_task(options), folder)
    return folder


def kept_model(path: Path, make: Callable[..., KeywordRecommender], *arguments: Any) -> KeywordRecommender:
    """The model that was saved there, or else a new one."""
    if not path.exists():
        print(f"Making {path.name}", flush=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        make(*arguments).save(path)
    return cast(KeywordRecommender, load(path))


def train_and_score(method: Method, task: Task) -> list[dict[str, Any]]:
    """A row of scores for each of the task's tests."""
    with TemporaryDirectory() as folder:
        method.train(task, Path(folder))
        rank = method.load(Path(folder))
        return [{"test": name} | score(rank(test), list(test["keywords"])) for name, test in task.tests.items()]
