"""The folder that `crosstopic match` writes. Beside the model it has what is not to be shared with it."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from crosstopic.errors import InputError, ModelError
from crosstopic.inference.matching.collection import Collection, Known
from crosstopic.inference.matching.evidence import Evidence
from crosstopic.io.arrays import MisfitError, Reader, require, sparse_arrays
from crosstopic.io.model_files import Saved, read_model, write_model
from crosstopic.io.output import write_csv
from crosstopic.io.writing import RESULT, RESULT_TABLES, check_output, staged_together
from crosstopic.matching.diagnostics import as_tree
from crosstopic.matching.model import MatcherModel
from crosstopic.models.views import Views
from crosstopic.progress import log

if TYPE_CHECKING:
    from crosstopic.matching.estimator import ClusterMatcher

CHECKPOINT = ".checkpoint"
_EVIDENCE, _EXCERPTS = "evidence.safetensors", "excerpts.json"


def check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, a folder that cannot be written to or in which an input would be replaced."""
    for name in RESULT:
        check_output(folder / name, inputs)


def check_apart(folder: Path, result: Path) -> None:
    """Refuse to write edits over the result that they are made to."""
    if folder.exists() and (model := folder / RESULT[-1]).exists() and any(map(result.samefile, (folder, model))):
        raise InputError(f"{folder} is the result that is edited, and would be overwritten. Choose another output.")


def unused_folder(stem: Path) -> Path:
    """`stem-edited`, or the first of `stem-edited-2`, … that is free."""
    folders = (Path(f"{stem}-edited" + f"-{number}" * (number > 1)) for number in count(1))
    return next(folder for folder in folders if not folder.exists())


def _digest(model: MatcherModel) -> str:
    """By which the folder's other files are known to be this model's."""
    clusters = model.at_level(1)[0].astype("<i4")
    return hashlib.sha256(clusters.tobytes() + np.asarray(model.topics.theta, "<f4").tobytes()).hexdigest()


def _saved_evidence(model: MatcherModel) -> Saved:
    if not (evidence := model.evidence):
        return Saved("evidence", {"model": None}, {})
    seen = evidence.seen
    arrays = {name: getattr(evidence, name) for name in ("sample", "support", "ties")}
    arrays |= {"points": evidence.points.astype(np.float16), "labels": evidence.labels.astype(np.int16)}
    arrays |= {"languages": seen.languages} | sparse_arrays("counts", seen.views.counts, np.float32)
    return Saved("evidence", {"model": _digest(model)}, arrays)


def _evidence(model: MatcherModel, path: Path) -> Evidence | None:
    if not path.exists() or (saved := read_model(path)).details["model"] != _digest(model):
        return None
    read, vectoriser, n = Reader(saved.arrays), model.vectoriser, len(model.assignments)
    sample, labels, sizes = read("sample", None), read("labels", n, dtype=int), vectoriser.sizes
    require(sample.max(initial=0) < n and labels.max() < len(vectoriser.labels), "sample")
    seen = Collection(
        Views(read.sparse("counts", len(sample), sum(sizes)), sizes),
        tuple(vectoriser.shared_sizes),
        read("languages", len(sample)),
        Known(labels[sample], np.arange(len(sample))),
        np.zeros((len(sample), 0), np.float32),
    )
    points, ties = read("points", n, None, dtype=np.float32), read("ties", seen.n_languages)
    return Evidence(seen, sample, points, read("support", len(sample)), ties, labels)


def _excerpts(model: MatcherModel, path: Path) -> list[str] | None:
    saved: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {"model": None}
    if saved["model"] != _digest(model):
        return None
    return [saved["excerpts"].get(str(row + 1), "") for row in model.examples["document"]]


def with_folder(model: MatcherModel, folder: Path) -> MatcherModel:
    """The model with its folder's evidence and excerpts. Either file may have been deleted."""
    try:
        evidence, excerpts = _evidence(model, path := folder / _EVIDENCE), _excerpts(model, path := folder / _EXCERPTS)
    except (ModelError, MisfitError, json.JSONDecodeError, UnicodeError, KeyError, TypeError) as error:
        raise ModelError(f"{path} is damaged. Restore it from a copy, or delete it to do without it.") from error
    examples = model.examples.assign(excerpt=excerpts) if excerpts else model.examples
    return replace(model, evidence=evidence, examples=examples)


def write_folder(matcher: ClusterMatcher, folder: Path) -> None:
    """Write all the files, which replace the earlier ones at one stroke, once all are whole."""
    model = matcher.model_
    excerpts = {one.document + 1: one.excerpt for one in model.examples.itertuples() if one.excerpt}
    texts = {"summary.json": matcher.summary_, _EXCERPTS: {"model": _digest(model), "excerpts": excerpts}}
    with staged_together(folder) as scratch:
        for name in RESULT_TABLES:
            write_csv(getattr(matcher, f"{name}_"), scratch / f"{name}.csv")
        for name, value in texts.items():
            (scratch / name).write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", "utf-8", "replace")
        (scratch / "posterior.nc").write_bytes(as_tree(model.trace, model.views).to_netcdf(engine="h5netcdf"))
        (scratch / "report.html").write_text(matcher.report(), "utf-8")
        write_model(scratch / _EVIDENCE, _saved_evidence(model))
        matcher.save(scratch / "model.safetensors")
    (folder / CHECKPOINT).unlink(missing_ok=True)
    log.info("Open %s to read the result.", folder / "report.html")
