"""Corrections of a result, and what its files hold."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from crosstopic import InputError, ModelError, load
from crosstopic.io.model_files import read_model
from crosstopic.io.writing import RESULT
from crosstopic.matching.comparing import differing
from tests.planted import corpus, quick

TESTS = Path(__file__).parents[1]


@pytest.fixture(scope="module")
def folder(matcher, tmp_path_factory):
    matcher.write(folder := tmp_path_factory.mktemp("result"))
    return folder


def parts(matcher):
    return matcher.clusters_.set_index(["cluster", "language"])


def test_every_edit_at_once_gives_a_whole_result_that_assign_follows(command, matcher, documents, folder, tmp_path):
    edits = "--merge", "3,1", "--rename", "3=Two = one", "--move", "0:German=2", "--unmatch", "0:ja", "--split", 4
    status, _, messages = command("edit", folder, "-o", tmp_path, *edits)
    assert (status, {path.name for path in tmp_path.glob("[!.]*")}) == (0, set(RESULT))
    edited, expected = load(tmp_path), np.where(matcher.labels_ == 3, 1, matcher.labels_)
    expected = np.where(expected == 0, documents["language"].map({"en": 0, "de": 2, "ja": 5}), expected)
    assert list(np.where(edited.labels_ == 6, 4, edited.labels_)) == list(expected)
    assert documents["language"][edited.labels_ == 6].nunique() == 3
    assert list(edited.assignments_.groupby(["cluster", "language"]).size()) == list(edited.clusters_["documents"])
    assert set(parts(edited)["label"][1]) == {"Two = one"}
    assert (edited.predict(documents) == edited.labels_).mean() > 0.97
    np.testing.assert_allclose(edited.predict_proba(documents).sum(1), 1, atol=1e-5)
    np.testing.assert_allclose(edited.transform(documents), matcher.transform(documents))
    said = json.loads((tmp_path / "summary.json").read_bytes())["edits"]
    assert len(said) == 5
    assert all(one in messages and one in (tmp_path / "report.html").read_text("utf-8") for one in said)
    assert (edited.n_clusters_, list(edited.coarsen(1))) == (6, [0, 0, 0, -1, 0, 0, 0])
    assert {*edited.tree_["left"], *edited.tree_["right"]} - {*edited.tree_["node"]} == {0, 1, 2, 4, 5, 6}
    assert set(edited.compare()["cluster"]) == set(edited.overview().index) == {0, 1, 2, 4, 5, 6}
    assert edited.edit(merge=[(0, 5)]).n_clusters_ == 5


def test_confidence_sees_a_wrong_edit_and_its_undoing(matcher):
    swapped = matcher.edit(move={(0, "de"): 1, (1, "de"): 0})
    assert parts(swapped)["words"][0, "de"] == parts(matcher)["words"][1, "de"]
    assert parts(swapped)["confidence"][[(0, "de"), (1, "de")]].max() < 0.2
    assert parts(swapped).loc[2:].equals(parts(matcher).loc[2:])
    assert "German" in swapped.doubts()["doubt"][0]
    back = swapped.edit(move={(0, "de"): 1, (1, "de"): 0})
    np.testing.assert_allclose(back.clusters_["confidence"], matcher.clusters_["confidence"], atol=0.01)
    assert not parts(matcher.edit(unmatch=[(0, "de")]))[["matched", "confidence"]].loc[5].any(axis=None)


def test_an_unmatched_part_is_no_evidence_that_languages_differ(matcher):
    edited = matcher.edit(unmatch=[(0, "de")])
    assert parts(edited)["status"][5, "de"] == "doubtful"
    assert not differing(edited.compare()).any()


def test_a_name_goes_with_a_merge_and_not_with_a_move(matcher):
    named = matcher.edit(unmatch=[(0, "ja")], rename={5: "Strays", 2: "Two"})
    assert named.edit(move={(5, "ja"): 0}, merge=[(1, 2)]).summary_["names"] == {"1": "Two"}


def test_the_edited_result_is_not_overwritten(command, folder):
    for given in (folder, folder / "model.safetensors"):
        assert "would be overwritten" in command("edit", given, "-o", folder, "--rename", "0=a")[2]


def test_a_split_undoes_a_merge(matcher):
    again = matcher.edit(merge=[(0, 1)]).edit(split=[0])
    assert pd.crosstab(matcher.labels_, again.labels_).max(axis=1).sum() >= 295


def test_a_match_by_structure_loses_its_votes_when_it_is_changed():
    matcher = quick(corpus({"aa": [120, 60, 30], "bb": [120, 60, 30]}, shared=0), 3)
    swapped = matcher.edit(move={(0, "bb"): 2, (2, "bb"): 0})
    assert not swapped.model_.evidence.support[swapped.labels_[swapped.model_.evidence.sample] != 1].any()
    assert parts(swapped)["confidence"][[0, 2]].max() < parts(matcher)["confidence"][[0, 2]].min() / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--merge 3", "as in --merge 3,7"),
        ("--merge 1,1", "two clusters or more"),
        ("--split 9", "no cluster 9"),
        ("--move 0:sw=1", "no language 'sw'"),
        ("--move 0:de=0", "already there"),
        ("--move 0:de=1 --unmatch 0:de", "moved twice"),
        ("--rename 0=a --rename 0=b", "given twice"),
        ("--rename 0=", "is empty"),
    ],
)
def test_a_mistaken_edit_is_named_and_writes_nothing(command, folder, tmp_path, options, message):
    status, _, told = command("edit", folder, "-o", tmp_path / "new", *options.split())
    assert (status, message in told, (tmp_path / "new").exists()) == (2, True, False)


def test_a_model_alone_can_only_be_renamed(folder):
    alone = load(folder / "model.safetensors")
    assert alone.edit(rename={0: "First"}).overview()["name"][0] == "First"
    with pytest.raises(InputError, match="give the folder"):
        alone.edit(merge=[(0, 1)])


def test_a_folders_files_are_used_only_with_their_own_model(matcher, folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    matcher.edit(merge=[(0, 1)]).save(tmp_path / "model.safetensors")
    assert load(tmp_path).model_.evidence is None
    assert not any(load(tmp_path).model_.examples["excerpt"])
    (tmp_path / "excerpts.json").write_text("{")
    with pytest.raises(ModelError, match=r"excerpts\.json is damaged"):
        load(tmp_path)


def held(path):
    """All the text in a file."""
    if path.suffix != ".safetensors":
        return path.read_text("utf-8", "replace")
    saved = read_model(path)
    arrays = (array.tobytes().decode(errors="replace") for array in saved.arrays.values())
    return json.dumps(saved.details, ensure_ascii=False) + "".join(arrays)


def titles_in(path, sample):
    text = held(path)
    return sum(title in text for title in sample["title"] if len(re.findall(r"\w+", title)) > 2)


def test_only_a_folder_and_its_report_have_running_text(command, folder, model_file, sample, tmp_path):
    assert {name for name in RESULT if titles_in(folder / name, sample)} == {"excerpts.json", "report.html"}
    assert not titles_in(model_file, sample)
    for given in ([folder / "model.safetensors"], [folder, "--no-text"]):
        assert command("report", *given, "-o", tmp_path / "page.html")[0] == 0
        assert not titles_in(tmp_path / "page.html", sample)
    shutil.copytree(folder, tmp_path / "out")
    sample.to_csv(tmp_path / "sample.csv", index=False)
    assert command("match", tmp_path / "sample.csv", "-o", tmp_path / "out", "--no-text", "--sweeps", 2)[0] == 0
    assert not any(titles_in(tmp_path / "out" / name, sample) for name in RESULT)


@pytest.mark.parametrize("job", ["matching", "keywords"])
def test_an_earlier_model_keeps_its_text_until_it_is_saved_again(job, sample, tmp_path):
    (model := load(TESTS / job / "fixtures" / "version-1.safetensors")).save(tmp_path / "again.safetensors")
    for name, page in (("with", model.report()), ("without", model.without_text().report())):
        (tmp_path / name).write_text(page, "utf-8")
    assert titles_in(tmp_path / "with", sample)
    assert not titles_in(tmp_path / "without", sample) + titles_in(tmp_path / "again.safetensors", sample)


def test_the_reports_charts_are_saved_with_their_data(command, folder, matcher, tmp_path):
    assert command("report", folder, "-o", tmp_path / "page.html", "--charts", tmp_path)[0] == 0
    assert (tmp_path / "shares.pdf").read_bytes().startswith(b"%PDF")
    places = pd.read_csv(tmp_path / "map.svg.csv")
    distances = np.hypot(*(places[axis].to_numpy()[:, None] - places[axis].to_numpy() for axis in "xy"))
    nearest = (distances + 9 * np.eye(len(places))).argmin(1)
    assert np.mean(places["cluster"].to_numpy()[nearest] == places["cluster"]) > 0.95
