"""What a trained recommender gives."""

import copy
import pickle
from dataclasses import replace
from typing import Any

import jax.monitoring
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import ndcg_score

from crosstopic import InputError, KeywordRecommender, load
from crosstopic.io.vocabulary_files import read_vocabulary
from crosstopic.keywords.reasons import Reasons

JAZZ = {"language": "en", "title": "Jazz standards", "abstract": "Improvisation and swing for saxophone and piano."}


def _right(table: pd.DataFrame, records: pd.DataFrame) -> np.ndarray:
    known = records["keywords"].str.split(";")
    return np.array([keyword in known[record] for record, keyword in table["keyword"].items()])


def _set_f1(sets: list[Any], records: pd.DataFrame) -> float:
    pairs = zip(map(set, sets), records["keywords"].str.split(";").map(set), strict=True)
    return float(np.mean([2 * len(guess & known) / (len(guess) + len(known)) for guess, known in pairs]))


@pytest.mark.parametrize("method", ["recommender", "paper"])
def test_both_methods_beat_the_commonest_keywords_in_every_language(
    request: pytest.FixtureRequest, method: str, training: pd.DataFrame, held_out: pd.DataFrame
) -> None:
    commonest = training["keywords"].str.split(";").explode().mode()[0]
    best = request.getfixturevalue(method).suggest(held_out, limit=1)
    ours = pd.Series(_right(best, held_out)).groupby(held_out["language"]).mean()
    baseline = held_out["keywords"].str.contains(commonest).groupby(held_out["language"]).mean()
    assert (ours > baseline + 0.2).all(), (ours, baseline)


def test_suggestions_are_ranked_limited_and_cut_off(recommender: KeywordRecommender, held_out: pd.DataFrame) -> None:
    table = recommender.suggest(held_out, limit=4)
    assert table.columns.tolist() == ["id", "rank", "keyword", "label", "score"]
    assert table["id"].tolist() == held_out["id"].repeat(4).tolist()
    assert table["rank"].tolist() == [1, 2, 3, 4] * len(held_out)
    assert (np.diff(table["score"].to_numpy().reshape(-1, 4)) <= 0).all()
    pd.testing.assert_frame_equal(recommender.suggest(held_out, limit=4, threshold=0.5), table[table["score"] >= 0.5])


def test_scores_are_probabilities(recommender: KeywordRecommender, held_out: pd.DataFrame) -> None:
    """Within four standard errors in each band, which a calibrated model misses about once in 5,000 times."""
    table = recommender.suggest(held_out, limit=39).assign(right=lambda table: _right(table, held_out))
    for _, band in table.groupby(pd.cut(table["score"], [0, 0.1, 0.5, 1]), observed=False):
        error = np.sqrt(np.sum(band["score"] * (1 - band["score"])))
        assert abs(band["right"].sum() - band["score"].sum()) < 4 * error


@pytest.mark.parametrize("method", ["recommender", "paper"])
def test_a_record_gets_the_same_alone_as_in_a_batch(
    request: pytest.FixtureRequest, method: str, held_out: pd.DataFrame
) -> None:
    model = request.getfixturevalue(method)
    together = model.suggest(held_out, limit=5).iloc[:30]
    alone = pd.concat([model.suggest(held_out.iloc[[row]], limit=5) for row in range(6)])
    assert alone["keyword"].tolist() == together["keyword"].tolist()
    np.testing.assert_allclose(alone["score"], together["score"], atol=1e-4)


@pytest.mark.parametrize("method", ["recommender", "paper"])
def test_the_best_set_beats_the_commonest_keywords(
    request: pytest.FixtureRequest, method: str, training: pd.DataFrame, held_out: pd.DataFrame
) -> None:
    model = request.getfixturevalue(method)
    table, sets = model.suggest(held_out, best_set=True), model.predict(held_out)
    assert table.groupby("record")["keyword"].agg(list).tolist() == sets
    assert len(set(map(len, sets))) > 1
    if method == "recommender":
        likely = model.suggest(held_out, limit=39).query("rank == 1 or score > 0.5")
        assert likely.groupby("record")["keyword"].agg(list).tolist() == sets
    commonest = training["keywords"].str.split(";").explode().value_counts().index
    baseline = max(_set_f1([commonest[:size]] * len(sets), held_out) for size in range(1, 10))
    assert _set_f1(sets, held_out) > baseline + 0.1


