"""The folder that `crosstopic match` writes."""

import json
from collections.abc import Sequence
from pathlib import Path

from crosstopic.io.output import write_csv
from crosstopic.io.writing import RESULT, RESULT_TABLES, check_output, staged_together
from crosstopic.matching.diagnostics import as_tree
from crosstopic.matching.estimator import ClusterMatcher
from crosstopic.progress import log

CHECKPOINT = ".checkpoint"


def check_folder(folder: Path, inputs: Sequence[Path]) -> None:
    """Refuse, before any work is done, a folder that cannot be written to or in which an input would be replaced."""
    for name in RESULT:
        check_output(folder / name, inputs)


def write_folder(matcher: ClusterMatcher, folder: Path) -> None:
    """Write all the files, which replace the earlier ones at one stroke, once all are whole."""
    with staged_together(folder) as scratch:
        for name in RESULT_TABLES:
            write_csv(getattr(matcher, f"{name}_"), scratch / f"{name}.csv")
        summary = json.dumps(matcher.summary_, indent=2, ensure_ascii=False)
        (scratch / "summary.json").write_text(summary + "\n", "utf-8")
        draws = as_tree(matcher.model_.trace, matcher.model_.views)
        (scratch / "posterior.nc").write_bytes(draws.to_netcdf(engine="h5netcdf"))
        (scratch / "report.html").write_text(matcher.report(), "utf-8")
        matcher.save(scratch / "model.safetensors")
    (folder / CHECKPOINT).unlink(missing_ok=True)
    log.info("Open %s to read the result.", folder / "report.html")
