"""The paper's tables 2, 3 and 5: topics side by side and confusion matrices, from the first draw of its two tasks."""

from functools import partial
from typing import Any

import pandas as pd

from crosstopic import ClusterMatcher
from experiments.matching.methods import PAPER, Trial, paper_matcher
from experiments.matching.runs import unlabelled
from experiments.matching.tasks import PAPER_TASKS, available
from experiments.stages import base_parser, parse, stage, write_table

_WORDS = 10


def _describe(trial: Trial, method: str) -> dict[str, Any]:
    if method == PAPER:
        matcher = paper_matcher(trial)
        clusters, topics = trial.in_order(matcher.labels_), matcher.topics_
        columns = zip(topics["language"], topics["word"].astype(int), strict=True)
        topics = topics.assign(word=[trial.bags[language][2][column] for language, column in columns])
    else:
        blind = {"blind": True, "n_clusters": trial.n_categories, "method": "variational"}
        matcher = ClusterMatcher(**blind if method == "blind" else {}).fit(unlabelled(trial.table))  # type: ignore[arg-type]
        clusters, topics = matcher.labels_, matcher.topics_
    words = topics[topics["rank"] <= _WORDS].groupby(["topic", "language"])["word"].agg(" ".join).reset_index()
    cells = pd.crosstab([trial.table["category"], trial.table["language"]], clusters).rename(columns=str)
    return {"topics": words.to_dict("records"), "confusion": cells.reset_index().to_dict("records")}


def main() -> None:
    options = parse(base_parser(__doc__))
    for task in available(options, PAPER_TASKS):
        tables: dict[str, list[dict[str, Any]]] = {"topics": [], "confusion": []}
        for method in (PAPER, "blind", "default"):
            describe = partial(_describe, Trial(options, task, 0, {}), method)
            for name, rows in stage(options.stages / "matching", f"example_{method}_{task}", describe).items():
                tables[name] += [{"method": method, "draws": 1} | row for row in rows]
        write_table(tables["topics"], options.output, f"matching-topics-{task}")
        write_table(pd.DataFrame(tables["confusion"]).convert_dtypes(), options.output, f"matching-confusion-{task}")


if __name__ == "__main__":
    main()
