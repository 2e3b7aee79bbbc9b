"""Text to words and subwords."""

import pytest

from crosstopic.text.subwords import cognate_keys, compound_pieces
from crosstopic.text.words import column_matrix, concatenate, tokenise


@pytest.mark.parametrize(
    ("text", "language", "words"),
    [
        ("हिन्दी भाषा", "hi", ["हिन्दी", "भाषा"]),
        ("น้ำดื่ม", "th", ["น้ำ", "ดื่ม"]),
        ("猫が音楽を聴く", "ja", ["猫", "が", "音楽", "を", "聴く"]),
        ("我们喜欢音乐", "zh", ["我们", "喜欢", "音乐"]),
        ("İSTANBUL ILIK", "tr", ["istanbul", "ılık"]),
        ("L'économie", "fr", ["économie"]),
        ("ＤＶＤ", "ja", ["dvd"]),
        ("e\u0301te\u0301 été", "fr", ["été", "été"]),
        ("<p class='x'>a &amp; b</p> https://example.org/c", "en", ["a", "b"]),
        (
            "<i>law</i>&notice a<b then c=d, and e>f",
            "en",
            ["law", "notice", "a", "b", "then", "c", "d", "and", "e", "f"],
        ),
        ("vector<int><br>", "en", ["vector", "int"]),
        ("C++, C# and C abc++", "en", ["c++", "c#", "and", "c", "abc"]),
        ("за\u0301мок", "ru", ["замок"]),
        ("كَتَبَ كـتـب كتب", "ar", ["كتب"] * 3),
        ("クローンとミキサ", "ja", ["クローン", "と", "ミキサ"]),
    ],
)
def test_words_in_any_script(text, language, words):
    found = tokenise([text], language)
    assert [found.words[token] for token in found.tokens] == words


def test_cognates_share_a_key_across_scripts_and_other_words_do_not():
    police = set(cognate_keys("police", 5))
    assert police & set(cognate_keys("polska", 5)) == set()
    assert set(cognate_keys("demokratie", 5)) & set(cognate_keys("democracy", 5)) & set(cognate_keys("демократия", 5))
    assert cognate_keys("b52x", 5) == ()


def test_a_compound_is_split_into_its_commoner_parts():
    frequency = {"wasser": 50, "kraftwerk": 20, "kraft": 30, "werk": 40}
    assert compound_pieces(frequency, "wasserkraftwerk") == ("wasser", "kraftwerk", "kraft", "werk")
    assert compound_pieces(frequency | {"wasserkraftwerk": 1000}, "wasserkraftwerk") == ()


def test_words_go_to_their_keys_columns_and_unknown_keys_to_none():
    found = column_matrix([("b", "x", "a"), (), ("x",), ("b",)], {"a": 0, "b": 1})
    assert found.toarray().tolist() == [[1, 1], [0, 0], [0, 0], [0, 1]]


def test_many_texts_get_the_words_that_each_gets_alone():
    """Among many, plain letters skip Unicode's rules. This has every such letter, and every way to miss being plain."""
    letters = [chr(code) for code in range(0x41, 0x500)]
    around = ["{}", "({}),", "«{}».", "{}:x", "x.{}", "-{}-", "l'{}", "{}’s", "{}1", "{}_", "{}#", "{}" + "a" * 62]
    texts = [" ".join(form.format(f"a{letter}") for form in around) + f" {letter} ..." for letter in letters]
    together = tokenise(texts, "fr")
    alone = concatenate(tokenise(texts[at : at + 20], "fr") for at in range(0, len(texts), 20))
    assert together.words == alone.words
    assert (together.tokens.tolist(), together.starts.tolist()) == (alone.tokens.tolist(), alone.starts.tolist())