@pytest.mark.parametrize(
    "record",
    [
        {"title": "Jazz and swing", "language": "en"},
        {"abstract": "Improvisation im Jazz.", "language": "de"},
        {"title_ja": "ジャズ入門", "abstract_en": "Improvisation for the saxophone."},
        "ジャズの即興演奏とサックスの名盤を紹介する。",
    ],
)
def test_any_source_is_enough(recommender: KeywordRecommender, record: Any, messages: list[str]) -> None:
    assert "jazz" in recommender.suggest([record], limit=3)["keyword"].tolist()
    assert all(message.startswith("Identified the language") for message in messages)


def test_an_empty_record_gets_no_suggestion(recommender: KeywordRecommender, messages: list[str]) -> None:
    records = [{"language": "en", "title": title} for title in ("", "  ", "the of and", "Jazz", "qqqzzz xxyyx")]
    assert set(recommender.suggest(records)["id"]) == {"4"}
    assert messages == ["There is no suggestion for 4 of 5 records, with no word that the model knows."]
    assert [bool(keywords) for keywords in recommender.predict(records)] == [False, False, False, True, False]
    assert recommender.suggest([]).empty


def test_an_unseen_language_falls_back_on_shared_strings(recommender: KeywordRecommender, messages: list[str]) -> None:
    table = recommender.suggest([{"language": "fi", "title": "Suomalainen jazz ja sen tekijät"}], limit=2)
    assert "jazz" in table["keyword"].tolist()
    assert messages == ["Training had no records in 'fi', so only shared strings and labels speak for those."]


def test_labels_come_in_the_language_asked_for(recommender: KeywordRecommender) -> None:
    def label(record: dict[str, str], language: str | None) -> str:
        return str(recommender.suggest([record], language=language).set_index("keyword")["label"]["music"])

    assert [label(JAZZ, language) for language in (None, "JA", "de-CH")] == ["music", "音楽", "Musik"]
    assert label({"title_de": "Jazz"}, None) == "Musik"


def test_keywords_are_excluded_by_name_or_label(recommender: KeywordRecommender, messages: list[str]) -> None:
    everything = recommender.suggest([JAZZ], limit=7)["keyword"].tolist()
    rest = recommender.suggest([JAZZ], limit=5, exclude=["jazz", "Musik", "polka"])["keyword"].tolist()
    assert rest == [keyword for keyword in everything if keyword not in ("jazz", "music")]
    assert messages == ["1 of the keywords to exclude are not in the model: polka"]


def test_reasons_are_true(recommender: KeywordRecommender, training: pd.DataFrame) -> None:
    reason = recommender.suggest([JAZZ], reasons=True).set_index("keyword").loc["jazz"]
    assert reason["label_found"] == "jazz"
    assert "jazz" in reason["words"]
    assert all(word in f"{JAZZ['title']} {JAZZ['abstract']}".lower() for word in reason["words"])
    similar = training.set_index("id").loc[reason["similar_records"], "keywords"]
    assert similar.str.contains("jazz").tolist() == [True] * 3


def test_reasons_name_authors_as_the_record_does_and_have_no_filler_words(recommender):
    (block,) = recommender.model_.blocks(recommender._read([{"title": "The jazz of 1950", "authors": "Rehm, Georg"}]))
    assert sorted(set(Reasons(recommender.model_, block)._spellings(0).values())) == ["Rehm, Georg", "jazz"]


