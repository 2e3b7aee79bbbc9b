"""The columns of the usual exports, and the languages of documents that name none. The rows are model-written."""

import pandas as pd
import pytest

from crosstopic import InputError
from crosstopic.io.documents import document_columns
from crosstopic.io.sources import Reader
from crosstopic.keywords.reading import as_records, record_columns
from crosstopic.matching.documents import document_batches, gather

VALUES = {"I": "k1", "T": "Jazz", "A": "Horns", "P": "Li, A; Bo, B", "K": "jazz; horns", "L": "English", "-": "x"}
EXPORTS = {
    "zotero": "Key=I,Author=P,Title=T,Publication Title=-,Abstract Note=A,Short Title=-,Language=L,Manual Tags=K,"
    "Automatic Tags=-",
    "scopus": "Authors=P,Author full names=-,Author(s) ID=-,Title=T,Source title=-,Abstract=A,Author Keywords=K,"
    "Index Keywords=-,Language of Original Document=L,EID=I",
    "web of science": "PT=-,AU=P,AF=-,TI=T,SO=-,LA=L,DE=K,ID=-,AB=A,UT=I",
    "its workbook": "Authors=P,Article Title=T,Language=L,Author Keywords=K,Keywords Plus=-,Abstract=A,"
    "UT (Unique WOS ID)=I",
    "dspace": "id=I,dc.contributor.author=P,dc.description[de_DE]=-,dc.description.abstract[de_DE]=A,"
    "dc.language.iso[de_DE]=L,dc.subject[de_DE]=K,dc.title[de_DE]=T,dc.title.alternative[]=-",
    "dublin core": "dc:identifier=I,dc:title=T,dc:creator=P,dc:subject=K,dc:description=A,dc:language=L",
    "social": "id_str=I,title=T,selftext=A,author=P,tags=K,lang=L,description=-",
}


def records(data, labelled=True, **given):
    return as_records(data, Reader(record_columns(given, {}, labelled=labelled)))


def documents(data, **given):
    return gather(document_batches(data, Reader(document_columns(given, {}))))


@pytest.mark.parametrize("export", EXPORTS)
def test_both_jobs_read_an_export_as_it_comes(export, tmp_path):
    row = {name: VALUES[value] for name, value in (pair.split("=") for pair in EXPORTS[export].split(","))}
    pd.DataFrame([row]).to_csv(path := tmp_path / "savedrecs.txt", sep="\t", index=False)
    found = records(path)
    assert (found.ids, found.keywords, found.languages) == (["k1"], [["jazz", "horns"]], ["en"])
    assert found.parts["text"].tolist() == ["Jazz", "Horns", "Li, A\nBo, B"]
    assert documents(path).table[["id", "language", "excerpt"]].to_numpy().tolist() == [["k1", "en", "Jazz Horns"]]


def test_running_text_that_is_not_read_is_named_once(sample, messages):
    table = sample.rename(columns={"abstract": "blurb"})
    records(table)
    assert len(messages) == 1
    assert "The text in `blurb` is not read" in messages[0]
    assert records(table, abstract="Blurb").parts.equals(records(sample).parts)
    assert len(messages) == 1


def test_an_ambiguity_names_the_columns_and_the_option_but_only_where_it_matters():
    row = [{"title": "a", "Subject": "b", "tags": "c"}]
    with pytest.raises(InputError, match=r"`subject` and `tags`.*--keywords-column"):
        records(row)
    assert (records(row, keywords="tags").keywords, len(records(row, labelled=False))) == ([["c"]], 1)
    assert records([{"text": "a", "keywords": "b", "subject_uris": "c d"}]).keywords == [["c", "d"]]


def test_a_suffix_is_a_language_only_over_text():
    row = {"title": "Moon", "text_id": "t17", "abstract_url": "https://example.org", "title_len": 4, "language": "en"}
    assert records([row | {"title_id": 9}], labelled=False).parts["text"].tolist() == ["Moon"]
    assert records([row | {"title_id": "Bulan purnama"}], labelled=False).languages == ["en+id"]


def test_a_row_in_two_languages_is_one_document_in_its_own(messages):
    table = {"language": ["de", ""], "title_en": ["Moon and stars", "Sun"], "title_de": ["Mond", ""]}
    assert documents(table).table[["language", "excerpt"]].to_numpy().tolist() == [["de", "Mond"], ["en", "Sun"]]
    assert "only one language is read of 1 row" in messages[0]


