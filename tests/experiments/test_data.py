"""The data builder, on made-up files in the formats of the real sources."""

import bz2
import io
import json
import lzma
import sys
import tarfile
from urllib.error import URLError
from zipfile import ZipFile

import pandas as pd
import pytest

from experiments.data import build, computing, debian, finnish, keywords, matching, sample, sources, whole
from experiments.matching.tasks import Task, ten_tasks

ENGLISH = "This is a study of the bridges that were built on the river, and of what they mean for those who use them."
GERMAN = "Dies ist eine Arbeit über die Brücken, die über den Fluss gebaut wurden, und wie sie sich bewährt haben."


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


class Upstream:
    """A folder that stands in for GitHub, Debian and PyPI."""

    def __init__(self, folder):
        self.folder, self.output = folder / "upstream", folder / "data"

    def file(self, repository, path, content):
        put(self.folder / repository.name / repository.commit / path, content)

    def archive(self, repository, files):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz") as tar:
            for path, text in files.items():
                member = tarfile.TarInfo(f"repository-{repository.commit}/{path}")
                member.size = len(text.encode())
                tar.addfile(member, io.BytesIO(text.encode()))
        put(self.folder / repository.name / f"{repository.commit}.tar.gz", packed.getvalue())

    def table(self, name):
        assert build.build(self.output, [name]) == []
        path = self.output / build.TABLES[name].file
        return pd.read_csv(path) if path.suffix == ".csv" else pd.read_parquet(path)

    def rows(self, name):
        return json.loads(self.table(name).to_json(orient="records"))


@pytest.fixture
def upstream(tmp_path, monkeypatch):
    upstream = Upstream(tmp_path)
    address = upstream.folder.as_uri()
    monkeypatch.setattr(sources, "GITHUB_FILE", address + "/{name}/{commit}/{path}")
    monkeypatch.setattr(sources, "GITHUB_ARCHIVE", address + "/{name}/{commit}.tar.gz")
    monkeypatch.setattr(debian, "MIRRORS", [f"{address}/mirror", f"{address}/archive"])
    monkeypatch.setattr(matching, "MVLEARN", f"{address}/mvlearn.whl")
    return upstream


@pytest.fixture
def wikinews(upstream):
    files = {
        "en_sentences": "A storm closed the port.\n\nThe home side won\u2028again.",
        "en_categories": "Weather\nHealth\nSports",
        "pl_sentences": "Sejm przyjął ustawę.\n",
        "pl_categories": "Polityka\n",
    }
    for name, text in files.items():
        upstream.file(matching.WIKINEWS, f"downstreams/text-clustering/data/mewsc16/{name}.txt", text)
    return upstream


def test_wikinews_keeps_every_line_and_has_english_categories(wikinews):
    assert wikinews.table("wikinews").to_numpy().tolist() == [
        ["en-0", "en", "Weather", "A storm closed the port."],
        ["en-1", "en", "Health", ""],
        ["en-2", "en", "Sports", "The home side won\u2028again."],
        ["pl-0", "pl", "Politics and conflicts", "Sejm przyjął ustawę."],
    ]


def test_wikipedia_has_each_person_in_one_language(upstream):
    people = {
        "Orla Venn 1801 Dunmere ": {"en/en": "Orla_of_Dunmere", "fr": "Orla_de_Dunmere", "es": "Reina_Orla"},
        "Tibo Rask 1755 Halden ": {"en/en": "Tibo_Rask", "fr": "Baron_Rask", "es": "Tibo_Rask"},
        "Zoé Quill 1920 Marrow ": {"en/en": "Zo%C3%A9_Quill"},
        "Stub": {"en/en": "Stub"},
    }
    files = {"z_v2/featured_articles/fr/lowernostop/Baron_Rask": "tibo rask " * 40}
    for text, titles in people.items():
        for folder, title in titles.items():
            files[f"z_v2/featured_articles/{folder}/plain/Music biographies/{title}"] = f"&lt;p&gt;{text}&lt;/p&gt;"
            files[f"z_v2/featured_articles/{folder}/clean/{title}"] = text * 20 + "\n"
    upstream.archive(matching.BIOGRAPHIES, files)
    assert upstream.table("wikipedia").to_numpy().tolist() == [
        ["en:Zoé_Quill", "en", "Music", ("Zoé Quill 1920 Marrow " * 20).strip()],
        ["fr:Baron_Rask", "fr", "Music", ("Tibo Rask 1755 Halden " * 20).strip()],
        ["es:Reina_Orla", "es", "Music", ("Orla Venn 1801 Dunmere " * 20).strip()],
    ]


