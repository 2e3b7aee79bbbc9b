"""Names of languages, and which one a text is in."""

import numpy as np
import pandas as pd
import pytest

from crosstopic.text import identification
from crosstopic.text.identification import find_languages, identify, identify_named, probabilities
from crosstopic.text.languages import closest, language_key, spell_languages


@pytest.mark.parametrize(
    ("key", "names"),
    [
        ("en", ["EN", "en ", "eng", "en_US", "en-GB", "English", "English (US)", "eng||en"]),
        ("de", ["ger", "deu", "German", "Deutsch", "allemand"]),
        ("ja", ["jpn", "Japanese", "日本語"]),
        ("no", ["no", "nb", "nob", "Norwegian"]),
        ("sw", ["swa", "swh", "Swahili"]),
        ("zh", ["chi", "cmn", "zh-CN", "zh-Hans"]),
        ("zh-Hant", ["zh-TW", "zh_Hant", "Traditional Chinese"]),
        ("und", ["", " ", "und", "mul", "qme", "Unknown", "English; French"]),
    ],
)
def test_codes_and_names_of_one_language(key, names):
    assert set(map(language_key, names)) == {key}


@pytest.mark.parametrize("name", ["shop-a", "export", "english news", "en-news", "male", "raw"])
def test_other_names_stay_names(name):
    assert language_key(name) == name


def test_a_language_keeps_its_one_tag_and_otherwise_gets_the_plainest():
    given = ["pt-BR", "en-US", "en-GB", "ger", "Shop-A", "shop-a", "Shop-A"]
    assert spell_languages(given) == ["pt-BR", "en", "en", "de", "Shop-A", "Shop-A", "Shop-A"]


def test_the_closest_known_name():
    known = ["en-US", "en-GB", "nb", "shop-a", "zh-hans", "zh-hant"]
    given = ["en-GB", "English", "no", "nn", "zh-TW", "zh", "shop-b", "de"]
    assert [closest(name, known) for name in given] == ["en-GB", "en-US", "nb", "nb", "zh-hant", "zh-hans", None, None]


def test_texts_get_their_languages(sample):
    texts = sample["abstract"].tolist()
    assert identify(texts, find_languages(texts)) == sample["language"].tolist()


def test_short_titles_do_not_bring_in_languages_that_the_collection_lacks(sample):
    assert set(find_languages(sample["title"].tolist())) == {"en", "de", "ja"}


def test_african_languages(data):
    news = pd.read_parquet(data / "matching/news.parquet").sample(500, random_state=0)
    texts = news["text"].tolist()
    assert (news["language"] == identify(texts, find_languages(texts))).mean() > 0.98


@pytest.mark.parametrize(
    ("name", "agrees"), [("de", True), ("German", True), ("en", False), ("new", False), ("ti", False)]
)
def test_a_name_stands_where_the_text_agrees(sample, name, agrees):
    texts = sample.query("language == 'de'")["abstract"].tolist()
    assert identify_named(texts, name) == (None if agrees else ["de"] * len(texts))


def test_a_language_that_the_identifier_lacks_keeps_its_name():
    assert identify_named(["ሰላም ከመይ ኣለኹም፣ ሎሚ መዓልቲ ጽቡቕ እዩ። ኣብ ኣስመራ ብዙሓት ሰባት ይነብሩ።"] * 5, "ti") is None


def test_a_text_in_none_of_the_languages_asked_for():
    text = "Das ist nicht der Hund, den wir seit gestern suchen."
    assert probabilities(text, ["en", "fi", "sv"])[-1] > 0.9
    assert probabilities(text, ["en", "de"])[1] > 0.9


@pytest.mark.parametrize("language", ["ha", "so"])
def test_a_language_that_the_identifier_lacks_is_not_divided_among_its_neighbours(data, language, monkeypatch):
    news = (
        pd.read_parquet(data / "matching/news.parquet").groupby("language")["text"].agg(lambda some: list(some[:200]))
    )
    known = np.array(identification._languages()) != language
    whole = identification.likelihoods
    monkeypatch.setattr(identification, "likelihoods", lambda texts: whole(texts) * known)
    assert len(find_languages(news[language])) == 1
    assert len(find_languages(news[language] + news["en"] + news["fr"])) == 3
