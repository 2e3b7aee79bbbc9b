"""Folders, zip files, documents, workbooks and encodings: each is read, or what is not read is named."""

import bz2
import csv
import gzip
import io
import json
import lzma
import shutil
import sys
from pathlib import Path

import docx
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crosstopic import InputError
from crosstopic.io.output import write_csv
from crosstopic.io.sources import Reader
from crosstopic.keywords.reading import as_records, record_columns
from tests.io import made

A, B = "http://example.org/a", "http://example.org/b"
TABLE = "id,text\n7,Größere Bären\n"


def rows(data, encoding=None, labelled=False):
    """Each record's id, its text, and its keywords if `labelled`."""
    records = as_records(data, Reader(record_columns({}, {}, labelled=labelled), encoding))
    texts = records.parts.groupby("record")["text"].agg(" ".join).map(lambda text: " ".join(text.split()))
    found = [(name, texts.get(number, "")) for number, name in enumerate(records.ids)]
    return [(*row, keywords) for row, keywords in zip(found, records.keywords, strict=True)] if labelled else found


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "papers").mkdir()
    (folder / "a.txt").write_text("Plain stars")
    (folder / "a.tsv").write_text(f"<{A}>\tstars")
    (folder / "b.md").write_text("# Marked\n\n[stars](http://example.org) and *moons*")
    (folder / "c.html").write_text("<title>Page</title><nav>Home</nav><p><b>S</b>tars</p><p>moons<script>x()</script>")
    (folder / "d.pdf").write_bytes(made.pdf("Größere astro-", "nomers"))
    (folder / "d.key").write_text("moons")
    (document := docx.Document()).add_paragraph("Typed")
    document.add_table(1, 1).cell(0, 0).text = "stars"
    document.save(folder / "e.docx")
    (folder / "f.json").write_text(json.dumps({"metadata": {"title": "Saved"}, "subjects": [{"uri": B}]}))
    (folder / "g.csv").write_text("id,abstract,keywords\ng1,Tabled,suns\n")
    for name in ("photo.jpg", ".DS_Store", "sizes.csv"):
        (folder / name).write_text("x,y\n1,2\n")
    return folder


@pytest.mark.parametrize("zipped", [False, True])
def test_a_folder_of_every_kind(folder, zipped, messages):
    path = Path(shutil.make_archive(folder, "zip", folder.parent, folder.name)) if zipped else folder
    assert rows(path, labelled=True) == [
        ("a", "Plain stars", [A]),
        ("b", "Marked stars and moons", []),
        ("c", "Page Stars moons", []),
        ("d", "Größere astronomers", ["moons"]),
        ("e", "Typed stars", []),
        ("f", "Saved", [B]),
        ("g1", "Tabled", ["suns"]),
    ]
    assert messages == [f"{path}: skipped 2 files with no texts that can be read: photo.jpg, sizes.csv."]


def test_single_documents_and_two_files_of_one_name(folder):
    (folder / "a.pdf").write_bytes(made.pdf("Printed"))
    (folder / "paper.txt").write_text("Stars, moons\n\nAbstract\n\n\tWe look up.")
    assert rows([folder / "a.pdf", folder / "a.txt"]) == [("a.pdf", "Printed"), ("a", "Plain stars")]
    assert rows(folder / "paper.txt") == [("paper", "Stars, moons Abstract We look up.")]


def test_a_scan_and_a_damaged_file_are_named_and_keep_their_rows(tmp_path, messages):
    (tmp_path / "scan.pdf").write_bytes(made.pdf())
    (tmp_path / "torn.pdf").write_bytes(b"%PDF-1.4 and no more")
    assert rows(tmp_path) == [("scan", ""), ("torn", "")]
    assert "torn.pdf is not a PDF" in messages[0]
    assert "no text in 1 file" in messages[1]
    with pytest.raises(InputError, match=r"torn\.pdf is not a PDF"):
        rows(tmp_path / "torn.pdf")


@pytest.mark.parametrize(("name", "pack"), [("a.csv.bz2", bz2.compress), ("a.csv.XZ", lzma.compress)])
def test_packed_tables(name, pack, tmp_path):
    (tmp_path / name).write_bytes(pack(TABLE.encode()))
    assert rows(tmp_path / name) == [("7", "Größere Bären")]


@pytest.mark.parametrize(
    ("piped", "name"),
    [
        (TABLE.encode(), "7"),
        ('{"id": 7, "text": "Größere Bären"}\n'.encode(), "7"),
        (pd.read_csv(io.StringIO(TABLE)).to_parquet(), "7"),
        ("Größere Bären".encode(), "-"),
        (made.pdf("Größere Bären"), "-"),
        (gzip.compress(TABLE.encode()), "7"),
    ],
    ids=["csv", "jsonl", "parquet", "text", "pdf", "gzip"],
)
def test_standard_input(piped, name, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(piped)))
    assert rows(Path("-")) == [(name, "Größere Bären")]


def test_ods_and_xls(tmp_path):
    made.ods(tmp_path / "a.ods", csv.reader(io.StringIO(TABLE)))
    assert rows(tmp_path / "a.ods") == [("7", "Größere Bären")]
    assert rows(Path(__file__).with_name("merged.xls"), labelled=True) == [("7", "Bären", ["a"]), ("8", "Käfer", ["a"])]