def test_reviews_are_distinct_and_numbered_as_in_their_files(upstream, monkeypatch):
    monkeypatch.setattr(matching, "REVIEWS_EACH", 2)
    for folder in ["de", "en", "fr", "jp"]:
        for product in matching.PRODUCTS:
            first = f"<item><text>{folder} {product} 良い</text><title>Name</title><summary>A &amp; B</summary></item>"
            second = f"<item><text>{folder} {product} dull</text><summary /></item>"
            for split, items in {"train": first, "test": f"{first}\n\n{second}"}.items():
                content = f'<?xml version="1.0" encoding="utf-8"?>\n<items>{items}</items>'
                upstream.file(matching.REVIEWS, f"data/{folder}/{product}/{split}.review", content)
    table = upstream.table("reviews")
    assert table["language"].value_counts().to_dict() == {"de": 6, "en": 6, "ja": 6}
    assert sorted(table.tail(2).to_numpy().tolist()) == [
        ["ja-music-test-1", "ja", "music", "jp music dull"],
        ["ja-music-train-0", "ja", "music", "A & B\njp music 良い"],
    ]


def test_news_drops_empty_and_repeated_articles(upstream):
    splits = {
        "dev": 'sports\tCup\t"They said ""yes"".\nThen they won."\t/1\nhealth\tNo text\t\t/2\n',
        "test": "health\tClinic\tIt opened.\t/3\nhealth\tClinic\tIt opened.\t/4\n",
        "train": "politics\tVote\tIt passed.\t/5\n",
    }
    for code in matching.NEWS_LANGUAGES:
        for split, rows in splits.items():
            upstream.file(matching.NEWS, f"data/{code}/{split}.tsv", "category\theadline\ttext\turl\n" + rows)
    table = upstream.table("news")
    assert table["language"].value_counts().to_dict() == {"am": 2, "en": 2, "fr": 2, "ha": 2, "so": 3}
    assert table.tail(3).to_numpy().tolist() == [
        ["som-0", "so", "sports", 'Cup\nThey said "yes".\nThen they won.'],
        ["som-1", "so", "health", "Clinic\nIt opened."],
        ["som-2", "so", "politics", "Vote\nIt passed."],
    ]


def test_digits_are_split_into_domains_that_share_nothing(upstream):
    upstream.folder.mkdir()
    with ZipFile(upstream.folder / "mvlearn.whl", "w") as wheel:
        wheel.writestr(
            "mvlearn/datasets/UCImultifeature/mfeat-pix.csv", "0,1,2,0\n" + "6,0,1,0\n" * 2 + "0,3,0,1\n" * 2
        )
    table = upstream.table("digits")
    assert list(table) == ["id", "language", "category", "item", "count"]
    a, b = (table[table["language"] == domain] for domain in "AB")
    assert a[["category", "item", "count"]].to_numpy().tolist() == [["0", "a0", 6], ["0", "a2", 1], ["1", "a1", 3]]
    assert b["count"].tolist() == [6, 1, 3]
    assert set(b["item"]) == {"b0", "b1", "b2"}
    assert table["id"].nunique() == 4


