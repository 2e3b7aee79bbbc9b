"""Clusters' shares of languages, columns and periods."""

import io

import numpy as np
import pandas as pd
import pytest

from crosstopic import InputError
from crosstopic.inference.matching.shares import intervals, match_spread
from crosstopic.io.dates import periods
from crosstopic.matching.comparing import differing
from experiments.matching.intervals import coverage
from tests.planted import corpus, quick


@pytest.fixture(scope="module")
def export(documents):
    days = pd.date_range("2024-01-01", periods=len(documents)).strftime("%d/%m/%Y")
    return documents.assign(Outlet=np.where(documents["category"] == "cooking", "=food", "news"), date=days)


def test_shares_are_those_of_the_assignments(command, matcher, export, tmp_path):
    matcher.save(tmp_path / "model")
    export.sample(frac=1, random_state=0).to_csv(tmp_path / "export.csv", index=False)
    status, output, _ = command("compare", tmp_path / "model", tmp_path / "export.csv", "--by", "outlet")
    found, counts = pd.read_csv(io.StringIO(output)), pd.crosstab(matcher.labels_, export["Outlet"])
    assert (status, list(found)) == (0, ["cluster", "group", "documents", "share", "low", "high"])
    assert list(found["group"][:2]) == ["'=food", "news"]
    assert list(found["documents"]) == list(counts.to_numpy().ravel())
    np.testing.assert_allclose(found["share"], (counts / counts.sum()).to_numpy().ravel(), atol=1e-6)
    assert (found["share"].between(found["low"], found["high"]) & (found["low"] < found["high"])).all()
    assert differing(found).all()
    assert not differing(matcher.compare()).any()


def test_a_chart_is_saved_with_its_data(command, matcher, export, tmp_path):
    matcher.save(tmp_path / "model")
    export.to_csv(tmp_path / "export.csv", index=False)
    for name, start in (("months.svg", b"<svg"), ("months.pdf", b"%PDF")):
        options = "--by", "date", "--every", "month", "--chart", tmp_path / name
        assert command("compare", tmp_path / "model", tmp_path / "export.csv", *options)[0] == 0
        assert (tmp_path / name).read_bytes().startswith(start)
    data = pd.read_csv(tmp_path / "months.svg.csv")
    assert data.groupby("group")["documents"].sum()[:2].to_dict() == {"2024-01": 31, "2024-02": 29}
    assert data["name"][0] in (tmp_path / "months.svg").read_text("utf-8")
    assert command("compare", tmp_path / "model", "--chart", tmp_path / "a.jpg")[0] == 2


@pytest.mark.parametrize("by", ["id", "Outlet"])
def test_a_chart_takes_any_text_and_any_number_of_groups(matcher, export, by):
    table = matcher.compare(export.assign(Outlet="<b>\x01" + export["Outlet"]), by)
    drawn = matcher.comparison_chart(table)._repr_svg_()
    assert ("The 30 largest of 300 groups" if by == "id" else "&lt;b&gt; news") in drawn


@pytest.mark.parametrize("columns", [["id", "language", "Outlet"], ["id", "Outlet"], ["id", "text", "Outlet"]])
def test_any_table_with_the_ids_will_do(matcher, export, columns):
    assert matcher.compare(export[columns][::-1], "outlet").equals(matcher.compare(export, "outlet"))


def test_ids_that_languages_share_are_joined_by_language():
    table = corpus({"aa": [30, 30], "bb": [30, 30]})
    matcher = quick(table := table.assign(id=table.groupby("language").cumcount()))
    assert sorted(matcher.compare(table[::-1], "category")["documents"]) == [0, 0, 60, 60]
    with pytest.raises(InputError, match="its id is in several languages"):
        matcher.compare(table[["id", "category"]], "category")