def test_an_ods_that_repeats_its_rows_without_end_is_refused(tmp_path):
    made.ods(tmp_path / "a.ods", [["text" * 100] * 90], repeated=10**6)
    with pytest.raises(InputError, match="unpacks to over"):
        rows(tmp_path / "a.ods")


def test_a_workbook_loses_nothing_in_silence(tmp_path, messages):
    book = openpyxl.Workbook()
    for row in (["id", "text", "keywords"], [1, "one_x000D_two", "a"], [2, "three"], [3, '=B2&"x"', "b"]):
        book.active.append(row)
    book.active.merge_cells("C2:C3")
    (more := book.create_sheet("More")).append(["Document ID", "Text", "Keywords"])
    more.append([4, "four", "c"])
    book.create_sheet("Legend").append(["Field", "Description"])
    book.save(tmp_path / "a.xlsx")
    expected = [("1", "one two", ["a"]), ("2", "three", ["a"]), ("3", "", ["b"]), ("4", "four", ["c"])]
    assert rows(tmp_path / "a.xlsx", labelled=True) == expected
    assert "1 formula with no stored value, read as empty: B4" in messages[0]
    assert "Legend" in messages[1]


def test_parquets_ids_and_bytes(tmp_path):
    pd.DataFrame({"text": ["a", "b"]}, pd.RangeIndex(5, 7, name="id")).to_parquet(tmp_path / "a.parquet")
    assert rows(tmp_path / "a.parquet") == [("5", "a"), ("6", "b")]
    table = pa.table({"id": [2**60 + 1, None], "text": ["Müller".encode(), b"b"], "image": [b"\xff\xd8", None]})
    pq.write_table(table, tmp_path / "b.parquet")
    assert rows(tmp_path / "b.parquet") == rows(table) == [(str(2**60 + 1), "Müller"), ("2", "b")]


def test_annifs_tsv_with_a_title_and_tabs_between_uris(tmp_path, messages):
    (tmp_path / "a.tsv").write_text(f"Training set\t\t\nStars\t<{A}>\t<{B}>\nMoon\t<{B}>\t\n")
    assert rows(tmp_path / "a.tsv", labelled=True) == [("1", "Stars", [A, B]), ("2", "Moon", [B])]
    assert "taken for a title" in messages[0]


def test_a_stray_byte_is_named_and_the_option_settles_it(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("Größere Bären für".encode() + b"\x92 Kinder")
    with pytest.raises(InputError, match=r"seems to be utf-8, but the byte after 'Größere Bären für'.*--encoding"):
        rows(path)
    assert rows(path, "utf-8") == [("a", "Größere Bären für\ufffd Kinder")]


def test_a_doubtful_encoding_is_right_or_named(tmp_path):
    (path := tmp_path / "a.txt").write_bytes("Åland".encode("cp1252"))
    assert rows(path) == [("a", "Åland")]
    path.write_bytes("Zażółć gęślą jaźń".encode("cp1250"))
    with pytest.raises(InputError, match=r"is not UTF-8.*--encoding"):
        rows(path)
    (tmp_path / "b.txt").write_text("Łódź", "utf-8")
    assert rows(tmp_path, "cp1250") == [("a", "Zażółć gęślą jaźń"), ("b", "Łódź")]
    with pytest.raises(InputError, match="no encoding 'latin-99'"):
        rows(path, "latin-99")


def test_our_own_csv_is_safe_and_is_read_back_as_it_was(tmp_path):
    ids = ["-aB3x", "@user", "=1+1", "'=quoted", "'tis", "-5"]
    write_csv(pd.DataFrame({"id": ids, "text": "a"}), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv")["id"].tolist() == ["'-aB3x", "'@user", "'=1+1", "''=quoted", "'tis", "-5"]
    assert [name for name, _ in rows(tmp_path / "a.csv")] == ids


def test_a_long_cell_is_read_without_raising_the_processs_own_limit(tmp_path):
    (tmp_path / "a.csv").write_text("id,title\n1," + "a" * 200_000)
    assert len(rows(tmp_path / "a.csv")[0][1]) == 200_000 > csv.field_size_limit()


def test_exports_in_a_folder_are_tables_whatever_is_beside_them(tmp_path):
    (tmp_path / "savedrecs.txt").write_text("PT\tTI\tUT\nJ\tStars\tw1\nJ\tMoons\tw2\n", "utf-16")
    (tmp_path / "corpus.md").write_text("About")
    (tmp_path / "corpus.tsv").write_text("id\ttext\nc1\tSuns\n")
    (tmp_path / "sizes.json").write_text("[1, 2]")
    assert rows(tmp_path) == [("corpus", "About"), ("c1", "Suns"), ("w1", "Stars"), ("w2", "Moons")]


def test_numbered_paragraphs_are_a_document_and_a_table_of_unknown_columns_is_not(tmp_path):
    (path := tmp_path / "a.txt").write_text("1.\tWe look up.\n2.\tWe see stars.\n")
    assert rows(path) == [("a", "1. We look up. 2. We see stars.")]
    path.write_text("nr,story\n1,bread\n")
    with pytest.raises(InputError, match="starts with: nr, story"):
        rows(path)


@pytest.mark.parametrize("value", [{"data": [ROW := {"id": "7", "text": "Stars"}], "meta": {}}, [{"tweet": ROW}]])
def test_rows_that_an_api_has_wrapped(value, tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(value))
    assert rows(tmp_path / "a.json") == [("7", "Stars")]
