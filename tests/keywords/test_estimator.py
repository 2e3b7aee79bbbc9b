"""The recommender among other Python libraries."""

import io

import numpy as np
import pandas as pd
import polars
import pyarrow
import pytest
from scipy import sparse
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from crosstopic import InputError, KeywordRecommender, load
from crosstopic.io.sources import Reader
from crosstopic.keywords.reading import record_batches, record_columns


@pytest.mark.parametrize("kind", [polars.from_pandas, pyarrow.Table.from_pandas])
def test_polars_and_arrow_tables(recommender, held_out, kind):
    pd.testing.assert_frame_equal(recommender.suggest(kind(held_out)), recommender.suggest(held_out))


def test_pyldavis_and_the_notebook_have_its_topics(recommender):
    shown, topics = recommender.to_pyldavis("de"), recommender.topics_.query("language == 'de' and rank == 1")
    assert shown.to_dict()["topic.order"] == list(topics["topic"])
    for topic in topics.itertuples():
        assert topic.word in set(shown.topic_info["Term"][shown.topic_info["Category"] == f"Topic{topic.topic}"])
        assert topic.word in recommender._repr_html_()


@pytest.mark.usefixtures("one_fold")
@pytest.mark.slow
def test_a_grid_search_over_a_pipeline_with_the_users_tokeniser(tmp_path):
    """Only the signs tell the keywords apart, and the built-in splitting drops signs."""
    signs = np.array(["+++", "---", "***"])[np.arange(45) % 3]
    texts, keywords = (
        [f"paper {sign} note{number % 4}" for number, sign in enumerate(signs)],
        [[f"urn:{ord(s[0])}"] for s in signs],
    )
    pipeline = make_pipeline(FunctionTransformer(list), KeywordRecommender())
    grid, split = {"keywordrecommender__tokeniser": [None, str.split]}, [(np.arange(36), np.arange(36, 45))]
    search = GridSearchCV(pipeline, grid, cv=split, refit=True).fit(texts, keywords)
    assert search.best_params_ == {"keywordrecommender__tokeniser": str.split}
    assert search.best_score_ == 1
    search.best_estimator_[-1].save(tmp_path / "model")
    with pytest.raises(InputError, match="tokeniser of your own"):
        load(tmp_path / "model").suggest(texts)
    assert load(tmp_path / "model").set_params(tokeniser=str.split).score(texts, keywords) == 1


@pytest.mark.usefixtures("one_fold")
@pytest.mark.slow
def test_a_count_matrix():
    kinds = np.arange(45) % 3
    counts = sparse.csr_array(np.random.default_rng(0).poisson(0.2 + 3 * np.eye(3)[kinds].repeat(4, axis=1)))
    keywords = [[f"urn:{kind}"] for kind in kinds]
    recommender = KeywordRecommender().fit(counts[:36], keywords[:36])
    assert recommender.score(counts[36:], keywords[36:]) > 0.9
    with pytest.raises(InputError, match="a matrix of 13 columns"):
        recommender.suggest(np.ones((1, 13)))


def test_suggest_streams_its_files(command, model_file, held_out, tmp_path, monkeypatch):
    for name in "abc":
        held_out.drop(columns="id").to_csv(tmp_path / f"{name}.csv")
    whole = command("suggest", model_file, *sorted(tmp_path.iterdir()), "--limit", 1)[1]
    monkeypatch.setattr("crosstopic.keywords.reading.BATCH", 10)
    assert len(list(record_batches(sorted(tmp_path.iterdir()), Reader(record_columns({}, {}, labelled=False))))) == 3
    streamed = command("suggest", model_file, *sorted(tmp_path.iterdir()), "--limit", 1)[1]
    pd.testing.assert_frame_equal(*(pd.read_csv(io.StringIO(text)) for text in (whole, streamed)), atol=1e-4)