@pytest.fixture
def bookworm(upstream):
    """Served by the second mirror only."""
    team, person = "Maintainer: Puzzle Team <team@example.org>", "Maintainer: Ann Other <ann@example.org>"
    lists = [
        f"Package: maze\n{team}\nDescription-md5: 1\nTag: game::puzzle\nSection: games\n\n"
        f"Package: maze-data\nSource: maze (1.0-1)\n{team}\nDescription-md5: 2\n"
        "Tag: game::TODO, game::puzzle,\n role::app-data\nSection: games\n\n"
        f"Package: sorter\n{person}\nDescription-md5: 3\nTag: role::program\nSection: utils\n\n"
        f"Package: tuner\n{person}\nDescription-md5: 4\nTag: sound::TODO\nSection: utils\n",
        "Package: maze\nDescription-md5: 1\nDescription-en: a maze\n Find the way.\n .\n By Ann <ann@example.org>\n\n"
        "Package: maze-data\nDescription-md5: 2\nDescription-en: levels\n More mazes.\n\n"
        "Package: sorter\nDescription-md5: 3\nDescription-en: sorts\n Sorts lines.\n\n"
        "Package: tuner\nDescription-md5: 4\nDescription-en: tunes\n Tunes things.\n",
        "Package: maze-data\nDescription-md5: 2\nDescription-ja: 面\n 追加の迷路。\n",
        "Package: maze\nDescription-md5: 0\nDescription-de: veraltet\n Ein alter Text.\n\n"
        "Package: sorter\nDescription-md5: 3\nDescription-de: sortiert\n Sortiert Zeilen.\n",
    ]
    for name, text in zip(debian.LISTS, lists, strict=True):
        compress = lzma.compress if name.endswith(".xz") else bz2.compress
        put(upstream.folder / "archive/dists/bookworm/main" / name, compress(text.encode()))
    return upstream


def test_packages_has_one_current_description_of_a_source_package_in_each_language(bookworm):
    assert bookworm.table("packages").to_numpy().tolist() == [
        ["maze", "en", "games", "a maze\nFind the way.\n\nBy Ann"],
        ["maze", "ja", "games", "面\n追加の迷路。"],
    ]


def test_debian_prefers_translated_packages_and_names_no_person(bookworm):
    rows = bookworm.rows("debian")
    texts = [f"{part}_{language}" for language in ["en", "ja", "de"] for part in ["title", "abstract"]]
    assert list(rows[0]) == ["id", *texts, "authors", "keywords"]
    assert [list(row.values())[:-1] for row in rows] == [
        ["maze-data", "levels", "More mazes.", "面", "追加の迷路。", None, None, "Puzzle Team"],
        ["sorter", "sorts", "Sorts lines.", None, None, "sortiert", "Sortiert Zeilen.", None],
    ]
    assert [row["keywords"] for row in rows] == [["game::puzzle", "role::app-data"], ["role::program"]]


@pytest.fixture
def library(upstream):
    names = {"gnd:1-1": "Brücke", "gnd:2-2": "Fluss", "gnd:3-3": "Hafen", "gnd:9": "Roth, Ida"}
    records = {
        "train/Thesis/de/3A20X": {
            "title": "Brücken",
            "abstract": [GERMAN, "Inhalt -- Vorwort", ENGLISH],
            "creator": "Berg, Jo",
            "dcterms:creator": {"@id": "gnd:9"},
            "dcterms:subject": [{"@id": "gnd:2-2"}, {"@id": "gnd:1-1"}],
        },
        "train/Book/en/3A30": {"title": "Rivers", "abstract": [ENGLISH, "Kurz"], "dcterms:subject": {"@id": "gnd:2-2"}},
        "dev/Book/en/3A10": {
            "title": "Ports",
            "abstract": "On ports.",
            "creator": ["gnd:9", "gnd:8"],
            "dcterms:subject": {"@id": "gnd:3-3"},
        },
        "test/gold-standard-testset/Book/en/3A40": {"title": "Held out", "abstract": "Unused."},
    }
    nodes = [{"@id": uri, "sameAs": name} for uri, name in names.items()]
    files = {
        f"library-records-dataset/data/{path}.jsonld": json.dumps({"@graph": [*nodes, {"@id": path} | record]})
        for path, record in records.items()
    }
    upstream.archive(keywords.TIB, files)
    upstream.file(keywords.LABELS, "tools/translation/gnd-core-en.tsv", "https://d-nb.info/gnd/1-1\tBridge\n")
    return upstream


