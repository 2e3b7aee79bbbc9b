"""A closer look at the TIB model: each source's worth, calibration, keyword sets, and topics across languages.

It uses the model that `benchmark` left in the same output folder, and trains one if there is none.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from crosstopic import KeywordRecommender, load
from crosstopic.keywords.evaluation import as_table
from experiments.keywords.methods import ranked_keywords
from experiments.keywords.stages import main_model, main_task, parser, stage_folder
from experiments.keywords.tasks import bilingual, score
from experiments.stages import parse, stage, write_table

type Rows = list[dict[str, Any]]
_SAMPLE = 5000  # of the dev records


def sources(recommender: KeywordRecommender, dev: pd.DataFrame) -> Rows:
    """Scores when records come without some of their sources."""
    rows = []
    for missing in ([], ["authors"], ["abstract"], ["title"], ["abstract", "authors"]):
        ranked = ranked_keywords(recommender, dev.drop(columns=missing, errors="ignore"))
        rows.append({"without": " and ".join(missing) or "nothing"} | score(ranked, list(dev["keywords"])))
    return rows


def calibration(recommender: KeywordRecommender, dev: pd.DataFrame) -> Rows:
    """How often suggestions are right, by their score."""
    table, known = recommender.suggest(dev), list(map(set, dev["keywords"]))
    table["right"] = [keyword in known[record] for record, keyword in table["keyword"].items()]
    groups = table.groupby(pd.cut(table["score"], [0, 0.05, 0.1, 0.3, 0.5, 0.7, 0.9, 1]), observed=True)
    return [
        {
            "scores": str(span),
            "suggestions": len(group),
            "mean_score": group["score"].mean(),
            "right": group["right"].mean(),
        }
        for span, group in groups
    ]


def sets(recommender: KeywordRecommender, dev: pd.DataFrame) -> Rows:
    """How good the most probable set is."""
    pairs = list(zip(map(set, recommender.predict(dev)), map(set, dev["keywords"]), strict=True))
    f1 = np.mean([2 * len(guess & right) / (len(guess) + len(right)) for guess, right in pairs])
    return [{"exactly_right": np.mean([guess == right for guess, right in pairs]), "f1": f1}]


def mates(recommender: KeywordRecommender, pairs: pd.DataFrame) -> Rows:
    """How often an abstract's θ is nearest, by Hellinger distance, to that of the record's other abstract."""
    roots = {name: np.sqrt(recommender.transform(pairs[[f"abstract_{name}"]])) for name in ("en", "de")}
    rows = []
    for given, wanted in (("en", "de"), ("de", "en")):
        closeness = roots[given] @ roots[wanted].T
        ranks = np.sum(closeness >= closeness.diagonal()[:, None], 1)  # a tie counts against it
        found = {"first": np.mean(ranks == 1), "in_top_10": np.mean(ranks <= 10), "chance": 1 / len(pairs)}
        rows.append({"given": given, "wanted": wanted, "records": len(pairs)} | found)
    return rows


def groups(recommender: KeywordRecommender, dev: pd.DataFrame) -> Rows:
    table = as_table(recommender.evaluate(dev))[["records", "f1@5", "ndcg@10", "perplexity", "coherence"]]
    return list(table.reset_index().to_dict("records"))


def main() -> None:
    options = parse(parser(__doc__))
    folder, task, recommender = stage_folder(options), main_task(options), load(main_model(options))
    assert isinstance(recommender, KeywordRecommender)
    dev, pairs = task.tests["dev"], bilingual(options.data)
    sample = dev.sample(min(_SAMPLE, len(dev)), random_state=0)
    looks = (groups, dev), (sources, sample), (calibration, sample), (sets, sample), (mates, pairs)
    for look, records in looks:
        rows = stage(folder, f"inspection-{look.__name__}", partial(look, recommender, records))
        write_table(rows, options.output, f"keywords-{look.__name__}")
    words = recommender.topics_.query("rank <= 6").groupby(["topic", "language"])["word"].agg(" ".join)
    write_table(words.unstack().reset_index(), options.output, "keywords-topics")


if __name__ == "__main__":
    main()