def test_a_vocabulary_update_renames_retires_and_adds(
    recommender: KeywordRecommender, vocabulary: pd.DataFrame, held_out: pd.DataFrame
) -> None:
    added = pd.DataFrame({"uri": ["volcanoes"], "label_en": ["volcano"], "label_de": ["Vulkan"]})
    update = pd.concat([added, vocabulary[vocabulary["uri"] != "fans"].iloc[::-1].replace("Musik", "Tonkunst")])
    updated = copy.copy(recommender).update_vocabulary(update)
    assert "fans" in recommender.suggest(held_out)["keyword"].tolist()
    assert "fans" not in updated.suggest(held_out)["keyword"].tolist()
    assert "Tonkunst" in updated.suggest([JAZZ], language="de")["label"].tolist()
    assert (
        updated.suggest([{"title_de": "Vulkane"}, {"title_en": "Volcanoes"}], 1)["keyword"].tolist()
        == ["volcanoes"] * 2
    )
    assert updated.score(held_out) > recommender.score(held_out) - 0.03
    assert "fans" in updated.update_vocabulary(vocabulary).suggest(held_out)["keyword"].tolist()


def test_texts_of_any_length_need_no_more_compiling(recommender: KeywordRecommender, training: pd.DataFrame) -> None:
    words, compiled = " ".join(training.query("language == 'en'")["abstract"]).split(), []

    def listen(event: str, duration_secs: float, **_: Any) -> None:
        compiled.append(event)

    recommender.suggest(" ".join(words[:20]))
    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        for length in np.geomspace(1, len(words), 30).astype(int):
            recommender.suggest(" ".join(words[:length]))
        assert not compiled
        jax.jit(lambda number: number + 1)(1)
        assert compiled, "the listener hears of compilations"
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


def test_topics_mean_the_same_in_every_language(recommender: KeywordRecommender, held_out: pd.DataFrame) -> None:
    theta = recommender.transform(held_out)
    np.testing.assert_allclose(theta.sum(1), 1, atol=1e-5)
    languages, categories = held_out["language"].to_numpy(), held_out["category"].to_numpy()
    nearest = np.argmax(np.sqrt(theta) @ np.sqrt(theta).T * (languages[:, None] != languages), 1)
    assert np.mean(categories[nearest] == categories) > 0.7  # chance is 0.2
    words = recommender.topics_.query("rank <= 10").groupby(["topic", "language"])["word"].agg(set).unstack()
    assert any("football" in row.en and "fußball" in row.de and "サッカー" in row.ja for row in words.itertuples())


def test_evaluation_agrees_with_the_suggestions(recommender: KeywordRecommender, held_out: pd.DataFrame) -> None:
    """Every score at every cut-off, overall and by language. A keyword that the model never saw counts as missed."""
    records = held_out.assign(keywords=held_out["keywords"] + ";never-seen")
    hits = _right(recommender.suggest(records, limit=10), records).reshape(-1, 10)
    n_right, scores = records["keywords"].str.split(";").map(len).to_numpy(), recommender.evaluate(records)
    ranked = np.c_[hits, np.arange(10) < (n_right - hits.sum(1))[:, None]]  # those that were missed come last
    for name, found in ({"all": scores["overall"]} | scores["languages"]).items():
        rows = (records["language"] == name).to_numpy() | (name == "all")
        for k in (1, 3, 5, 10):
            n_hits, order = hits[rows, :k].sum(1), np.tile(-np.arange(20), (rows.sum(), 1))
            assert found[f"precision@{k}"] == pytest.approx(np.mean(n_hits / k))
            assert found[f"recall@{k}"] == pytest.approx(np.mean(n_hits / n_right[rows]))
            assert found[f"f1@{k}"] == pytest.approx(np.mean(2 * n_hits / (k + n_right[rows])))
            assert found[f"ndcg@{k}"] == pytest.approx(ndcg_score(ranked[rows], order, k=k))


def test_shuffled_words_have_a_higher_perplexity_and_a_lower_coherence(
    recommender: KeywordRecommender, sample: pd.DataFrame
) -> None:
    real = sample.query("language == 'en'")[["language", "abstract", "keywords"]]
    words = np.random.default_rng(0).permutation(" ".join(real["abstract"]).split())
    shuffled = real.assign(abstract=list(map(" ".join, np.array_split(words, len(real)))))
    before, after = (recommender.evaluate(records)["overall"] for records in (real, shuffled))
    assert before["perplexity"] == pytest.approx(np.exp(-before["log_likelihood"]))
    assert 10 < before["perplexity"] < after["perplexity"] / 1.2
    assert before["coherence"] > after["coherence"] + 0.1