def test_library_records_have_named_authors_and_all_their_abstracts(library):
    train, dev = library.rows("tib-train"), library.rows("tib-dev")
    assert list(dev[0]) == ["id", "language", "type", "title", "abstract", "authors", "keywords"]
    assert list(dev[0].values()) == ["10", "en", "Book", "Ports", "On ports.", ["Roth, Ida"], ["gnd:3-3"]]
    assert [(row["id"], row["abstract"], row["authors"], row["keywords"]) for row in train] == [
        ("30", f"{ENGLISH}\nKurz", [], ["gnd:2-2"]),
        ("20X", f"{GERMAN}\nInhalt -- Vorwort\n{ENGLISH}", ["Berg, Jo", "Roth, Ida"], ["gnd:2-2", "gnd:1-1"]),
    ]


def test_bilingual_records_have_an_abstract_in_each_language(library):
    (row,) = library.rows("tib-bilingual")
    assert list(row) == [
        "id",
        "split",
        "language",
        "type",
        "title",
        "abstract_en",
        "abstract_de",
        "authors",
        "keywords",
    ]
    assert (row["id"], row["split"], row["abstract_en"], row["abstract_de"]) == ("20X", "train", ENGLISH, GERMAN)


def test_subjects_are_those_of_the_training_records(library):
    assert library.rows("tib-subjects") == [
        {"uri": "gnd:1-1", "label_de": "Brücke", "label_en": "Bridge"},
        {"uri": "gnd:2-2", "label_de": "Fluss", "label_en": None},
    ]


YSO, YKL = "http://www.yso.fi/onto/yso/p", "http://urn.fi/URN:NBN:fi:au:ykl:"
RECORD = ["id", "language", "title", "abstract", "keywords"]


@pytest.fixture
def corpora(upstream):
    labels = {"fi": {2: "joet", 1: "sillat", 3: "satamat"}, "sv": {1: "broar", 2: "floder"}, "en": {1: "bridges"}}
    for language, names in labels.items():
        lines = "".join(f"<{YSO}{number}>\t{name}\n" for number, name in names.items())
        upstream.file(finnish.CORPORA, f"vocab/yso-ysoplaces-cicero-{language}.tsv", lines)
    titles = {
        2: "Joen  sillat \nVuosikertomus\nKoski\nKoski\n\n",
        1: "Joen sillat\nVuosikertomus\nPuu\u2028silta\n",
        3: "Vuosikertomus\nLaituri\n",
        9: "Koski\nPoistettu aihe\n",
    }
    files = {f"subjects/yso-finna-fi/p{n}-fi.txt": f"{YSO}{n} aihe\naihe aihe\n{text}" for n, text in titles.items()}
    files["subjects/yso-finna-en/p1-en.txt"] = f"{YSO}1 bridges\nbridges bridges\nOld bridges\n"
    for number in [439556, 439540, 436801, 436798]:
        files[f"fulltext/kirjastonhoitaja/all/{number}.txt"] = "Hei!\nMissä on silta?\nJoella.\n"
        files[f"fulltext/kirjastonhoitaja/all/{number}.tsv"] = f"<{YSO}2>\tjoet\n<{YSO}1>\tsillat\n"
    upstream.archive(finnish.CORPORA, files)
    return upstream


