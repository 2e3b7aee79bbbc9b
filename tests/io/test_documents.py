"""Every form of input gives the clean table's documents, or a message that names the cause."""

import gzip
from itertools import pairwise

import pandas as pd
import pytest

from crosstopic import InputError
from crosstopic.io import tables
from crosstopic.io.documents import document_columns
from crosstopic.io.sources import Reader
from crosstopic.matching.documents import document_batches, gather

CLEAN = pd.DataFrame(
    {
        "id": ["007", "1e5", "NA"],
        "language": ["de", "de", "no"],
        "text": ["Größere Bären, „süße“ Äpfel; schöne Grüße", 'Zwei\nZeilen mit "Zitat" für Käufer', "null"],
    }
)


def reader(encoding=None, **given):
    return Reader(document_columns(given, {}), encoding)


def read(data, **columns):
    """Each document as (id, language, words)."""
    found = gather(document_batches(data, reader(**columns)))
    tokens, starts, words = found.content
    bags = [[words[token] for token in tokens[a:b]] for a, b in pairwise(starts)]
    return list(zip(found.table["id"], found.languages, bags, strict=True))


def csv(**options):
    return CLEAN.to_csv(**{"index": False, **options})


SAVED = {
    "plain.csv": csv().encode(),
    "semicolons.csv": csv(sep=";").encode(),
    "tabs.tsv": csv(sep="\t").encode(),
    "bom.csv": csv().encode("utf-8-sig"),
    "unicode text.txt": csv(sep="\t", lineterminator="\r\n").encode("utf-16"),
    "windows.csv": csv(lineterminator="\r\n").encode("cp1252"),
    "blank rows.csv": ("\n" + csv() + ",,\n\n").encode(),
    "title.csv": ("My documents,,\n,,\n" + csv()).encode(),
    "side note.csv": CLEAN.assign(note=["", "a note", ""]).to_csv(index=False, header=[*CLEAN, ""]).encode(),
    "labelled title.csv": ("Text,Spring catalogue\n" + csv()).encode(),
    "pasted.csv": f"```csv\n{csv()}```\n".encode(),
    "legend.tsv": ("Fields: id, text, language\n" + csv(sep="\t")).encode(),
    "commas in a name.csv": CLEAN.assign(**{"Place (city, region, country, other)": ""}).to_csv(sep=";").encode(),
    "deltas.parquet": CLEAN.to_parquet(use_dictionary=False, column_encoding={"language": "DELTA_BYTE_ARRAY"}),
    "index.csv": csv(index=True).encode(),
    "capitals.CSV": csv(header=[" ID", "Language ", "TEXT"]).encode(),
    "packed.csv.gz": gzip.compress(csv().encode()),
    "list.json": CLEAN.to_json(orient="records").encode(),
    "columns.json": CLEAN.to_json().encode(),
    "lines.jsonl.gz": gzip.compress(CLEAN.to_json(orient="records", lines=True).encode()),
    "table.parquet": CLEAN.to_parquet(),
    "categories.parquet": CLEAN.assign(note=[None, "a", "a"]).astype("category").to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_file_as_people_save_it(name, tmp_path):
    (tmp_path / name).write_bytes(SAVED[name])
    assert read(tmp_path / name) == read(CLEAN)


def test_ids_and_texts_stay_the_text_that_they_are():
    assert read(CLEAN)[2] == ("NA", "no", ["null"])
    assert [name for name, *_ in read(CLEAN)] == ["007", "1e5", "NA"]


def test_a_sheet_whose_table_starts_at_b3(tmp_path):
    CLEAN.to_excel(tmp_path / "a.xlsx", index=False, startrow=2, startcol=1)
    assert read(tmp_path / "a.xlsx") == read(CLEAN)


def test_a_workbook_with_a_legend_and_failed_formulas(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"column": ["text"], "meaning": ["The words"]}).to_excel(book, sheet_name="Legend", index=False)
        pd.concat([CLEAN, CLEAN.map(lambda _: "#N/A")]).to_excel(book, sheet_name="Data", index=False)
    assert read(tmp_path / "a.xlsx") == read(CLEAN)


