"""`evaluate` at a threshold and a limit."""

import json

import pandas as pd
import pytest
from sklearn.metrics import precision_recall_fscore_support
from sklearn.preprocessing import MultiLabelBinarizer


def judged(recommender, records, *cuts):
    table, known = recommender.suggest(records, *cuts), records["keywords"].str.split(";")
    return table.assign(right=[keyword in known[record] for record, keyword in table["keyword"].items()])


def test_the_scores_are_those_of_the_suggestions_and_annif_s_are_scikit_learn_s(recommender, held_out):
    """Annif takes its scores from scikit-learn, and leaves out a keyword that its vocabulary lacks."""
    records = held_out.assign(keywords=held_out["keywords"] + ";never-seen")
    found, table = (
        recommender.evaluate(records, threshold=0.6, limit=3, by_keyword=True),
        judged(recommender, records, 3, 0.6),
    )
    known = held_out["keywords"].str.split(";")
    assert found["selected"]["precision"] == pytest.approx(table["right"].mean())
    assert found["selected"]["recall"] == pytest.approx(table["right"].sum() / (known.map(len) + 1).sum())
    rows = pd.DataFrame(found["by_keyword"]).set_index("keyword")
    assert rows["records"].to_dict() == records["keywords"].str.split(";").explode().value_counts().to_dict()
    assert rows.query("suggested > 0")["precision"].to_dict() == table.groupby("keyword")["right"].mean().to_dict()
    binariser = MultiLabelBinarizer(classes=recommender.keywords_["keyword"].tolist())
    truth = binariser.fit_transform(known)
    guess = binariser.transform([table["keyword"][table.index == record] for record in records.index])
    for kind, average in {
        "doc avg": "samples",
        "subj avg": "macro",
        "weighted subj avg": "weighted",
        "microavg": "micro",
    }.items():
        expected = precision_recall_fscore_support(truth, guess, average=average, zero_division=0)[:3]
        assert [found["annif"][f"{name} ({kind})"] for name in ("Precision", "Recall", "F1 score")] == pytest.approx(
            expected
        )
    assert found["annif"]["Precision@5"] == found["annif"]["Precision (doc avg)"] > found["overall"]["precision@5"]


def test_the_threshold_for_a_precision_is_the_lowest_that_gives_it(recommender, held_out):
    (row,) = recommender.evaluate(held_out, precision=0.8)["thresholds"]
    at, below = (judged(recommender, held_out, 10, row["threshold"] - less)["right"].mean() for less in (0, 0.001))
    assert below < 0.8 <= at == pytest.approx(row["precision"])
    assert row["precision_low"] < at
    wrong = held_out.assign(keywords="never-seen")
    assert [row["threshold"] for row in recommender.evaluate(wrong)["thresholds"]] == [None] * 5


def test_the_command_prints_them_and_writes_each_keyword_s(model_file, held_out, command, tmp_path):
    held_out.to_csv(records := tmp_path / "records.csv", index=False)
    arguments = "evaluate", model_file, records, "--threshold", 0.5, "--limit", 2
    found = json.loads(command(*arguments, "--json", "--by-keyword", tmp_path / "keywords.csv")[1])
    assert pd.read_csv(tmp_path / "keywords.csv")["suggested"].sum() == found["selected"]["suggestions"] <= 120
    assert {"Precision@1", "0.500"} <= set(command(*arguments)[1].split())
    assert command(*arguments, "--by-keyword", records)[0] == 2