def test_yso_has_every_subject_with_the_labels_that_there_are(corpora):
    assert corpora.rows("yso-subjects") == [
        {"uri": f"{YSO}2", "label_fi": "joet", "label_sv": "floder", "label_en": None},
        {"uri": f"{YSO}1", "label_fi": "sillat", "label_sv": "broar", "label_en": "bridges"},
        {"uri": f"{YSO}3", "label_fi": "satamat", "label_sv": None, "label_en": None},
    ]


def test_a_finna_title_has_its_current_subjects_and_is_in_one_split(corpora, monkeypatch):
    monkeypatch.setattr(finnish, "DEV_TITLES", 1)
    monkeypatch.setattr(finnish, "MOST_SUBJECTS", 2)
    dev, train = corpora.rows("finna-dev"), corpora.rows("finna-train")
    assert list(dev[0]) == RECORD
    assert [[row["id"] for row in rows] for rows in (dev, train)] == [["f0"], ["f1", "f2", "f3"]]
    assert sorted((row["title"], row["keywords"]) for row in dev + train) == [
        ("Joen sillat", [f"{YSO}1", f"{YSO}2"]),
        ("Koski", [f"{YSO}2"]),
        ("Laituri", [f"{YSO}3"]),
        ("Puu silta", [f"{YSO}1"]),
    ]


def test_questions_are_split_as_in_their_source_and_its_test_set_is_left_out(corpora):
    (row,) = corpora.rows("asklib-train")
    assert list(row.values()) == ["436798", "fi", "Hei!", "Missä on silta?\nJoella.\n", [f"{YSO}2", f"{YSO}1"]]
    assert [row["id"] for row in corpora.rows("asklib-dev")] == ["436801", "439540"]


@pytest.mark.parametrize(("name", "split"), [("classes-train", "train"), ("classes-dev", "validate")])
def test_web_sites_have_their_classes(upstream, name, split):
    lines = f'"Sillat" Kuvia silloista.\t<{YKL}66.7> <{YKL}06>\nJoet Karttoja.\t<{YKL}42>\n'
    upstream.file(finnish.CORPORA, f"fulltext/makupalat/makupalat-{split}.tsv", lines)
    assert [list(row.values()) for row in upstream.rows(name)] == [
        ["0", "fi", None, '"Sillat" Kuvia silloista.', [f"{YKL}66.7", f"{YKL}06"]],
        ["1", "fi", None, "Joet Karttoja.", [f"{YKL}42"]],
    ]


@pytest.mark.parametrize("linked", [False, True])
def test_the_classification_is_copied_even_through_a_link(upstream, linked):
    turtle = f'@prefix skos: <http://www.w3.org/2004/02/skos/core#> .\n<{YKL}5> skos:prefLabel "Lääketiede"@fi .\n'
    upstream.file(finnish.CORPORA, "vocab/ykl-skos-2001-02-03.ttl", turtle)
    upstream.file(finnish.CORPORA, "vocab/ykl-skos.ttl", "ykl-skos-2001-02-03.ttl" if linked else turtle)
    assert build.build(upstream.output, ["ykl-classes"]) == []
    assert (upstream.output / "keywords/ykl-classes.ttl").read_bytes() == turtle.encode()


def dataset(upstream, name, documents):
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for number, (text, keys) in documents.items():
            archive.writestr(f"{name}/docsutf8/{number}.txt", text)
            archive.writestr(f"{name}/keys/{number}.key", keys)
            archive.writestr(f"__MACOSX/{name}/docsutf8/._{number}.txt", b"\0\5")
    upstream.file(computing.DATASETS, f"datasets/{name}.zip", packed.getvalue())


