"""Records and vocabularies in every form that the keyword commands read."""

import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from crosstopic import InputError
from crosstopic.inference.keywords.bags import FIELDS
from crosstopic.io.sources import Reader
from crosstopic.io.vocabulary_files import read_vocabulary
from crosstopic.keywords import reading
from crosstopic.keywords.records import Records

A, B = "http://example.org/a", "http://example.org/b"
CORPORA = {
    "corpus.tsv": f'Über "stars"\t<{A}> <{B}>\nnull\t{B}\n',
    "quoted.tsv": f'"Über ""stars"""\t"<{A}> <{B}>"\t\r"null"\t"{B}"\t\r',
    "corpus.csv": f'text,subject_uris,year\n"Über ""stars""",<{A}> {B},2020\nnull,{B},2021\n',
    "corpus.jsonl": "\n".join(
        json.dumps({"text": text, "subjects": [{"uri": uri} for uri in uris]})
        for text, uris in (('Über "stars"', [A, B]), ("null", [B]))
    ),
    "table.csv": f'Export;\r\n\r\n Text ;KEYWORDS\r\n"Über ""stars""";"{A}; {B}"\r\nnull;{B}\r\n',
    "lists.csv": f'text,keywords\n"Über ""stars""","[\'{A}\', \'{B}\']"\nnull,[\'{B}\']\n',
}
TURTLE = f"""
@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
<{A}> a skos:Concept; skos:prefLabel "stars"@en, "Sterne"@de; skos:altLabel "fixed\u00a0stars"@en; skos:notation "52" .
<{B}> a skos:Concept; skos:prefLabel "Moon" .
<http://example.org/old> a skos:Concept; skos:prefLabel "aether"@en; owl:deprecated true .
"""


def as_records(data, keywords=None, labelled=False, **given):
    return reading.as_records(data, Reader(reading.record_columns(given, {}, labelled=labelled)), keywords)


def _file(folder: Path, name: str, text: str, encoding: str = "utf-8") -> Path:
    data = text.encode(encoding)
    (folder / name).write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
    return folder / name


def _parts(records: Records) -> list[tuple[int, str, str, str]]:
    return [(record, FIELDS[field], *rest) for record, field, *rest in records.parts.to_numpy().tolist()]


@pytest.mark.parametrize("name", CORPORA)
@pytest.mark.parametrize(("suffix", "encoding"), [("", "utf-8"), (".gz", "utf-8"), ("", "utf-8-sig"), ("", "utf-16")])
def test_every_form_of_corpus_gives_the_same_records(tmp_path: Path, name: str, suffix: str, encoding: str) -> None:
    records = as_records(_file(tmp_path, name + suffix, CORPORA[name], encoding), labelled=True)
    assert records.parts["text"].tolist() == ['Über "stars"', "null"]
    assert records.keywords == [[A, B], [B]]


def test_a_folder_has_subjects_beside_its_texts(tmp_path: Path) -> None:
    for name in ("007", "b", "c"):
        _file(tmp_path, f"{name}.txt", "Stars")
    _file(tmp_path, "007.tsv", f"<{A}>\tstars\r\n\r\nMoon;<{B}>\r\n", "utf-8-sig")
    _file(tmp_path, "b.key", "fixed stars\n")
    records = as_records(tmp_path, labelled=True)
    assert (records.ids, records.keywords) == (["007", "b", "c"], [[A, B], ["fixed stars"], []])


@pytest.mark.parametrize("text", ["Abstract", "Text, image, sound", 'A screen of 5"'])
@pytest.mark.parametrize("uri", [B, f"<{B}>"])
def test_a_record_is_neither_a_header_nor_the_end_of_a_quotation(tmp_path: Path, text: str, uri: str) -> None:
    records = as_records(_file(tmp_path, "a.tsv", f'"Moon\t{A}\n{text}\t{uri}\nSun\t{A}\n'), labelled=True)
    assert records.keywords == [[A], [B], [A]]