def test_shift_jis(documents, tmp_path):
    japanese = documents[documents["language"] == "ja"].head(20)
    (tmp_path / "a.csv").write_bytes(japanese.to_csv().encode("cp932"))
    assert read(tmp_path / "a.csv") == read(japanese)


def test_an_encoding_that_shows_only_after_megabytes(tmp_path):
    (tmp_path / "de.csv").write_bytes(
        ("text\n" + ("wort " * 2000 + "\n") * 600 + "Größere Bären für Käufer\n").encode("cp1252")
    )
    assert read(tmp_path / "de.csv")[-1][2] == ["größere", "bären", "für", "käufer"]


@pytest.mark.parametrize(
    ("encoding", "text"), [("cp932", "猫が好きな音楽を聴いています。"), ("cp1251", "Большие медведи слушают музыку")]
)
def test_another_script_below_megabytes_of_english(encoding, text, tmp_path):
    table = pd.DataFrame({"text": ["plain words " * 100] * 2000 + [text] * 20})
    (tmp_path / "a.csv").write_bytes(table.to_csv().encode(encoding))
    assert read(tmp_path / "a.csv")[-1][2] == read([text])[0][2]


def test_a_cell_that_is_quoted_as_r_does_leaves_the_others_right(tmp_path):
    (tmp_path / "a.tsv").write_text('"id"\t"text"\t"language"\n"1"\t"He said \\"hi\\""\t"en"\n')
    assert read(tmp_path / "a.tsv") == [("1", "en", ["he", "said", "hi"])]


def test_a_note_left_of_a_table_is_no_document_and_a_date_is_an_id(tmp_path):
    table = pd.DataFrame({"": ["", "Checked in May"], "id": [pd.Timestamp("2024-03-01"), None], "text": ["cats", None]})
    table.to_excel(tmp_path / "en.xlsx", index=False)
    assert read(tmp_path / "en.xlsx") == [("2024-03-01", "en", ["cats"])]


def test_files_and_folders_named_for_their_languages(tmp_path):
    for name, text in {
        "all/en/a.txt": "one",
        "all/en/deep/b.TXT": "two",
        "all/ja/a.txt": "猫",
        "all/ja/.hidden.txt": "no",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text, "utf-8")
    (tmp_path / "pt-BR.csv").write_text("text\num, dois\ntrês\n", "utf-8")
    expected = [("a", "en", ["one"]), ("deep/b", "en", ["two"]), ("a", "ja", ["猫"])]
    assert read(tmp_path / "all") == read([tmp_path / "all/en", tmp_path / "all/ja"]) == expected
    assert read(tmp_path / "pt-BR.csv") == [("1", "pt-BR", ["um", "dois"]), ("2", "pt-BR", ["três"])]
    (tmp_path / "all/README.txt").write_text("Diese Texte haben wir im Sommer gesammelt.")
    assert [one[:2] for one in read(tmp_path / "all")] == [("README", "de"), *(one[:2] for one in expected)]


def test_a_single_column_keeps_its_empty_cells_and_its_quotes(tmp_path):
    (tmp_path / "en.csv").write_text('text\ncats\n""\n\n"Dogs" bark\n"two\nlines"\n')
    assert [words for *_, words in read(tmp_path / "en.csv")] == [["cats"], [], ["dogs", "bark"], ["two", "lines"]]


