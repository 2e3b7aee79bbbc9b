"""`train`, `suggest`, `update`, `evaluate` and `topics`, as users call them."""

import io
import json
import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from crosstopic import InputError, KeywordRecommender, load
from crosstopic.cli import app


def _run(*arguments: object) -> str:
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def _table(*arguments: object) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(_run(*arguments)), dtype={"id": str}, keep_default_na=False)


def _csv(table: pd.DataFrame, path: Path) -> Path:
    table.to_csv(path, index=False)
    return path


@pytest.mark.slow
def test_another_process_on_one_core_trains_the_same_model(
    recommender: KeywordRecommender,
    training: pd.DataFrame,
    vocabulary: pd.DataFrame,
    held_out: pd.DataFrame,
    tmp_path: Path,
) -> None:
    pin = "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])" if sys.platform == "linux" else "pass"
    inputs = _csv(training, tmp_path / "records.csv"), _csv(vocabulary, tmp_path / "vocabulary.csv")
    command = [sys.executable, "-c", f"import os; {pin}; from crosstopic.cli import main; main()", "train"]
    result = subprocess.run(
        [*command, inputs[0], "--vocabulary", inputs[1], "-o", tmp_path / "model"],
        env=os.environ | {"PYTHONHASHSEED": "1", "JAX_DISABLE_MOST_OPTIMIZATIONS": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert (result.returncode, result.stdout) == (0, ""), result.stderr
    assert "Training the reranker" in result.stderr
    assert "240 records, 39 keywords" in result.stderr
    for path in inputs:
        path.unlink()
    assert [path.name for path in tmp_path.iterdir()] == ["model"]
    moved = (tmp_path / "model").rename(tmp_path / "moved")
    table = _table("suggest", moved, _csv(held_out, tmp_path / "new.csv"), "--limit", 3)
    expected = recommender.suggest(held_out, limit=3)
    assert table["keyword"].tolist() == expected["keyword"].tolist()
    np.testing.assert_allclose(table["score"], expected["score"], atol=1e-3)


def test_train_s_options(training: pd.DataFrame, tmp_path: Path, messages: list[str]) -> None:
    records = training.assign(keywords=training["keywords"].str.replace("cooking", "=1+1"))
    options = "--method", "paper", "--topics", 10, "--min-records", 8, "--seed", 7, "--learning-rate", 2, "--resume"
    _run("train", _csv(records, tmp_path / "records.csv"), "-o", tmp_path / "model", *options)
    assert messages[0] == "There is no checkpoint to resume from, so training starts from the beginning."
    model = load(tmp_path / "model")
    assert isinstance(model, KeywordRecommender)
    assert (model.method, model.random_state, model.learning_rate) == ("paper", 7, 2)
    assert set(model.topics_["topic"]) == set(range(10))
    counts = records["keywords"].str.split(";").explode().value_counts()
    assert (
        model.keywords_.set_index("keyword")["records"].to_dict() == counts[counts >= 8].to_dict() != counts.to_dict()
    )
    table = _table("suggest", tmp_path / "model", _csv(records[:1].assign(id="@a"), tmp_path / "new.csv"))
    assert ["'@a", "'=1+1", "'=1+1"] in table[["id", "keyword", "label"]].to_numpy().tolist()


def test_a_failed_training_leaves_the_earlier_model(tmp_path: Path) -> None:
    (tmp_path / "model").write_text("earlier")
    (tmp_path / "records.csv").write_text("title,keywords\nMoon,moon\n")
    with pytest.raises(InputError, match="at least 2 records"):
        _run("train", tmp_path / "records.csv", "-o", tmp_path / "model")
    with pytest.raises(InputError, match="is also an input"):
        _run("train", tmp_path / "records.csv", "-o", tmp_path / "records.csv")
    assert (tmp_path / "model").read_text() == "earlier"


def test_suggest_s_options(recommender: KeywordRecommender, model_file: Path, tmp_path: Path) -> None:
    text = "Jazz: improvisation and swing on the piano"

    def suggest(*options: object) -> pd.DataFrame:
        return _table("suggest", model_file, "--text", text, *options)

    plain = suggest()
    assert (plain.columns.tolist(), len(plain)) == (["id", "rank", "keyword", "label", "score"], 10)
    assert len(suggest("--limit", 2)) == 2
    assert len(suggest("--threshold", 0.3)) == (plain["score"] >= 0.3).sum() < 10
    assert suggest("--best-set")["keyword"].tolist() == recommender.predict(text)[0] != plain["keyword"].tolist()
    assert "音楽" in suggest("--language", "ja")["label"].tolist()
    assert "jazz" in suggest("--reasons").set_index("keyword")["words"]["jazz"].split("; ")
    (tmp_path / "never.tsv").write_text("<music>\tmusic\r\n\r\n", "utf-8-sig")
    rest = suggest("--exclude", "jazz", "--exclude-file", tmp_path / "never.tsv")
    assert set(plain["keyword"]) - set(rest["keyword"]) == {"jazz", "music"}
    assert _run("suggest", model_file, "--text", "") == "id,rank,keyword,label,score\n"
    with pytest.raises(InputError, match="either files of records or --text"):
        _run("suggest", model_file)


def test_update(model_file: Path, vocabulary: pd.DataFrame, tmp_path: Path, messages: list[str]) -> None:
    update = pd.concat([vocabulary[2:], pd.DataFrame({"uri": ["volcanoes"], "label_en": ["volcano"]})])
    _run("update", model_file, "--vocabulary", _csv(update, tmp_path / "new.csv"), "-o", tmp_path / "model")
    assert messages[-1].endswith("Keywords added: 1. Retired: 2.")
    table = _table("suggest", tmp_path / "model", "--text", "Volcanoes", "--language", "en")
    assert table["keyword"][0] == "volcanoes"


def test_evaluate(recommender: KeywordRecommender, model_file: Path, held_out: pd.DataFrame, tmp_path: Path) -> None:
    records, scores = _csv(held_out, tmp_path / "test.csv"), recommender.evaluate(held_out)
    assert json.loads(_run("evaluate", model_file, records, "--json")) == scores
    row = next(line for line in _run("evaluate", model_file, records).splitlines() if "language ja" in line)
    assert f"{scores['languages']['ja']['ndcg@10']:.3f}" in row


def test_topics(recommender: KeywordRecommender, model_file: Path) -> None:
    shown = _run("topics", model_file)
    assert all(word in shown for word in recommender.topics_.query("rank == 1")["word"])


def test_a_device_that_runs_out_of_memory_gets_a_remedy(command, monkeypatch):
    def load(_):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate 9.00GiB.")

    monkeypatch.setattr("crosstopic.cli.keywords._load", load)
    status, _, message = command("suggest", "model", "records.csv")
    assert (status, "JAX_PLATFORMS=cpu" in message) == (2, True)