@pytest.mark.parametrize("header", ["", "abstract\tsubject_uris\n"])
@pytest.mark.parametrize(
    ("texts", "written"),
    [
        (["Two\nlines", "A\ttab"], ['"Two\nlines"', '"A\ttab"']),
        (['"Cut short', 'Says "hello"', '"Dogs" bark', '"Never closed', "Last"], None),
    ],
)
def test_quotes_between_tabs_may_be_quoting_or_text(tmp_path: Path, header: str, texts, written) -> None:
    lines = "".join(f"{text}\t<{A}>\n" for text in written or texts)
    records = as_records(_file(tmp_path, "a.tsv", header + lines), labelled=True)
    assert records.parts.groupby("record")["text"].agg("\n".join).tolist() == texts
    assert records.keywords == [[A]] * len(texts)


def test_annif_s_metadata_are_sources() -> None:
    record = {"document_id": "d", "text": "Body", "metadata": {"Title": "Head"}, "subjects": [{"label": "stars"}]}
    records = as_records([record], labelled=True)
    assert (records.ids, records.keywords) == (["d"], [["stars"]])
    assert _parts(records) == [(0, "title", "und", "Head"), (0, "abstract", "und", "Body")]


def test_a_source_s_language_is_the_column_or_a_suffix() -> None:
    rows = [{"language": "EN ", "title": "Moon", "abstract_ja": "月", "authors": "Li, A; Bo, B"}, {}]
    rows += [{"language": "no", "text": "Månen\nOm månen."}]
    assert _parts(as_records(rows)) == [
        (0, "title", "en", "Moon"),
        (0, "abstract", "ja", "月"),
        (0, "authors", "authors", "Li, A\nBo, B"),
        (2, "title", "no", "Månen"),
        (2, "abstract", "no", "Om månen."),
    ]


def test_ids_stay_text(tmp_path: Path) -> None:
    assert as_records(_file(tmp_path, "a.csv", "id,title\n007,a\n1e5,b\nNA,c\n")).ids == ["007", "1e5", "NA"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.tsv", f"Stars\t{A}\nMoon\n", r"a\.tsv, line 2 has no tab"),
        ("a.tsv", f"<{A}>\tFixed stars\n", r"a\.tsv, line 1 has a URI first"),
        ("a.tsv", f"{A} {B}\tFixed stars\n", r"a\.tsv, line 1 has a URI first"),
        ("a.csv", "name,keywords\nStars,a\n", r"a\.csv has no column `text` or `abstract` or `title`.*--title-column"),
        ("a.csv", "title\nStars\n", r"a\.csv has no column `keywords`"),
        ("a.csv", "id,title,keywords\n1,a,a\n2,b,b\n1,c,c\n", r"'1' is used twice: .*row 2 and .*row 4"),
        ("v.tsv", f"<{A}>\tstars\n<{B}>\n", r"v\.tsv, line 2 is not a URI, a tab and a label"),
        ("v.tsv", f"stars\t<{A}>\n", r"v\.tsv, line 1 is not a URI"),
        ("v.csv", "uri,label_en\n,stars\n", r"v\.csv, row 2 has no `uri`"),
        ("v.csv", "uri,label_en\n", r"v\.csv has no keywords"),
        ("v.ttl", "<a> <b", r"v\.ttl is not valid SKOS"),
    ],
)
def test_a_bad_corpus_or_vocabulary_is_named(tmp_path: Path, name: str, text: str, message: str) -> None:
    read = read_vocabulary if name.startswith("v.") else lambda path: as_records(path, labelled=True).check_ids()
    with pytest.raises(InputError, match=message):
        read(_file(tmp_path, name, text))


@pytest.mark.parametrize("counts", [np.full((2, 3), 0.5), -sparse.eye_array(2)])
def test_a_matrix_of_other_than_counts_is_refused(counts: object) -> None:
    with pytest.raises(InputError, match="Pass raw counts"):
        as_records(counts)


def test_keywords_must_match_the_records_in_number() -> None:
    with pytest.raises(InputError, match="2 records but 1 lists"):
        as_records(["a", "b"], [["stars"]])


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("v.tsv", f"<{A}>\tstars\t52\n<{B}>\tMoon\n"),
        ("v.csv", f"uri,label_en,label_de,notation\n{A},stars,Sterne,52\n{B},Moon,,\n"),
        ("v.ttl", TURTLE),
        ("v.ttl.gz", TURTLE),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_every_form_of_vocabulary_gives_the_same_keywords(tmp_path: Path, name: str, text: str, encoding: str) -> None:
    vocabulary = read_vocabulary(_file(tmp_path, name, text, encoding))
    assert (vocabulary.keywords, vocabulary.notations) == ([A, B], ["52", ""])
    assert [vocabulary.label(0, "en-gb"), vocabulary.label(1, "de")] == ["stars", "Moon"]


