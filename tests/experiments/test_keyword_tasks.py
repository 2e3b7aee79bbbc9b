"""The experiments' tasks and scores. Their data is not part of the repository."""

from pathlib import Path

import pytest

from experiments.keywords.methods import METHODS
from experiments.keywords.stages import train_and_score
from experiments.keywords.tasks import debian, tib_frequent
from experiments.stages import stage

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not (DATA / "keywords").is_dir(), reason="needs ../shared/data")


@needs_data
def test_the_frequent_task_has_its_known_size_and_baseline() -> None:
    task = tib_frequent(DATA, 1.0)
    assert (len(task.train), task.train["keywords"].explode().nunique()) == (57_190, 838)
    assert train_and_score(METHODS["popular"], task)[0]["ndcg@10"] == pytest.approx(0.044, abs=0.001)


@needs_data
def test_debian_s_held_out_records_are_unseen_and_in_one_language() -> None:
    task = debian(DATA, 1.0)
    english, japanese = task.tests["en"], task.tests["ja"]
    assert english["id"].tolist() == japanese["id"].tolist()
    assert len(japanese) == 3412 // 5
    assert not japanese["id"].isin(task.train["id"]).any()
    assert set(japanese.columns) == {"id", "title_ja", "abstract_ja", "keywords"}


def test_a_finished_stage_is_not_run_again(tmp_path: Path) -> None:
    assert [stage(tmp_path, "score", lambda value=value: value) for value in (1, 2)] == [1, 1]