def test_files_with_no_ids_may_share_a_language(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text("language,text\nen,one\nen,two\n")
    assert [name for name, *_ in read([tmp_path / "a.csv", tmp_path / "b.csv"])] == list("1234")


def test_python_forms():
    expected = [("1", "en", ["one"]), ("2", "en", []), ("1", "de", ["eins"])]
    assert read({"en": ["one", None], "de": (text for text in ["eins"])}) == expected
    assert read({"en": pd.Series(["one", ""]), "de": pd.DataFrame({"text": ["eins"]})}) == expected
    assert read(row for row in CLEAN.to_dict("records")) == read(CLEAN.to_dict("list")) == read(CLEAN)


def test_spellings_of_a_language_are_one():
    assert [language for _, language, _ in read({"language": ["EN", "en", "en "], "text": list("abc")})] == ["en"] * 3


def test_rows_of_counts_add_up_wherever_they_are():
    rows = {
        "id": [1, 2, 1, 1],
        "language": ["a", "a", "A", "a"],
        "item": ["The Milk", "x", "The Milk", "x"],
        "count": [2, 1, 3.0, None],
    }
    found = gather(document_batches(rows, reader()))
    assert list(found.table["id"]) == ["1", "2"]
    assert pd.DataFrame(found.entries.toarray(), columns=found.content.words).to_dict("list") == {
        "The Milk": [5, 0],
        "x": [1, 1],
    }


@pytest.mark.parametrize("kind", ["csv", "jsonl", "parquet"])
def test_batches_join_up(kind, tmp_path):
    size, path = tables.BATCH + 5, tmp_path / f"en.{kind}"
    table = pd.DataFrame({"text": [f"w{number}" for number in range(size)]})
    {
        "csv": table.to_csv,
        "parquet": table.to_parquet,
        "jsonl": lambda to: table.to_json(to, orient="records", lines=True),
    }[kind](path)
    assert [len(part) for part in document_batches(path, reader())] == [tables.BATCH, 5]
    assert read(path)[-1] == (str(size), "en", [f"w{size - 1}"])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "a.csv",
            "id,language,text\n1,en,a\n2,en,b\n1,EN,c\n",
            r"a.csv, row 2 and .*a.csv, row 4 both have the id '1'",
        ),
        ("a.csv", "id,language,item\n1,en,a\n2,,b\n", "row 3: the language is empty"),
        ("a.csv", "language,text\nen,one, two\n", "line 2: 3 cells under a header of 2"),
        ("a.csv", "language,text,\nen,a,\nen,one, two,\n", "line 3: 4 cells under a header of 3"),
        ("a.csv", 'language,text\nen,"open\nen,b\n', "line 2: unexpected end of data"),
        ("a.csv", "id;text;language,,,\n1;a;en,,,\n", "no column `text`"),
        ("a.csv", "language,blurb\nen,a\n", "no column `text`.*--text-column"),
        ("a.csv", "body,content\na,b\n", "`body` and `content`, and either could be the text.*--text-column"),
        ("a.csv", "id,type,blurb\n1,text,cats purr\n2,image,a cat\n", "no column `text`"),
        ("a.csv", 'text\nfirst\n"open\nthird\n', "line 3: a quotation runs on"),
        ("a.csv", 'text\n"open\nsays "hello"\n', "line 2: a quotation runs on"),
        ("a.tsv", 'id\ttext\n1\t"open\n2\tfive 5"\n', "line 2: a quotation runs on"),
        ("a.csv", "language,text\n", "no documents"),
        ("a.csv", "", "no column `text`"),
        ("a.csv", "id,item,count\n1,a,2\n1,b,-1\n", "row 3: the count is not a whole number"),
        ("a.csv", "id,item,count\n1,a,1.000\n", "units or thousands"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 3: this is not JSON"),
        ("a.jsonl", '{"text": "a"}\n{"text": ["b"]}\n', "row 2: `text` holds a list"),
        ("a.xlsx", "text\na\n", "not a valid .xlsx file"),
        ("a.parquet", "text\na\n", "not a valid .parquet file"),
        ("a.csv.gz", "text\na\n", "cannot be read"),
    ],
)
def test_a_fault_is_named(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name)
