"""The paper's preprocessing, and each model that it discusses, on planted data."""

import shutil
from dataclasses import replace

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from experiments.keywords.baselines.networks import kumaraswamy_divergence
from experiments.keywords.comparison import METHODS
from experiments.keywords.protocol import folds, measure, preprocess
from tests.planted import corpus


@pytest.fixture(scope="module")
def split():
    """Four pairs of keywords, each with its own words in both languages."""
    table = corpus({"aa": [40] * 4, "bb": [40] * 4}, shared=0)
    keywords = [[number, number + 4] for number in table["category"]]
    records = table.assign(title=table["text"].str[:89], abstract=table["text"], keywords=keywords)
    return next(folds(preprocess(records, ["aa", "bb"], 2)))


def test_the_preprocessing_is_the_papers():
    titles = ["The running cats everywhere", "A cat runs everywhere", "Cats ran everywhere", "Dogs everywhere", "Cats"]
    keywords = [["a"], ["a", "b"], ["a"], ["a"], ["c"]]
    records = pd.DataFrame({"language": "en", "title": titles, "abstract": "zebra", "keywords": keywords})
    bagged = preprocess(records, ["en"], 1)
    assert bagged.words == ["cat", "run"]  # stems on more than one record and at most 80%
    assert bagged.merged().toarray().tolist() == [[1, 1], [1, 1], [1, 0]]
    assert bagged.keywords.toarray().tolist() == [[1]] * 3


def test_each_record_is_tested_once_and_never_trained_on_then(split):
    whole = split[0]
    parts = [(train.merged().sum(), test.merged().sum()) for train, test in folds(whole)]
    assert [train + test for train, test in parts] == [whole.merged().sum()] * 5
    assert sum(test for _, test in parts) == whole.merged().sum()


@pytest.mark.parametrize("method", ["LDA", "labelled LDA", "PLDA", "PLTM", "LDA-VAE", "ProdLDA", "SB-VAE", "JMVAE"])
@pytest.mark.slow
def test_a_model_finds_the_planted_keywords_and_topics(method, split):
    if method == "PLTM" and not shutil.which("mallet"):
        pytest.skip("MALLET is not installed")
    model = METHODS[method](split[0], 12, 0)
    scores = measure(model, *split)
    best = model.predict(replace(split[1], keywords=0 * split[1].keywords))[1].argmax(1)
    assert split[1].keywords[np.arange(len(best)), best].mean() > 0.95  # by chance, a quarter
    assert scores["ndcg@10_by_nearest"] > 0.95
    assert scores["coherence"] > 0.1
    np.testing.assert_allclose(model.theta.sum(1), 1, rtol=1e-3)


def test_the_stick_breaking_divergence_is_right_where_the_series_is_not():
    nodes = (jnp.arange(4000) + 0.5) / 4000
    assert kumaraswamy_divergence(jnp.array(0.5), jnp.array(0.5), 5, nodes) == pytest.approx(4.65, abs=0.01)
    assert kumaraswamy_divergence(jnp.array(1.0), jnp.array(5.0), 5, nodes) == pytest.approx(0, abs=0.001)
