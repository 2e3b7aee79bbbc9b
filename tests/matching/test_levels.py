"""Nested levels, in the tables, the model and the report."""

import io

import numpy as np
import pandas as pd
import pytest

from crosstopic import load
from crosstopic.matching.evaluation import match_scores
from tests.planted import corpus, quick


@pytest.fixture(scope="module")
def table():
    """Three fields of three themes each."""
    table, rng = corpus({"aa": [40] * 9, "bb": [40] * 9}, length=16, shared=0.2), np.random.default_rng(0)
    fields = zip(table["language"], table["category"] // 3, strict=True)
    added = [
        [f"{name}{field}x{n}" for n in rng.integers(30, size=20)] + [f"f{field}x{rng.integers(20)}"]
        for name, field in fields
    ]
    return table.assign(text=table["text"] + [" " + " ".join(words) for words in added])


@pytest.fixture(scope="module", params=["gibbs", "variational"])
def folder(table, tmp_path_factory, request):
    quick(table, 3, method=request.param, n_sweeps=10).write(folder := tmp_path_factory.mktemp("levels"))
    return folder


def test_the_levels_are_the_planted_ones(table, folder):
    found = pd.read_csv(folder / "assignments.csv")
    assert list(found) == ["id", "language", "cluster", "probability", "cluster_2"]
    for column, truth in (("cluster", table["category"] // 3), ("cluster_2", table["category"])):
        assert match_scores(found[column].to_numpy(), truth, table["language"])["f"] > 0.95


def test_subclusters_are_numbered_from_0_and_name_their_parents(folder):
    found, clusters, finer = (
        pd.read_csv(folder / f"{name}.csv") for name in ("assignments", "clusters", "subclusters")
    )
    assert list(finer) == [*clusters, "level", "parent"]
    assert sorted(set(finer["cluster"])) == list(range(9))
    parts = found.groupby(["cluster_2", "language", "cluster"]).size().reset_index()
    assert parts.to_numpy().tolist() == finer[["cluster", "language", "parent", "documents"]].to_numpy().tolist()


def test_new_documents_get_every_level_and_the_report_shows_them(table, folder, command, tmp_path):
    pd.concat([table, pd.DataFrame([{"id": "empty", "language": "aa", "text": ""}])]).to_csv(tmp_path / "new.csv")
    assigned = pd.read_csv(io.StringIO(command("assign", folder, tmp_path / "new.csv")[1]))
    matcher = load(folder)
    assert (assigned["cluster_2"][:-1] == matcher.assignments_["cluster_2"]).mean() > 0.97
    assert assigned.iloc[-1, 2:].isna().all()
    mixture = matcher.model_.mixture  # a finer cluster is within the given one, however far away that is
    finer = mixture.finer(mixture.levels[1].centroids, np.zeros(9, int))[0]
    assert set(mixture.levels[1].parents[finer]) == {0}
    assert matcher.report().count('<details class="level">') == 9


@pytest.mark.slow
def test_documents_between_clusters_move_and_their_probabilities_are_shares_of_the_draws():
    """Each document has a second text added, which is mostly of another category."""
    table = corpus({"aa": [60] * 3, "bb": [60] * 3}, length=8, shared=0.2)
    table["text"] += " " + table.groupby("language")["text"].shift(fill_value="")
    matcher = quick(table, 3, method="gibbs", n_sweeps=20, save_draws=True)
    draws, placed = matcher.to_arviz().posterior["cluster"].to_numpy(), matcher.labels_ >= 0
    shares = (draws == matcher.labels_).mean((0, 1))[placed]
    np.testing.assert_allclose(shares, matcher.assignments_["probability"][placed], atol=1e-5)
    assert shares.min() < 0.8
    assert matcher.summary_["diagnostics"]["moved_in_a_sweep"] > 0.02
    assert 0.3 < matcher.summary_["diagnostics"]["acceptance"]["documents"] < 1


def test_edits_keep_the_levels_nested_and_a_split_follows_the_finer_clusters(table, folder):
    matcher = load(folder)
    edited = matcher.edit(move={(0, "aa"): 1}, split=[2])
    found, before = edited.assignments_, matcher.assignments_
    assert sorted(set(found["cluster_2"])) == list(range(12))  # the moved part's three themes are new
    assert found["cluster_2"][before["cluster"] > 0].equals(before["cluster_2"][before["cluster"] > 0])
    parts = found.groupby(["cluster_2", "language", "cluster"]).size().reset_index().to_numpy().tolist()
    assert parts == edited.subclusters_[["cluster", "language", "parent", "documents"]].to_numpy().tolist()
    (assigned,) = edited.assign(table)
    assert (assigned["cluster"] == found["cluster"]).mean() > 0.97
    parents = edited.subclusters_.groupby("cluster")["parent"].first()
    assert list(assigned["cluster_2"].map(parents)) == list(assigned["cluster"])
    assert edited.compare(level=2)["documents"].sum() == len(table)
