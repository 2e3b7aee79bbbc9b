"""Texts of any length, mixed holdings, a vocabulary alone, given keywords, hierarchies and an encoder."""

import io
from copy import copy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from crosstopic import InputError, KeywordRecommender, load
from crosstopic.keywords.passages import passages
from crosstopic.text import encoders

CLASSES = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <urn:> .
:arts skos:prefLabel "arts"@en ; skos:notation "7" ; skos:narrower :music .
:music skos:prefLabel "music"@en ; skos:notation "78.00" ; skos:related :dance .
:dance skos:prefLabel "dance"@en ; skos:broader :arts .
"""


def best(recommender, records, limit=1, **options):
    return recommender.suggest(records, limit, **options)["keyword"].tolist()


def english(sample, keyword):
    return sample[(sample["language"] == "en") & sample["keywords"].str.contains(keyword)]["abstract"].tolist()


def test_a_long_text_goes_by_its_whole_and_not_by_its_beginning(recommender, sample):
    preface, body = " ".join(english(sample, "football")[:2]), " ".join(english(sample, "jazz") * 40)
    thesis = {"abstract_en": f"{preface} {body}"}
    assert "football" in best(recommender, [{"abstract_en": preface}], 3)
    assert {"jazz", "football"} & set(best(recommender, [thesis], 3)) == {"jazz"}
    together = recommender.suggest([{"title_en": "Football"}, thesis, {"abstract_en": body}]).loc[1]
    np.testing.assert_allclose(together["score"], recommender.suggest([thesis])["score"], atol=1e-4)


@pytest.mark.parametrize(("word", "n_words"), [("w{} ", 300), ("w{} ", 500_000), ("語", 3000)])
def test_passages_are_bounded_reach_the_end_and_cut_no_word(recommender, word, n_words):
    text = "".join(map(word.format, range(n_words))).strip()
    parts, owners, weights = passages(recommender._read([{"title_en": "Title", "abstract_en": text}]), 100)
    title, *pieces = parts["text"]
    assert (title, len(pieces)) == ("Title", len(owners))
    assert 1 < len(pieces) <= 64
    assert max(map(len, pieces)) < 650
    assert weights.sum() == pytest.approx(1)
    if n_words < 10_000:
        assert "".join(pieces) == text
    else:
        assert text.index(pieces[-1]) > 0.95 * len(text)
    assert all(piece.startswith(" w") for piece in pieces[1:]) or word == "語"


def test_long_records_are_analysed_a_few_at_a_time(recommender, held_out, monkeypatch):
    whole = recommender.suggest(held_out)
    monkeypatch.setattr("crosstopic.keywords.model._BLOCK_LENGTH", 3000)
    blocks = list(recommender.model_.blocks(recommender._read(held_out)))
    assert len(blocks) > 1
    assert all(block.lengths.sum() <= 3000 for block in blocks)
    pd.testing.assert_frame_equal(recommender.suggest(held_out), whole, atol=1e-4)


@pytest.mark.slow
def test_a_few_long_texts_among_titles_help_and_unindexed_records_are_kept(training, held_out, one_fold, tmp_path):
    def long(records):
        return records.assign(abstract=(records["abstract"] + " ") * 12)

    texts, titles = (
        pd.concat([long(training[:55]), training[55:60].assign(abstract="A note.")]),
        training[60:].drop(columns="abstract"),
    )
    paths = [tmp_path / f"{name}.csv" for name in "abc"]
    for path, table in zip(paths, (titles, texts, held_out[["language", "title"]]), strict=True):
        table.to_csv(path, index=False)
    mixed = KeywordRecommender().fit(paths)
    assert sorted(mixed.model_.record_ids) == sorted(training["id"])
    assert mixed.model_.learned.holdings.ids == texts["id"].tolist()
    assert mixed.keywords_["records"].sum() == training["keywords"].str.count(";").sum() + len(training)
    (without := copy(mixed)).model_ = replace(mixed.model_, learned=None)
    assert mixed.score(long(held_out)) > without.score(long(held_out)) + 0.03
    assert mixed.score(held_out.drop(columns="abstract")) > without.score(held_out.drop(columns="abstract")) - 0.02


def test_a_vocabulary_alone_serves_every_command(vocabulary, held_out, command, tmp_path):
    vocabulary.to_csv(tmp_path / "vocabulary.csv", index=False)
    held_out.to_csv(records := tmp_path / "records.csv", index=False)
    path = tmp_path / "model"
    assert command("train", "--vocabulary", tmp_path / "vocabulary.csv", "-o", path)[0] == 0
    for arguments in (["evaluate", path, records], ["topics", path], ["report", path, "-o", tmp_path / "page.html"]):
        assert command(*arguments)[0] == 0
    model = load(path)
    assert best(model, ["Jazz for everyone", {"title_de": "Fußballvereine"}, {"title_ja": "ジャズの名盤"}]) == [
        "jazz",
        "football",
        "jazz",
    ]
    assert model.score(held_out) > 0.6
    assert model.suggest(["The minutes of the committee were approved without any changes."], threshold=0.1).empty
    status, _, told = command("train", "-o", path)
    assert (status, "or a vocabulary with labels" in told) == (2, True)
    with pytest.raises(InputError, match="needs records"):
        KeywordRecommender(vocabulary=vocabulary, method="paper").fit()


def test_labels_that_name_no_language_are_read_in_the_one_given():
    model = KeywordRecommender(vocabulary={"a": "kirjastot", "b": "koirat"}, language="Finnish").fit()
    assert (model.languages_, best(model, [{"title_fi": "Kirjastossa"}])) == (["fi"], ["a"])
    with pytest.raises(InputError, match="no language"):
        KeywordRecommender(vocabulary={"a": "b"}, language="Elvish of the woods").fit()


def test_a_classification_has_its_notations_and_relations(command, tmp_path):
    (tmp_path / "classes.ttl").write_text(CLASSES, "utf-8")
    command("train", "--vocabulary", tmp_path / "classes.ttl", "-o", tmp_path / "model")
    printed = command("suggest", tmp_path / "model", "--text", "Music", "--limit", 1, "--reasons")[1]
    assert pd.read_csv(io.StringIO(printed), dtype=str).iloc[0, -1:].to_dict() == {"notation": "78.00"}
    vocabulary = load(tmp_path / "model").model_.vocabulary
    assert vocabulary.broader == {"urn:dance": ["urn:arts"], "urn:music": ["urn:arts"]}
    assert vocabulary.related == {"urn:dance": ["urn:music"], "urn:music": ["urn:dance"]}


@pytest.mark.parametrize(("method", "gain"), [("recommender", 1.5), ("paper", 1)])
def test_a_given_keyword_points_to_the_rest_and_is_not_suggested(request, method, gain, held_out):
    """The title says nothing, so only the given keyword can help."""
    model, known = request.getfixturevalue(method), held_out["keywords"].str.split(";")
    records = pd.DataFrame({"title_en": "A new book", "given": known.str[0]})

    def n_right(table):
        table = table[table["keyword"].to_numpy() != records["given"][table.index].to_numpy()].groupby("record").head(3)
        return sum(keyword in known[record] for record, keyword in table["keyword"].items())

    completed = model.suggest(records, 39)
    assert not (completed["keyword"].to_numpy() == records["given"][completed.index].to_numpy()).any()
    assert n_right(completed) > gain * n_right(model.suggest(records.drop(columns="given")))


def test_keywords_are_given_by_label_and_by_option(model_file, command):
    status, printed, told = command("suggest", model_file, "--text", "Jazz", "--given", "Musik", "--given", "polka")
    expected = load(model_file).suggest([{"text": "Jazz", "given": ["music"]}])
    assert (status, pd.read_csv(io.StringIO(printed))["keyword"].tolist()) == (0, expected["keyword"].tolist())
    assert "music" not in expected["keyword"].tolist()
    assert "not in the model: polka" in told


@pytest.mark.slow
def test_an_encoder_finds_keywords_that_share_no_word_with_the_text(
    vocabulary, training, one_fold, monkeypatch, tmp_path
):
    """The stand-in knows each label's and each sample text's keywords, and that a foreign word means chess."""
    numbers = {name: at for at, name in enumerate([*vocabulary["uri"], "chess"])}
    meanings = {label: [row[0]] for row in vocabulary.to_numpy() for label in row[1:]} | {
        "chess": ["chess"],
        "shakki": ["chess"],
    }
    for field in ("title", "abstract"):
        meanings |= dict(zip(training[field], training["keywords"].str.split(";"), strict=True))

    def encode(texts, **_):
        return np.array([np.isin(list(numbers), meanings.get(text, [])) + 0.01 for text in texts])

    monkeypatch.setattr(encoders, "_model", lambda _: SimpleNamespace(max_seq_length=128, encode=encode))
    labels = pd.concat([vocabulary, pd.DataFrame({"uri": ["chess"], "label_en": "chess"})])
    alone = KeywordRecommender(vocabulary=vocabulary, encoder="stand-in").fit().update_vocabulary(labels)
    alone.save(tmp_path / "model")
    assert best(load(tmp_path / "model"), [{"title_fi": "shakki"}]) == ["chess"]
    assert not best(KeywordRecommender(vocabulary=labels).fit(), [{"title_fi": "shakki"}])
    trained, title = KeywordRecommender(vocabulary=vocabulary, encoder="stand-in").fit(training), "A new book"
    scores = []
    for meant in ("jazz", "football"):
        meanings[title] = [meant]
        scores.append(trained.suggest([{"title_en": title}], 39).set_index("keyword")["score"]["jazz"])
    assert scores[0] > 3 * scores[1]