def test_frequent_and_rare_keywords_are_scored_apart(
    recommender: KeywordRecommender, held_out: pd.DataFrame, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr("crosstopic.keywords.evaluation.FREQUENT", 40)
    counts, scores = recommender.keywords_.set_index("keyword")["records"], recommender.evaluate(held_out)["keywords"]
    for kind, others in (("frequent", counts.index[counts <= 40]), ("rare", counts.index[counts > 40])):
        scored = held_out["keywords"].str.split(";").map(set(others).issuperset).eq(False)
        right = _right(recommender.suggest(held_out, limit=1, exclude=others), held_out)
        assert (scores[kind]["records"], scores[kind]["precision@1"]) == (scored.sum(), right[scored].mean())


def test_a_test_set_twice_over_scores_the_same(recommender: KeywordRecommender, held_out: pd.DataFrame) -> None:
    once, twice = (recommender.evaluate(pd.concat([held_out] * times))["overall"] for times in (1, 2))
    assert twice == pytest.approx(once | {"records": 2 * once["records"]})


def test_scikit_learn_s_conventions(recommender: KeywordRecommender) -> None:
    fresh = clone(recommender).set_params(n_topics=3)
    assert (fresh.get_params()["n_topics"], recommender.n_topics) == (3, None)
    with pytest.raises(NotFittedError):
        fresh.suggest([JAZZ])
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(recommender)).suggest([JAZZ]), recommender.suggest([JAZZ]))


@pytest.mark.parametrize("option", [{"limit": 0}, {"limit": 2.5}, {"threshold": 2}, {"threshold": float("nan")}])
def test_a_bad_option_is_named(recommender: KeywordRecommender, option: dict[str, Any]) -> None:
    with pytest.raises(InputError, match=f"`{next(iter(option))}` is"):
        recommender.suggest([JAZZ], **option)


def test_records_with_no_language_get_labels_in_one_and_the_same_keywords_in_any(recommender, held_out, messages):
    bare = held_out.drop(columns="language")
    found, declared = recommender.suggest(bare), recommender.suggest(held_out)
    assert found["keyword"].equals(declared["keyword"])
    assert found.groupby("keyword")["label"].nunique().max() == 1 < declared.groupby("keyword")["label"].nunique().max()
    assert messages[0].startswith("Identified the language of 60 records")
    english, german = (recommender.suggest(bare[["title"]], language=name) for name in ("eng", "German"))
    assert english.drop(columns="label").equals(german.drop(columns="label"))
    assert "Fußball" in set(german["label"]) - set(english["label"])


def test_suggestions_line_up_with_a_frames_own_index(recommender, held_out):
    table = held_out.drop(columns="id").set_axis([f"x{number}" for number in held_out.index])
    found = recommender.suggest(table, 1)
    assert found["id"].tolist() == found.index.tolist() == table.index.tolist()


def test_a_successor_inherits_what_was_learned(model_file, vocabulary, held_out, tmp_path):
    model, replaced = load(model_file), {"jazz": "new", "football": "music"}
    before = model.suggest(held_out, 64)
    current = read_vocabulary(vocabulary[~vocabulary["uri"].isin(list(replaced))]).with_keywords(["new"])
    model.update_vocabulary(replace(current, deprecated=list(replaced), successors=replaced)).save(tmp_path / "model")
    after = load(tmp_path / "model").suggest(held_out, 64)
    assert not after["keyword"].isin(list(replaced)).any()
    assert not after.duplicated(["id", "keyword"]).any()
    for old, new in replaced.items():
        sure = before[(before["keyword"] == old) & (before["score"] > 0.5)]
        sure = sure.merge(after[after["keyword"] == new], "left", "id")
        assert len(sure)
        assert (sure["score_y"] > sure["score_x"] - 0.1).all()
    assert model.score(held_out) > 0.7


def test_another_stemmer_changes_no_answer_on_known_words(model_file, training, monkeypatch):
    before = load(model_file).suggest(training[:20])
    monkeypatch.setattr("crosstopic.text.rules.stems", lambda words, _: [word[::-1] for word in words])
    pd.testing.assert_frame_equal(load(model_file).suggest(training[:20]), before)
