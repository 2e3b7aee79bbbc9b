"""Model files: what is saved is what is loaded, now and in every later release."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosstopic import KeywordRecommender, ModelError, load
from crosstopic.io.model_files import read_model, write_model

FIXTURES = Path(__file__).parent / "fixtures"


def _open(path: Path) -> KeywordRecommender:
    model = load(path)
    assert isinstance(model, KeywordRecommender)
    return model


@pytest.mark.parametrize("method", ["recommender", "paper"])
def test_a_saved_model_suggests_the_same(
    request: pytest.FixtureRequest, method: str, held_out: pd.DataFrame, tmp_path: Path
) -> None:
    model = request.getfixturevalue(method)
    model.save(tmp_path / "model")
    pd.testing.assert_frame_equal(_open(tmp_path / "model").suggest(held_out), model.suggest(held_out))


@pytest.mark.parametrize("name", ["version-1", "version-2", "version-3"])
def test_a_model_of_each_format_suggests_what_it_did_when_it_was_written(name: str) -> None:
    table = _open(FIXTURES / f"{name}.safetensors").suggest(FIXTURES / "records.csv", limit=3)
    expected = pd.read_csv(FIXTURES / f"{name}.csv")
    pd.testing.assert_frame_equal(table.reset_index(drop=True), expected, check_dtype=False, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("memory.texts.columns", lambda array: array + 1000),
        ("embedded_words", lambda array: array + 10**6),
        ("table.values", lambda array: array[1:]),
        ("table.scales", lambda array: array * np.nan),
    ],
)
def test_a_model_whose_parts_do_not_fit_is_refused(
    model_file: Path, tmp_path: Path, name: str, change: np.ufunc
) -> None:
    saved = read_model(model_file)
    write_model(tmp_path / "model", saved._replace(arrays=saved.arrays | {name: change(saved.arrays[name])}))
    with pytest.raises(ModelError, match="is damaged"):
        load(tmp_path / "model")


def test_the_report_suggests_a_threshold_from_held_out_records(
    recommender: KeywordRecommender, paper: KeywordRecommender
) -> None:
    for model in (recommender, paper):
        held_out = model.model_.held_out
        assert (np.diff(held_out["curve"]["recall"]) <= 0).all()
        assert held_out["curve"]["precision"][-1] > held_out["curve"]["precision"][0]
        assert "--threshold" in model.report()
    assert sum(row["records"] for row in held_out["languages"]) == held_out["records"]
    assert recommender.model_.held_out["records"] == 40  # the sixth that the reranker was not fitted on
    example = recommender.model_.held_out["examples"][0]
    assert all(one["right"] == (one["label"] in example["known"]) for one in example["suggestions"])
