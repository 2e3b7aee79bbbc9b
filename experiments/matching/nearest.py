"""`nearest` on TIB's training abstracts: by all pairs, and by likely neighbours, as much larger inputs are searched."""

import time
from argparse import Namespace
from functools import partial
from typing import Any
from unittest import mock

from crosstopic import ClusterMatcher
from experiments.keywords.stages import main_task, parser, stage_folder
from experiments.stages import parse, stage, write_table


def _compared(options: Namespace) -> list[dict[str, Any]]:
    """`found` is the share of the three nearest by all pairs that a search finds, and `first` that of the nearest."""
    records, rows = main_task(options).train, []
    documents = records[["id", "language"]].assign(text=records["title"] + "\n" + records["abstract"])
    matcher = ClusterMatcher(method="variational").fit(documents.sample(min(len(documents), 4000), random_state=0))
    tables = {}
    for search, most in (("all pairs", 1 << 62), ("likely neighbours", 0)):
        with mock.patch("crosstopic.inference.matching.neighbours.MOST_COMPARED", most):
            start, tables[search] = time.process_time(), matcher.nearest(documents)
        seconds = time.process_time() - start
        both = tables["all pairs"].merge(
            tables[search], "left", ["id", "language", "other_id"], suffixes=("", "_found")
        )
        found = both["rank_found"].notna()
        shares = {"found": found.mean(), "first": found[both["rank"] == 1].mean()}
        rows.append({"search": search, "documents": len(documents), "cpu_seconds": seconds} | shares)
    return rows


def main() -> None:
    options = parse(parser(__doc__))
    write_table(
        stage(stage_folder(options), "nearest", partial(_compared, options)), options.output, "matching-nearest"
    )


if __name__ == "__main__":
    main()