def test_computing_abstracts_are_distinct_and_more_than_a_title(upstream):
    dataset(upstream, "kdd", {1: (f"{ENGLISH}\n", "bridges\nrivers\nbridges\n"), 2: ("A title alone", "titles")})
    dataset(upstream, "www", {1: (ENGLISH, "copies"), 2: (f"Unindexed {ENGLISH}", "\n")})
    dataset(upstream, "Inspec", {7: (f"Spans\r\n{ENGLISH}", "long \tspans\r\nCAD\r\n")})
    rows = upstream.rows("computing-abstracts")
    assert list(rows[0]) == RECORD
    assert [list(row.values()) for row in rows] == [
        ["kdd-1", "en", None, ENGLISH, ["bridges", "rivers"]],
        ["Inspec-7", "en", None, f"Spans\r\n{ENGLISH}", ["long spans", "CAD"]],
    ]


@pytest.mark.parametrize(
    ("printed", "section"),
    [
        ("Keywords\ntrusses, load\ntesting", "1. INTRODUCTION"),
        ("KEY WORDS\n\ntrusses", "1 Motivation"),
        ("Index Terms-trusses, load testing", "I. INTRODUCTION"),
        ("keywords: trusses", "INTRODUCTION"),
        ("Categories and Subject Descriptors\n" + "J.2 [Engineering]\n" * 21 + "Keywords\ntrusses", "Abstract"),
        ("General Terms\nDesign Keywords trusses", "Permission to make copies"),
    ],
)
def test_computing_papers_lose_their_printed_keywords_and_nothing_else(upstream, printed, section):
    body = f"{section}\nWe search by the\nkeywords of a page."
    for name in computing.PAPERS:
        dataset(upstream, name, {"C-1": (f"{name}\n{ENGLISH}\n{printed}\n{body}", "trusses")})
    assert [(row["id"], row["abstract"], row["keywords"]) for row in upstream.rows("computing-papers")] == [
        (f"{name}-C-1", f"{name}\n{ENGLISH}\n\n{body}", ["trusses"]) for name in computing.PAPERS
    ]


def test_a_printed_list_with_no_section_after_it_does_not_take_the_paper_with_it():
    text = computing.PRINTED.sub("", f"Keywords: trusses\n{ENGLISH * 10}")
    assert "trusses" not in text
    assert text.endswith(ENGLISH * 6)


def test_keyword_sources_that_hold_something_else_are_reported(upstream, capsys):
    upstream.archive(finnish.CORPORA, {"README.md": "Moved."})
    for path in ["vocab/yso-ysoplaces-cicero-fi.tsv", "vocab/ykl-skos.ttl", "fulltext/makupalat/makupalat-train.tsv"]:
        upstream.file(finnish.CORPORA, path, "<html>Sign in to continue</html>")
    dataset(upstream, "kdd", {})
    names = ["finna-dev", "yso-subjects", "asklib-dev", "classes-train", "ykl-classes", "computing-abstracts"]
    assert build.build(upstream.output, names) == names
    assert capsys.readouterr().err.count("Could not read the source") == len(names)


def contents(collection):
    """Its rows in order, without their ids."""
    assert list(collection)[:4] == ["id", "language", "category", "text"]
    assert collection["id"].is_unique
    return sorted(collection.drop(columns="id").fillna("").to_numpy().tolist())


@pytest.fixture
def catalogue(upstream):
    def record(title, codes, abstract=ENGLISH, **more):
        subjects = ["(classificationName=ddc)624", *(keywords.FIELD + code for code in codes)]
        return {"title": title, "abstract": abstract, "subject": subjects, "issued": "2003"} | more

    records = {
        "dev/Book/en/3A1": record("Bridges", ["bau"], [GERMAN + " Und so weiter.", "Contents", ENGLISH]),
        "dev/Book/en/3A2": record("Bridges", ["bau"]),
        "dev/Thesis/de/3A3": record("Brücken", ["meda"], GERMAN, issued="1999-05"),
        "dev/Book/en/3A4": record("Two fields", ["bau", "his"]),
        "dev/Book/en/3A5": record("No field", []),
        "dev/Book/en/3A6": record("Fits no field", ["rest"]),
        "dev/Book/en/3A7": record("Too short", ["bau"], "On ports."),
        "train/Report/en/3A8": record("Scanners", [], "Short.", subject=keywords.FIELD + "med", issued=[]),
        "train/Book/de/3A9": record("Häfen", ["ver"]),
        "train/Book/de/3A10": record("Häfen", ["ver"]),
    }
    files = {
        f"library-records-dataset/data/{path}.jsonld": json.dumps({"@graph": [{"@id": path} | record]})
        for path, record in records.items()
    }
    upstream.archive(keywords.TIB, files)
    return upstream


