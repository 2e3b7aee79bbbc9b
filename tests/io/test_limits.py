"""Past a limit, the command refuses with one message, in a process that has little memory and little time."""

import gzip
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from crosstopic import InputError, KeywordRecommender, limits
from crosstopic.io.files import File
from crosstopic.io.formats import read_table
from crosstopic.io.headers import Required

MEMORY, SECONDS = 2 << 30, 60
CAPPED = f"""
import resource
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY}, {MEMORY}))
resource.setrlimit(resource.RLIMIT_CPU, ({SECONDS}, {SECONDS}))
import crosstopic.__main__
"""


def languages(path):
    rows = range(200_000)
    pd.DataFrame({"text": "some words", "keywords": "a", "language": [f"row{n}" for n in rows]}).to_csv(path)


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b"text,keywords\n") + gzip.compress(b"words,a\n" * (1 << 22)) * 200)


def workbook_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=4) as archive,
        archive.open("xl/a", "w") as part,
    ):
        part.writelines([bytes(1 << 20)] * 300)


def parquet_bomb(path):
    table = pd.DataFrame({"text": ["a" * (1 << 20)] * 300})
    table.to_parquet(path, compression="zstd", use_dictionary=False, row_group_size=10)


def repeated_cell(path):
    texts = pd.Categorical.from_codes([0] * 10_000, ["a" * (1 << 20)])
    pq.write_table(pa.table({"text": texts}), path, store_schema=False)


def long_cell(path):
    path.write_text('{"text": "' + "a" * (limits.LONGEST_DOCUMENT + 1) + '"}')


def sparse_file(path, size):
    with path.open("wb") as file:
        file.truncate(size + 1)


def long_document(path):
    path.mkdir()
    sparse_file(path / "a.txt", limits.LONGEST_DOCUMENT)


@pytest.mark.parametrize(
    ("command", "name", "make", "message"),
    [
        ("match", "a.csv", languages, "languages to more than 200"),
        ("train", "a.csv", languages, "languages to more than 200"),
        ("train", "a.csv.gz", gzip_bomb, "unpacks to over"),
        ("match", "a.xlsx", workbook_bomb, "unpacks to over"),
        ("match", "a.parquet", parquet_bomb, "unpacks to over"),
        ("train", "a.parquet", repeated_cell, "unpacks to over"),
        ("match", "a.jsonl", long_cell, "row 1: `text` has over 50,000,000 characters"),
        ("match", "en", long_document, "a.txt has over 50,000,000 bytes"),
        ("train", "a.json", lambda path: sparse_file(path, limits.LARGEST_FILE), "save it as CSV, JSON Lines"),
    ],
)
@pytest.mark.slow
def test_too_much_is_refused_under_a_cap(command, name, make, message, tmp_path):
    make(tmp_path / name)
    arguments = [sys.executable, "-c", CAPPED, command, name, "-o", "out"]
    ran = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert (ran.returncode, ran.stderr.count("Error:")) == (2, 1), ran.stderr
    assert message in ran.stderr
    assert not (tmp_path / "out").exists()


def test_too_many_keywords(monkeypatch):
    monkeypatch.setattr(limits, "MOST_KEYWORDS", 2)
    with pytest.raises(InputError, match="The vocabulary has more than 2 keywords"):
        KeywordRecommender(vocabulary=dict.fromkeys("abc", "label")).fit(["one", "two"], [["a"], ["b"]])
    with pytest.raises(InputError, match="The input has more than 2 keywords"):
        KeywordRecommender().fit(["one", "two"], [["a"], ["b", "c"]])


def test_a_stray_cell_in_a_sheets_far_corner_costs_nothing(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["id", "text"])
    book.active.append([7.0, "words"])
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    assert read_table(File.of(tmp_path / "a.xlsx"), Required([["text"]])).to_numpy().tolist() == [["7", "words"]]
