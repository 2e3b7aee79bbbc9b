"""MARC, OAI-PMH, BibTeX and RIS coming in, and MARC and Annif's forms going out."""

import io
import json
from pathlib import Path

import pandas as pd
import pytest
from pymarc import MARCReader, Record, parse_xml_to_array

from crosstopic import InputError, load
from crosstopic.io.sources import Reader
from crosstopic.io.vocabulary import Vocabulary
from crosstopic.keywords.preparing import select
from crosstopic.keywords.reading import as_records, record_columns
from crosstopic.keywords.spellings import resolved
from crosstopic.keywords.spooled import SpooledRecords
from tests.io.catalogues import exports, field, marc_record

MODEL = Path(__file__).parents[1] / "keywords" / "fixtures" / "version-3.safetensors"
NAMES = ["records.mrc", "marc.xml", "oai-marc.xml", "oai-dc.xml", "records.bib", "records.ris"]


@pytest.fixture(scope="module")
def table(sample):
    return sample[150::25].drop(columns="category")


@pytest.fixture(scope="module")
def model():
    return load(MODEL)


def read(path, content=None, encoding=None):
    if content:
        path.write_bytes(content)
    return as_records(path, Reader(record_columns({}, {}, labelled=True), encoding))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("suffix", ["", ".txt"])
def test_each_format_gives_the_tables_records_whatever_it_is_called(name, suffix, table, tmp_path):
    found = read(tmp_path / (name + suffix), exports(table)[name])
    expected = read(table.assign(authors="Müller, Anna"))
    assert (found.ids, resolved(found.keywords, Vocabulary())) == (expected.ids, expected.keywords)
    assert found.spelled(()).parts.equals(expected.parts)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("records.mrc", lambda data, at: data[: at + 30] + data[data.index(b"\x1d", at) + 1 :]),
        ("records.mrc", lambda data, at: data[: at + 60] + b"\xff" + data[at + 61 :]),
        ("marc.xml", lambda data, at: data[: at + 4] + b"& \x0b" + data[at + 4 :]),
        ("oai-dc.xml", lambda data, at: data[: at + 40] + data[data.index(b"</record>", at) + 9 :]),
        ("records.bib", lambda data, at: data[: at + 20] + b"{{\n" + data[data.index(b"@book", at) :]),
        ("records.ris", lambda data, at: data[: at + 16] + b"\xff" + data[at + 16 :]),
        ("records.ris", lambda data, at: data[: at + 6] + data[data.index(b"TY  -", at) :]),
    ],
)
def test_a_damaged_record_is_named_and_counted_and_the_rest_go_on(name, damage, table, tmp_path, messages):
    data, ids = exports(table)[name], list(table["id"])
    assert read(tmp_path / name, damage(data, data.index(ids[1].encode()))).ids == [ids[0], *ids[2:]]
    assert f"record 2 ({ids[1]}" in messages[0]
    assert "left out 1 damaged record of 6" in messages[-1]


@pytest.mark.parametrize("name", ["a.mrc", "a.xml", "a.bib", "a.ris"])
def test_a_file_with_no_record_is_refused(name, tmp_path):
    with pytest.raises(InputError, match=r"has no (whole )?record"):
        read(tmp_path / name, b"<html>Not found</html>")


def test_marc_in_marc_8_in_latin_1_and_with_a_wrong_leader(tmp_path):
    record = Record(leader="00000nam  2200000   4500")
    record.add_field(field("245", "aK..se :", "bein Buch."))
    raw = (raw := record.as_marc())[:9] + b" " + raw[10:]
    for letter, encoding in ((b"\xe8a", None), ("ä".encode(), None), (b"\xe4\x98", "latin-1")):
        found = read(tmp_path / "a.mrc", raw.replace(b"..", letter) + b"\r\n", encoding)
        assert list(found.parts["text"]) == ["Käse : ein Buch"]
    with pytest.raises(InputError, match="--encoding"):
        read(tmp_path / "a.mrc", raw.replace(b"..", "üs".encode("latin-1")))


def test_a_subject_goes_by_whichever_of_its_names_the_vocabulary_has(table, tmp_path):
    record = marc_record(next(table.assign(keywords="").itertuples()))
    record.add_field(field("650", "aJazz", "0(DE-588)1", "0(uri) http://x.org/1"), field("650", "aArt, Modern."))
    record.add_field(field("651", "aU.S.", "0(other)9"), field("655", "0http://x.org/4"), field("653", "aone", "atwo"))
    records = read(tmp_path / "a.mrc", record.as_marc() + record.as_marc().replace(b"r151", b"r152"))
    names = ["Art, Modern", "(other)9", "http://x.org/4", "one", "two"]
    vocabulary = select(SpooledRecords([lambda: records], Vocabulary(), "en").outline, Vocabulary(), 0).vocabulary
    assert resolved(records.keywords, Vocabulary())[0] == ["http://x.org/1", *names]
    assert vocabulary.label(vocabulary.numbers["http://x.org/1"], "en") == "Jazz"
    known = Vocabulary(["(DE-588)1", "usa"], [[], [("en", "U.S.")]], ["", ""])
    assert resolved(records.keywords, known)[0][:3] == ["(DE-588)1", "Art, Modern", "usa"]


def exported(model, records, kind, **options):
    model.export(records, out := io.BytesIO(), kind, **options)
    out.seek(0)
    return {"marc": lambda: list(MARCReader(out)), "marcxml": lambda: parse_xml_to_array(out, strict=True)}.get(
        kind, out.read
    )()


