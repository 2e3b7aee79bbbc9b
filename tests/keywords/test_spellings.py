"""From what records call their keywords to the keywords."""

from crosstopic.io.vocabulary import Vocabulary
from crosstopic.io.vocabulary_files import read_vocabulary
from crosstopic.keywords.spellings import one_spelling, resolved

VOCABULARY = read_vocabulary({"1": "AIDS", "2": "aids", "3": "jazz", "4": "Art, Modern", "5": "Art"})


def test_free_keywords_take_their_commonest_spelling():
    given = [
        ["Annotation sémantique", "d’avis"],
        ["annotation sémantique", "d'avis"],
        ["annotation sémantique", "D'avis"],
    ]
    assert {tuple(some) for some in one_spelling([*given, ["d'avis"]], Vocabulary())[:3]} == {
        ("annotation sémantique", "d'avis")
    }


def test_a_vocabulary_keeps_apart_what_it_lists_apart():
    assert resolved([["AIDS"], ["aids"], ["Jazz"], ["Aids"]], VOCABULARY) == [["1"], ["2"], ["3"], ["Aids"]]


def test_commas_split_where_the_vocabulary_shows_that_they_must():
    given = [["jazz, Art"], ["Art, Modern"], ["Art, Greek", "jazz"]]
    assert resolved(given, VOCABULARY) == [["3", "5"], ["4"], ["Art, Greek", "3"]]


def test_commas_split_where_the_column_shows_it(sample):
    lists = [[name.strip() for name in cell.split(";")] for cell in sample["keywords"]]
    assert resolved([[", ".join(names)] for names in lists], Vocabulary()) == lists
    headings = [
        ["Art, Modern"],
        ["Art, Greek"],
        ["Music, German"],
        ["Washington, George, 1732-1799"],
        ["1,2,3-triazole"],
    ]
    assert resolved(headings, Vocabulary()) == headings
