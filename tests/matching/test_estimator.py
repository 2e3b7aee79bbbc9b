"""The matcher as a Python object and as a file."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from safetensors.numpy import save_file
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from crosstopic import ClusterMatcher, InputError, ModelError, load
from crosstopic.io import model_files
from crosstopic.matching.evaluation import match_scores
from tests.planted import corpus, quick

FIXTURES = Path(__file__).parent / "fixtures"
FAST = {"method": "variational"}


def test_f_counts_only_pairs_in_different_languages():
    scores = match_scores(np.array([0, 0, 1, 0, 1, -1]), list("xxyxxy"), list("aaabbb"))
    # Found: 0-3, 1-3 and 2-4, of which the first two are right. Right: 0-3, 0-4, 1-3, 1-4 and 2-5.
    assert (scores["precision"], scores["recall"], scores["f"]) == pytest.approx((2 / 3, 2 / 5, 1 / 2))
    assert scores["one_cluster_f"] == pytest.approx(2 * 5 / (9 + 5))


def test_scikit_learns_conventions(matcher, documents):
    fresh = clone(matcher)
    assert fresh.get_params() == matcher.get_params()
    for use in (fresh.predict, fresh.transform, fresh.nearest, fresh.save):
        with pytest.raises(NotFittedError):
            use(documents)
    np.testing.assert_allclose(matcher.predict_proba(documents).sum(1), 1)
    assert matcher.transform(documents).shape == (300, matcher.n_topics_)


def test_topics_carry_a_classifier_from_one_language_to_another(matcher, documents):
    english, other = documents[documents["language"] == "en"], documents[documents["language"] != "en"]
    classifier = LogisticRegression().fit(matcher.transform(english), english["category"])
    assert classifier.score(matcher.transform(other), other["category"]) > 0.9


def test_a_pipeline_and_a_grid_search():
    table = corpus({"aa": [40] * 3})
    pipeline = make_pipeline(CountVectorizer(), ClusterMatcher(**FAST))
    search = GridSearchCV(pipeline, {"clustermatcher__n_clusters": [2, 3, 6]}, cv=2).fit(
        table["text"], table["category"]
    )
    assert search.best_params_ == {"clustermatcher__n_clusters": 3}
    assert search.best_score_ > 0.97


@pytest.mark.parametrize("kind", [polars.from_pandas, pyarrow.Table.from_pandas])
def test_polars_and_arrow_tables(matcher, documents, kind):
    np.testing.assert_array_equal(matcher.predict_proba(kind(documents)), matcher.predict_proba(documents))


def test_the_users_own_tokeniser(tmp_path):
    table = corpus({"aa": [30] * 3, "bb": [30] * 3})
    table["text"] = table["text"].str.upper().str.replace(" ", "_")
    matcher = quick(table, tokeniser=lambda text: text.split("_"))
    assert matcher.score(table, table["category"]) > 0.97
    assert matcher.topics_["word"].str.isupper().all()
    matcher.save(tmp_path / "model")
    with pytest.raises(InputError, match="tokeniser of your own"):
        load(tmp_path / "model").predict(table)


def test_a_document_gets_the_same_answer_alone_and_twice_over(matcher, documents):
    np.testing.assert_allclose(matcher.predict_proba(documents[7:8])[0], matcher.predict_proba(documents)[7], atol=1e-6)
    plain = documents[["language", "text"]]
    assert matcher.score(pd.concat([plain, plain])) == pytest.approx(matcher.score(plain))


@pytest.mark.parametrize(
    "options", [{}, {"n_topics": 1}, {"n_clusters": 1, "n_topics": 3}], ids=["default", "one topic", "twins"]
)
def test_pyldavis_and_the_report_have_the_same_topics(documents, options):
    matcher = quick(documents, **options)
    shown = matcher.to_pyldavis("ja")
    assert shown.to_dict()["topic.order"] == list(range(matcher.n_topics_))
    assert "NaN" not in shown.to_json()
    for topic, words in matcher.topics_[matcher.topics_["language"] == "ja"].groupby("topic"):
        listed = shown.topic_info[shown.topic_info["Category"] == f"Topic{topic}"].set_index("Term")
        assert listed["logprob"][words["word"].iloc[0]] == pytest.approx(np.log(words["probability"].iloc[0]), abs=0.01)
    assert matcher.report().count("<h3>Topic ") == matcher.n_topics_


def test_it_shows_itself_in_a_notebook(matcher):
    assert matcher.clusters_["words"][0] in matcher._repr_mimebundle_()["text/html"]
    assert "5 clusters" in matcher._repr_html_()
    assert "ClusterMatcher" in ClusterMatcher()._repr_html_()


@pytest.mark.parametrize("name", ["version-1", "version-1-paper"])
def test_a_model_of_format_version_1_assigns_what_it_did_when_it_was_written(name, tmp_path):
    matcher, expected = load(FIXTURES / f"{name}.safetensors"), pd.read_csv(FIXTURES / "documents.csv")
    matcher.save(tmp_path / "again")
    np.testing.assert_array_equal(load(tmp_path / "again").predict_proba(expected), matcher.predict_proba(expected))
    assert matcher.subclusters_.empty
    assert set(matcher.clusters_["status"]) <= {"matched", "alone", "doubtful"}
    np.testing.assert_allclose(matcher.predict_proba(expected)[:, 0], expected[name], atol=1e-4)
    assert matcher.to_arviz().posterior["log_joint"].shape == (2, 5)
    assert matcher.clusters_["words"][0].split()[0] in matcher.report()


def test_a_model_of_format_version_2_assigns_what_it_did_when_it_was_written():
    matcher = load(FIXTURES / "version-2.safetensors")
    (found,) = matcher.assign(pd.read_csv(FIXTURES / "documents.csv"))
    pd.testing.assert_frame_equal(found, pd.read_csv(FIXTURES / "version-2.csv"), check_dtype=False, atol=1e-4)
    assert "level 2" in matcher.report()


def test_a_model_of_format_version_3_assigns_what_it_did_when_it_was_written():
    new = pd.read_csv(FIXTURES / "documents.csv").replace({"language": {"en": "shop-a", "de": "shop-b"}})
    (found,) = (matcher := load(FIXTURES / "version-3.safetensors")).assign(new)
    pd.testing.assert_frame_equal(found, pd.read_csv(FIXTURES / "version-3.csv"), check_dtype=False, atol=1e-4)
    assert matcher.stop_words == ["book"]


def test_an_edited_model_of_format_version_4_assigns_what_it_did_when_it_was_written():
    (found,) = (matcher := load(FIXTURES / "version-4.safetensors")).assign(pd.read_csv(FIXTURES / "documents.csv"))
    expected = pd.read_csv(FIXTURES / "version-4.csv", dtype=dict.fromkeys(["cluster", "cluster_2"], "Int64"))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, atol=1e-4)
    assert len(matcher.summary_["edits"]) == 4
    assert "Renamed" in matcher.report()


def test_a_file_that_is_not_a_whole_model_says_which(matcher, tmp_path, monkeypatch):
    matcher.save(tmp_path / "model")
    (tmp_path / "truncated").write_bytes((tmp_path / "model").read_bytes()[:-100])
    save_file({"weights": np.zeros(3)}, tmp_path / "foreign")
    saved = model_files.read_model(tmp_path / "model")
    model_files.write_model(
        tmp_path / "misshapen", saved._replace(arrays=saved.arrays | {"phi": saved.arrays["phi"][1:]})
    )
    with monkeypatch.context() as later:
        later.setitem(model_files.FORMAT_VERSIONS, "matcher", model_files.FORMAT_VERSIONS["matcher"] + 1)
        matcher.save(tmp_path / "later")
    messages = {"foreign": "not a crosstopic model", "misshapen": "phi has the shape", "later": "a later"}
    for name, message in (messages | {"truncated": "truncated"}).items():
        with pytest.raises(ModelError, match=message):
            load(tmp_path / name)


def test_results_line_up_with_a_frames_own_index(matcher, documents):
    table = documents.drop(columns="id").sample(frac=1, random_state=0)
    fitted = quick(table)
    assert fitted.assignments_["id"].tolist() == list(map(str, table.index))
    assert table.assign(cluster=fitted.assignments_["cluster"])["cluster"].tolist() == fitted.labels_.tolist()
    assert next(matcher.assign(table)).index.equals(table.index)


def test_generators_and_bytes(matcher, documents):
    rows = (row for row in documents.to_dict("records"))
    assert len(ClusterMatcher(method="variational").fit_transform(rows)) == len(documents)
    assert (
        matcher.predict([text.encode() for text in documents["text"]]).tolist() == matcher.predict(documents).tolist()
    )


def test_only_function_words_and_the_users_own_are_stopped(documents):
    subjects = ["ai", "uk", "microsoft", "computer", "recht", "c++", "c#"]
    marked = documents["text"].mask(documents.index % 4 == 0, lambda texts: " ".join(subjects).upper() + " " + texts)
    own = quick(documents.assign(text=marked), stop_words=["Stars", "Sterne"]).model_.vectoriser.lexicon.own
    for language in ("en", "de"):
        assert {"ai", "uk", "microsoft", "computer", "recht", "c++", "c#"} <= set(own[language].words)
        assert not {"stars", "sterne", "with", "nicht"} & set(own[language].words)


def test_another_stemmer_changes_no_answer_on_known_words(matcher, documents, tmp_path, monkeypatch, messages):
    matcher.save(tmp_path / "model")
    before = matcher.predict_proba(documents)
    monkeypatch.setattr("crosstopic.text.rules.stems", lambda words, _: [f"{word}?" for word in words])
    monkeypatch.setattr("crosstopic.text.rules.version", lambda _: "99")
    np.testing.assert_allclose(load(tmp_path / "model").predict_proba(documents), before)
    assert "and this is 99" in messages[0]


@pytest.mark.parametrize("plot", ["plot_trace_dist", "plot_rank", "plot_dist"])
@pytest.mark.filterwarnings("ignore")
def test_arvizs_usual_plots(matcher, plot):
    import arviz

    assert getattr(arviz, plot)(matcher.to_arviz(), backend="none") is not None


def test_an_error_of_our_own_in_loading_is_not_called_damage(monkeypatch):
    monkeypatch.setattr("crosstopic.matching.saving.Topics", None)
    with pytest.raises(AttributeError):
        load(FIXTURES / "version-2.safetensors")


@pytest.mark.slow
def test_the_sweep_for_accelerators_finds_the_clusters_that_the_blocked_one_does(matcher, documents, monkeypatch):
    monkeypatch.setattr("crosstopic.matching.sampling.suits_a_device", lambda work: True)
    other = ClusterMatcher(n_sweeps=40).fit(documents.drop(columns="category"))
    assert "documents" not in other.summary_["diagnostics"]["acceptance"]
    assert np.mean(other.labels_ == matcher.labels_) > 0.9