def test_skos_has_languages_other_labels_and_deprecated_concepts(tmp_path: Path) -> None:
    vocabulary = read_vocabulary(_file(tmp_path, "v.ttl", TURTLE))
    assert (vocabulary.label(0, "de"), vocabulary.resolve("Fixed Stars")) == ("Sterne", A)
    assert vocabulary.deprecated == ["http://example.org/old"]


@pytest.mark.parametrize("title", ["Our subjects", "Our subjects\t", "Subjects: May", "Our subjects\tMay 2024"])
def test_a_title_above_a_list_of_subjects_is_no_keyword(tmp_path: Path, title: str) -> None:
    assert read_vocabulary(_file(tmp_path, "v.tsv", f"{title}\n\n<{A}>\tstars\n")).keywords == [A]


def test_a_keyword_with_a_plain_name_above_prefixed_ones_is_no_title(tmp_path: Path) -> None:
    assert read_vocabulary(_file(tmp_path, "v.tsv", "p1\tcats\nyso:p2\tdogs\n")).keywords == ["p1", "yso:p2"]


def test_skos_xl_rdfs_labels_relative_iris_and_successors(tmp_path: Path) -> None:
    turtle = """
    @prefix s: <http://www.w3.org/2004/02/skos/core#> . @prefix xl: <http://www.w3.org/2008/05/skos-xl#> .
    @prefix r: <http://www.w3.org/2000/01/rdf-schema#> . @prefix d: <http://purl.org/dc/terms/> .
    <a> a s:Concept; xl:prefLabel [xl:literalForm "stars"@en]; s:altLabel "Moon"@en .
    <#b> a <Kind>; r:label "Moon"@en . <Kind> r:subClassOf s:Concept . <old> s:prefLabel "aether"@en .
    <old> a s:Concept; d:isReplacedBy <newer> . <newer> d:isReplacedBy <a> . <split> d:isReplacedBy <a>, <#b> .
    """
    vocabulary = read_vocabulary(_file(tmp_path, "v.ttl", turtle))
    assert vocabulary.keywords == ["#b", "a"]
    assert list(map(vocabulary.resolve, ["Stars", "Moon", "old", "aether", "split"])) == ["a", "#b", "a", "a", "split"]


def test_json_ld_is_read_and_no_context_is_fetched(tmp_path: Path) -> None:
    context = {"s": "http://www.w3.org/2004/02/skos/core#"}
    concept = {"@id": A, "@type": "s:Concept", "s:prefLabel": {"@value": "stars", "@language": "en"}}
    assert (
        read_vocabulary(
            _file(tmp_path, "v.json", json.dumps({"@id": B, "@graph": [concept], "@context": context}))
        ).label(0, "en")
        == "stars"
    )
    elsewhere = _file(tmp_path, "context.json", json.dumps({"@context": context})).as_uri()
    with pytest.raises(InputError, match="is not fetched"):
        read_vocabulary(_file(tmp_path, "v.jsonld", json.dumps(concept | {"@context": [elsewhere]})))


def test_labels_by_any_name_of_their_language_and_a_row_with_none_is_retired() -> None:
    labels = {"label_eng": "cat", "label_nb": "katt", "label_zh-Hans": "猫", "label_zh-Hant": "貓"}
    vocabulary = read_vocabulary([{"uri": A} | labels, {"uri": B}])
    assert [vocabulary.label(0, name) for name in ("no", "zh-TW", "Chinese", "English")] == ["katt", "貓", "猫", "cat"]
    assert (vocabulary.keywords, vocabulary.deprecated) == ([A], [B])


@pytest.mark.parametrize("y", [np.eye(2), np.eye(2, dtype=int).tolist(), sparse.eye_array(2), pd.DataFrame(np.eye(2))])
def test_an_indicator_matrix_is_refused(y: object) -> None:
    with pytest.raises(InputError, match="`y` is a matrix"):
        as_records(["a", "b"], y)
