"""Records that stream through the spool and the workers give the arrays of records that are read at once."""

import numpy as np
import pytest

from crosstopic import InputError, KeywordRecommender
from crosstopic.inference.keywords.reranking.index import Index
from crosstopic.io.vocabulary_files import read_vocabulary
from crosstopic.keywords.preparing import prepare, select
from crosstopic.keywords.reading import training_batches
from crosstopic.keywords.settings import RecommenderSettings
from crosstopic.keywords.spooled import SpooledRecords
from crosstopic.keywords.tokenised import TokenisedRecords

SETTINGS = RecommenderSettings.of(KeywordRecommender().get_params())


def spooled(table, folder, vocabulary, n_files):
    paths = [folder / f"{number}.csv" for number in range(n_files)]
    for path, rows in zip(paths, np.array_split(np.arange(len(table)), n_files), strict=True):
        table.iloc[rows].to_csv(path, index=False)
    batches, _ = training_batches(paths, KeywordRecommender()._reader({}, labelled=True), None)
    return SpooledRecords(batches, read_vocabulary(vocabulary, None), None)


def prepared(records, vocabulary):
    selection = select(records.outline, read_vocabulary(vocabulary, None), 0)
    tokenised = TokenisedRecords(records.split(selection.records, SETTINGS.rules))
    analyser, topic_words, corpus = prepare(tokenised, selection, SETTINGS)
    index = Index.build(corpus.bags, corpus.indexed, corpus.keywords[corpus.indexed], len(analyser.languages))
    names = records.outline.holdings[:2], analyser.lexicon.words, topic_words, selection.vocabulary.keywords
    return names, [corpus.bags.words, corpus.bags.found, corpus.views.counts, corpus.keywords, *index[:-1]]


@pytest.fixture
def small_batches(monkeypatch):
    def shrink():
        monkeypatch.setattr("crosstopic.keywords.reading.BATCH", 10)
        monkeypatch.setattr("crosstopic.io.spools._IN_MEMORY", 1)
        monkeypatch.setattr("crosstopic.keywords.lexicon._MANY_STEMS", 1000)
        monkeypatch.setattr("crosstopic.inference.keywords.reranking.index._CHUNK", 16)
        monkeypatch.setattr("crosstopic.inference.keywords.reranking.index._BLOCK", 1000)

    return shrink


def test_many_batches_give_what_one_does(sample, vocabulary, tmp_path, small_batches):
    """Some records name no language, one has no keywords, and one has no text."""
    table = sample.drop(columns="id")
    table.loc[::7, "language"], table.loc[50, "keywords"], table.loc[120, ["title", "abstract", "authors"]] = "", "", ""
    names, matrices = prepared(whole := spooled(table, tmp_path, vocabulary, 1), vocabulary)
    small_batches()
    found_names, found = prepared(streamed := spooled(table, tmp_path, vocabulary, 6), vocabulary)
    assert found_names == names
    for one, expected in zip(found, matrices, strict=True):
        np.testing.assert_allclose(one.toarray(), expected.toarray(), rtol=1e-5)
    rows = np.array([299, 3, 120, 151])
    assert streamed.rows(rows).ids == ["300", "4", "121", "152"]
    assert streamed.rows(rows).parts.equals(whole.rows(rows).parts)


def test_an_id_in_two_batches_is_refused_with_both_places(sample, vocabulary, tmp_path, small_batches):
    small_batches()
    with pytest.raises(InputError, match=r"0\.csv, row 2 and .*2\.csv, row 11"):
        spooled(sample.iloc[[*range(29), 0]], tmp_path, vocabulary, 3)