def test_rows_without_ids_are_joined_by_their_places_or_refused(export):
    table = export.drop(columns="id").rename(columns={"Outlet": "description"})
    matcher = quick(table)
    expected = matcher.compare(table, "description")
    assert matcher.compare(table.sort_values("category"), "description").equals(expected)
    with pytest.raises(InputError, match="other texts in those rows"):
        matcher.compare(table.sort_values(["language", "text"], ignore_index=True), "description")


def test_many_groups_do_not_differ_by_chance(matcher, documents):
    groups = np.random.default_rng(0).integers(30, size=len(documents))
    assert not differing(matcher.compare(documents.assign(group=groups), "group")).any()


def test_what_the_input_lacks_is_said(matcher, export, messages):
    found = matcher.compare(pd.concat([export[10:], export[:3].assign(id=list("xyz"))]), "outlet")
    assert found["documents"].sum() == 290
    assert "lacks 10 documents" in messages[0]
    assert "Passed over 3 rows" in messages[1]
    for table, by, message in [
        (None, "outlet", "Give the documents"),
        (export, "paper", "no column `paper`.*outlet"),
        (export.assign(id="x" + export["id"]), "outlet", "No row of the input"),
        (pd.concat([export, export[:1].assign(Outlet="other")]), "outlet", "an earlier row has its language and id"),
    ]:
        with pytest.raises(InputError, match=message):
            matcher.compare(table, by)


@pytest.mark.parametrize(
    ("cells", "every", "expected"),
    [
        (["2024-02-01T00:30:00+01:00", "2024-12-30"], "week", ["2024-W05", "2025-W01"]),
        (["2024-02-01T00:30:00+01:00", "2024-03"], "month", ["2024-02", "2024-03"]),
        (["01.02.2024", "13.02.2024"], "day", ["2024-02-01", "2024-02-13"]),
        (["2/1/2024", "2/13/2024"], "day", ["2024-02-01", "2024-02-13"]),
        (["2024/02/01", "2024/03/02"], "month", ["2024-02", "2024-03"]),
        (["Wed Oct 10 20:19:24 +0000 2018"], "day", ["2018-10-10"]),
        (["Thu, 01 Feb 2024 00:30:00 +0100"], "day", ["2024-02-01"]),
        (["1706745600", "1709251200000"], "month", ["2024-02", "2024-03"]),
        (["1889"] * 100 + ["n.d."], "year", ["1889"] * 100 + [""]),
        (["01/02/2024", "03/04/2024"], "month", "read as two dates"),
        (["2024010123", "2024010223"], "month", "read as two dates"),
        (["202401312330"], "day", ["2024-01-31"]),
        (["01/02/24 11:30 PM", "01/13/24 1:00 AM"], "day", ["2024-01-02", "2024-01-13"]),
        (["01-Feb-24"], "day", ["2024-02-01"]),
        (["2024年2月1日", "2024/03", "April 2024"], "month", ["2024-02", "2024-03", "2024-04"]),
        (["2021.0"], "year", ["2021"]),
        (["2024", "2023"], "month", "names no month"),
        (["2024-01-01", "soon"], "year", "'soon', which is no date"),
    ],
)
def test_dates_as_exports_write_them(cells, every, expected):
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            periods(pd.Series(cells), every, "date")
    else:
        assert list(periods(pd.Series(cells), every, "date")) == expected


def test_intervals_cover_known_shares_where_those_of_sampling_alone_do_not():
    found = coverage(0, length=7, size=600)
    assert 0.85 <= found["covered"] <= 0.99
    assert found["covered_by_sampling_alone"] < 0.85


def test_doubt_about_a_match_widens_intervals_only_between_languages():
    counts, exact = np.array([[3000.0, 7000], [2500, 7500]]), np.diag([5500.0, 14500])

    def apart(languages, confidence):
        low, high = intervals(counts, exact, languages, match_spread(counts, np.full((2, 2), confidence), counts < 0))
        return low[0, 0] > high[1, 0]

    assert apart(10_000 * np.eye(2), 0.99)
    assert not apart(10_000 * np.eye(2), 0.5)
    assert apart(np.full((2, 2), 5000), 0.5)
