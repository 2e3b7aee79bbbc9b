"""Names of languages, and which one a text is in."""

import pandas as pd

from crosstopic.keywords.records import as_records
from crosstopic.text.identification import likely_languages
from crosstopic.text.languages import read_as
from crosstopic.text.stems import stop_words


def test_records_that_name_no_language_are_given_their_own(sample: pd.DataFrame) -> None:
    records = as_records(sample.drop(columns="language"))
    guessed = records.identified({name: stop_words(name) for name in likely_languages(*records.undeclared())})
    assert guessed.languages == sample["language"].tolist()


def test_a_variety_is_read_as_a_known_one_but_a_name_that_is_no_tag_is_not():
    known = ["en-US", "en-GB", "no", "shop-a", "fil"]
    given = ["en-GB", "en", "en_AU", "nb", "fil-PH", "shop-b", "de"]
    assert read_as(given, known) == ["en-GB", "en-US", "en-US", "no", "fil", "shop-b", "de"]