@pytest.mark.parametrize(
    "cell",
    ["12||34", "12|34", "12\n34", "[12, 34]", '"12"|"34"', [{"tag": "12"}, {"tag": "34"}], "['12' '34']", [12, 34]],
)
def test_keywords_separators(cell):
    assert records([{"title": "a", "keywords": cell}]).keywords == [["12", "34"]]


def test_spaces_separate_only_uris():
    cells = {"title": ["a", "b"], "keywords": ["http://a.org/1 http://a.org/2", "free jazz"]}
    assert records(cells).keywords == [["http://a.org/1", "http://a.org/2"], ["free jazz"]]


@pytest.fixture
def saved(sample, tmp_path):
    def save(**files):
        for name, rows in files.items():
            sample.query(rows)[["abstract"]].to_csv(tmp_path / f"{name}.csv", index=False)
        return documents([tmp_path / f"{name}.csv" for name in files])

    return save


@pytest.mark.parametrize("name", ["export", "new", "en"])
def test_a_file_of_mixed_languages_is_never_one_language(saved, sample, name):
    assert saved(**{name: "id == id"}).languages == sample["language"].tolist()


def test_a_files_name_stands_for_its_language_or_for_the_users_own_domain(saved):
    english, german = "language == 'en'", "language == 'de'"
    assert set(saved(English=english, export=german).languages) == {"en", "de"}
    assert set(saved(new=english).languages) == {"en"}
    assert set(saved(en=english, shop=english).languages) == {"en", "shop"}
    shops = saved(shop_a=english, shop_b=english)
    assert (set(shops.languages), shops.spoken) == ({"shop_a", "shop_b"}, {"shop_a": "en", "shop_b": "en"})


def test_other_codes_and_empty_cells_give_the_same_languages(sample):
    given = sample["language"].map({"en": "eng", "de": "German", "ja": "jpn"}).mask(sample.index % 7 == 0, "")
    assert documents(sample.assign(language=given)).languages == sample["language"].tolist()


@pytest.mark.parametrize("other", ["title_en", "text_new", "message_to", "text_id"])
def test_a_column_with_a_suffix_does_not_overrule_the_rows_own_text(sample, other):
    table = sample.query("language == 'de'")[["language", "abstract"]].rename(columns={"abstract": "text"})
    english = sample.query("language == 'en'")["title"].to_numpy()
    found = documents(table.assign(**{other: "doc-a" if other == "text_id" else english}))
    assert set(found.languages) == {"de"}
    assert found.content.words == documents(table).content.words


def test_a_records_language_overrules_dspaces_stamp():
    table = {"dc.title[en_US]": ["Mond", "Moon"], "dc.title[fi]": ["", "Kuu"], "dc.language.iso": ["de", "fi"]}
    assert records(table, labelled=False).languages == ["de", "en-us+fi"]
    assert documents(table).table[["language", "excerpt"]].to_numpy().tolist() == [["de", "Mond"], ["fi", "Kuu"]]


def test_a_second_column_of_keywords_serves_rows_with_none_and_a_key_that_repeats_is_no_id():
    found = records({"Key": ["k", "k"], "Title": ["a", "b"], "Manual Tags": ["x", ""], "Automatic Tags": ["y", "z"]})
    assert (found.ids, found.keywords) == (["1", "2"], [["x"], ["z"]])


@pytest.mark.parametrize(
    "cell", ["['de']", "de_DE.UTF-8", "http://id.loc.gov/vocabulary/iso639-2/ger", "nan", "eng ger"]
)
def test_odd_language_cells(cell):
    assert documents({"language": [cell], "text": ["Das ist nicht der Hund, den wir suchen."]}).languages == ["de"]


def test_unread_text_in_any_script_and_among_placeholders(messages):
    hindi = [f"यह {number} हिन्दी भाषा में लिखा गया वाक्य है" for number in range(4)]
    documents({"language": ["hi"] * 10, "text": ["क"] * 10, "vivaran": hindi + ["n/a"] * 6})
    assert "`vivaran` is not read" in messages[0]


def test_one_short_text_with_no_language_gets_one_of_the_others():
    assert documents({"language": ["en", "de", ""], "text": ["a", "b", "Musik"]}).languages[2] == "de"