def test_the_library_has_distinct_records_in_one_field_with_one_abstract_in_their_language(catalogue):
    table = catalogue.table("library-en-de")
    assert list(table)[4:] == ["year", "type"]
    assert contents(table) == [
        ["de", "Medicine", f"Brücken\n{GERMAN}", "1999", "Thesis"],
        ["en", "Civil engineering", f"Bridges\n{ENGLISH}", "2003", "Book"],
    ]


def test_titles_are_distinct_and_from_the_training_records(catalogue):
    assert contents(catalogue.table("titles-en-de")) == [
        ["de", "Traffic engineering", "Häfen", "2003", "Book"],
        ["en", "Medical technology", "Scanners", "", "Report"],
    ]


def test_sections_have_each_package_in_one_language_and_only_those_with_a_subject(bookworm, monkeypatch):
    assert contents(bookworm.table("sections-en-de-ja")) == [["ja", "games", "面\n追加の迷路。"]]
    monkeypatch.setattr(whole, "KINDS", [])
    (bookworm.output / "collections/sections-en-de-ja.parquet").unlink()
    assert contents(bookworm.table("sections-en-de-ja")) == [
        ["de", "utils", "sortiert\nSortiert Zeilen."],
        ["en", "utils", "tunes\nTunes things."],
        ["ja", "games", "面\n追加の迷路。"],
    ]


def test_stories_are_a_sample_of_each_language(wikinews, monkeypatch):
    monkeypatch.setitem(whole.SIZES, "stories", {"en": 2, "pl": 2})
    rows = contents(wikinews.table("stories-en-pl"))
    assert [row[0] for row in rows] == ["en", "en", "pl"]
    assert all(row in contents(wikinews.table("wikinews")) for row in rows)


def test_requests_keep_their_copies_and_no_translation_from_swahili(upstream):
    files = {
        "eng/train": [("Wake me", "train-0", {"language": "hau"}), ("Set a bell", "train-1", {"language": "swa"})],
        "eng/test": [("Wake me", "test-hau-0", {}), ("Set a bell", "test-swa-1", {})],
        "swa/train": [("Weka kengele", "train-0", {})],
        "swa/dev": [("Niamshe\u2028kesho", "dev-0", {})],
        "swa/test": [("Zima kengele", "test-0", {})],
    }
    for name, rows in files.items():
        requests = ({"intent": "alarm", "text": text, "example_id": number} | more for text, number, more in rows)
        lines = "".join(json.dumps(request, ensure_ascii=False) + "\n" for request in requests)
        upstream.file(whole.INJONGO, f"InjongoIntent/{name}.jsonl", lines + "\n")
    assert contents(upstream.table("requests-en-sw")) == [
        ["en", "alarm", "Wake me"],
        ["en", "alarm", "Wake me"],
        ["sw", "alarm", "Niamshe\u2028kesho"],
        ["sw", "alarm", "Weka kengele"],
        ["sw", "alarm", "Zima kengele"],
    ]


@pytest.mark.parametrize("name", ["library-en-de", "titles-en-de"])
def test_a_collection_with_no_documents_is_reported(library, name, capsys):
    assert build.build(library.output, [name]) == [name]
    assert "no usable documents" in capsys.readouterr().err