@pytest.mark.parametrize(
    ("name", "kind"), [("records.mrc", "marc"), ("records.mrc", "marcxml"), ("oai-marc.xml", "marc")]
)
def test_marc_comes_back_with_new_subjects_and_all_else_as_it_was(name, kind, model, table, tmp_path):
    table = table.assign(keywords=table["keywords"].str.split(";").str[0])
    (tmp_path / name).write_bytes(exports(table)[name])
    records = exported(model, tmp_path / name, kind, limit=2, source_code="gnd")
    expected = model.suggest(table.rename(columns={"keywords": "given"}).assign(authors="Müller, Anna"), 2)
    for record, row in zip(records, table.itertuples(), strict=True):
        own, (_, *subjects), notes = (
            expected[expected["id"] == row.id],
            record.get_fields("650"),
            record.get_fields("883"),
        )
        assert [(one["0"], one["a"], one["2"], one.indicator2) for one in subjects] == [
            (one.keyword, one.label, "gnd", "7") for one in own.itertuples()
        ]
        assert [float(one["c"]) for one in notes] == pytest.approx(list(own["score"]), abs=1e-4)
        assert [one["8"] for one in notes] == [one["8"] for one in subjects] == ["1\\p", "2\\p"]
        assert [one.tag for one in record.fields] == sorted(one.tag for one in record.fields)
        record.remove_field(*subjects, *notes)
        assert record.as_marc() == marc_record(row).as_marc()


def test_a_second_run_adds_nothing_twice(model, table, tmp_path):
    model.export(table, tmp_path / "first.xml", limit=2)
    for record in exported(model, tmp_path / "first.xml", "marc", limit=2):
        assert len({one["0"] for one in record.get_fields("650")}) == len(record.get_fields("650")) == 4
        assert len({one["8"] for one in record.get_fields("883")}) == 4
    assert record["245"]["a"] == table["title"].iloc[-1]


def test_a_record_that_binary_marc_cannot_hold_is_named(model, table, tmp_path, messages):
    (tmp_path / "a.xml").write_bytes(exports(table.assign(abstract=["jazz " * 3000, *"abcde"]))["marc.xml"])
    assert len(exported(model, tmp_path / "a.xml", "marc")) == 5
    assert messages[-1].startswith("Record 1 is too long")


def test_a_systems_own_fields_and_repeated_ids_come_back(model, tmp_path):
    record = """<record><leader>nam a22</leader><controlfield tag="SYS">000123</controlfield>
        <controlfield tag="001">1</controlfield><datafield tag="009"><subfield code="a">x</subfield></datafield>
        <datafield tag="245" ind1="" ind2="4"><subfield code="a">The jazz</subfield></datafield></record>"""
    (tmp_path / "a.xml").write_text(f"<bibs>{record}{record}</bibs>")
    model.export(tmp_path / "a.xml", tmp_path / "b.mrc", "marc", threshold=1)
    model.export(tmp_path / "b.mrc", tmp_path / "c.mrc", "marc", threshold=1)
    assert (tmp_path / "b.mrc").read_bytes() == (raw := (tmp_path / "c.mrc").read_bytes())
    assert raw.count(b"\x1e000123\x1e1\x1e  \x1fax\x1e 4\x1faThe jazz\x1e\x1d") == 2


def test_latex_becomes_its_text(tmp_path):
    title = r"\href{http://x}{A} \texttt{b} \LaTeX{} {\textless}c 5% $5 and $6 {\'e}"
    found = read(tmp_path / "a.bib", f"Scopus\n@book{{a, title={{{title}}}, abstract={{x \\frac}}}}".encode())
    assert (found.parts["text"][0], found.parts["text"][1][:2]) == ("A b LaTeX <c 5% $5 and $6 é", "x ")


def test_annifs_forms(command, model, table, tmp_path):
    best = model.suggest("Jazz music", 1).iloc[0]
    line = f"<{best.keyword}>\t{best.label}\t{best.notation}\t{best.score:.4f}\n"
    (tmp_path / "a.txt").write_text("Jazz music")
    table.to_csv(tmp_path / "a.csv", index=False)
    suggest = "suggest", MODEL, "--format", "annif", "--limit", 1
    assert command(*suggest, "--text", "Jazz music")[1] == line
    assert command(*suggest, tmp_path / "a.txt")[1] == f"Suggestions for {tmp_path / 'a.txt'}\n{line}"
    rows = list(map(json.loads, command(*suggest, tmp_path / "a.csv")[1].splitlines()))
    assert [row["document_id"] for row in rows] == list(table["id"])
    assert list(rows[0]["results"][0]) == ["uri", "label", "notation", "score"]


def test_learning_and_evaluating_take_marc(model, table, tmp_path):
    (tmp_path / "a.mrc").write_bytes(exports(table)["records.mrc"])
    assert model.score(tmp_path / "a.mrc") == model.score(table.assign(authors="Müller, Anna"))
    (tmp_path / "b.mrc").write_bytes(exports(table[:1].assign(keywords="urn:zither"))["records.mrc"])
    found = load(MODEL).learn(tmp_path / "b.mrc").suggest(table[:1].assign(authors="Müller, Anna"), 1)
    pd.testing.assert_series_equal(
        found.iloc[0, 2:4],
        pd.Series({"keyword": "urn:zither", "label": "Urn:Zither"}),
        check_names=False,
        check_dtype=False,
    )