def test_the_quick_collection_is_the_embedded_sample(tmp_path, documents):
    path = sample.write(None, tmp_path) / "collections" / f"{sample.NAME}.parquet"
    assert contents(pd.read_parquet(path)) == contents(documents)
    path.unlink()
    sample.write(None, tmp_path)
    assert path.exists()


def test_the_quick_collection_from_the_benchmark_data_has_no_translations(tmp_path):
    rows = [(f"p{n}", language, "ab"[n % 2], f"{n} {language}") for n in range(30) for language in debian.LANGUAGES]
    put(tmp_path / "matching/packages.parquet", pd.DataFrame(rows, columns=matching.COLUMNS).to_parquet())
    put(tmp_path / "keywords/tib-train.parquet", pd.DataFrame({"keywords": [["gnd:1"]] * 300}).to_parquet())
    put(tmp_path / "keywords/tib-subjects.csv", "uri,label_de\ngnd:1,Fluss\n")
    table = pd.read_parquet(sample.write(tmp_path, tmp_path / "quick") / "collections" / f"{sample.NAME}.parquet")
    assert sorted(int(text.split()[0]) for *_, text in contents(table)) == list(range(30))
    assert set(table["language"]) == {"de", "en", "ja"}


def test_the_tasks_can_be_read(tmp_path):
    build.build(tmp_path, [])
    tasks = ten_tasks(tmp_path)
    assert len(tasks) == 10
    assert tasks["reviews-en-ja"] == Task("reviews", ["en", "ja"], ["books", "dvd", "music"], 1000, 3000)


def test_downloads_and_tables_are_kept(wikinews, capsys):
    expected = wikinews.table("wikinews")
    wikinews.folder.rename(wikinews.folder.with_name("gone"))
    (wikinews.output / "matching/wikinews.parquet").unlink()
    assert wikinews.table("wikinews").equals(expected)
    (wikinews.output / "sources").rename(wikinews.output / "gone")
    capsys.readouterr()
    assert wikinews.table("wikinews").equals(expected)
    printed = capsys.readouterr().out
    assert "kept from an earlier run" in printed
    assert "Nishikawa" in printed


def test_a_failed_download_is_told_once_and_the_other_tables_are_built(wikinews, monkeypatch, capsys):
    arguments = ["-o", str(wikinews.output), "--tables", "tib-train", "tib-dev", "wikinews"]
    monkeypatch.setattr(sys, "argv", ["build", *arguments])
    with pytest.raises(SystemExit, match="Not built: tib-train, tib-dev"):
        build.main()
    printed = capsys.readouterr()
    (message,) = printed.err.splitlines()
    assert "Could not download" in message
    assert printed.out.count("9e6f2eac.tar.gz") == 1
    assert (wikinews.output / "matching/wikinews.parquet").exists()
    assert not (wikinews.output / "keywords").exists()


@pytest.mark.parametrize("failure", [None, URLError("timed out")])
def test_a_download_that_breaks_off_leaves_no_file(tmp_path, monkeypatch, failure):
    class Response(io.BytesIO):
        def __init__(self, request, timeout):
            super().__init__(b"half")
            self.headers = {"Content-Length": "8"}

        def read(self, size):
            if failure and self.tell():
                raise failure
            return super().read(size)

    monkeypatch.setattr(sources, "urlopen", Response)
    with pytest.raises(sources.DownloadError, match="timed out" if failure else "4 of 8 bytes"):
        sources.Sources(tmp_path).fetch("table.tsv", (tmp_path / "unused").as_uri())
    assert not list(tmp_path.iterdir())


def test_an_unreadable_source_is_reported(upstream, capsys):
    put(upstream.folder / "mvlearn.whl", "<html>Sign in to continue</html>")
    upstream.archive(matching.BIOGRAPHIES, {"README.md": "Moved."})
    assert build.build(upstream.output, ["digits", "wikipedia"]) == ["digits", "wikipedia"]
    assert capsys.readouterr().err.count("Could not read the source") == 2
