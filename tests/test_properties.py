"""What must hold for any input. The examples are seeded, and have few shapes, so that little is compiled."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from crosstopic import InputError, KeywordRecommender, load
from crosstopic.inference.matching import blocked, gibbs, split_merge, swaps
from crosstopic.inference.matching.state import init, lay_out, make_priors
from crosstopic.io.files import File
from crosstopic.io.formats import read_table
from crosstopic.io.headers import Required
from crosstopic.io.output import write_csv
from crosstopic.models.views import Views
from tests.planted import corpus, quick

MOVES = {
    "topics": jax.jit(gibbs.sample_topics),
    "clusters": jax.jit(gibbs.sample_clusters),
    "documents": jax.jit(blocked.sample_documents),
    "split_merge": jax.jit(split_merge.split_merge),
    "swaps": jax.jit(swaps.swap_language),
}
ANY_TEXT = st.text(st.characters()) | st.text("=+-@'\"\\,;\t\r\n<>&\0\ud800\u202eİ猫é a")  # lone surrogates too
IDS = st.lists(
    st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1).map(str.strip).filter(bool),
    min_size=40,
    max_size=40,
    unique=True,
)


def seeded(n_examples):
    """With no shrinking, which would fit hundreds of models."""
    return settings(derandomize=True, deadline=None, database=None, max_examples=n_examples, phases=[Phase.generate])


def fit_keywords(ids):
    table = corpus({"aa": [10, 10], "bb": [10, 10]})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("crosstopic.keywords.pipeline._ENOUGH_HELD_OUT", 1)
        return KeywordRecommender().fit(table.assign(id=ids, keywords="k" + table["category"].astype(str))), table


@pytest.fixture(scope="module")
def recommender():
    return fit_keywords(range(40))[0]


@pytest.mark.parametrize("move", MOVES)
@seeded(25)
@given(cells=arrays(int, 15, elements=st.integers(0, 7 * 8 - 1)), seed=st.integers(0, 2**31 - 1))
@pytest.mark.slow
def test_a_move_conserves_the_counts(move, cells, seed):
    """Fifteen tokens fall anywhere among seven documents and two views of four words."""
    views, rng = (
        Views.stack(np.hsplit(np.bincount(cells, minlength=7 * 8).reshape(7, 8), 2)),
        np.random.default_rng(seed),
    )
    tokens, priors = lay_out(views), make_priors(3, 2, 2)
    clusters = np.r_[[[1, 1]], rng.integers(2, size=(6, 2))]
    after = MOVES[move](jax.random.key(seed), init(tokens, clusters, rng.integers(3, size=(15, 2)), priors), tokens)
    recounted = init(tokens, np.asarray(after.clusters)[:7], np.asarray(after.topics)[:15].astype(int), priors)
    np.testing.assert_array_equal(after.document_topic_counts, recounted.document_topic_counts)
    for found, expected in zip(*map(jax.tree.leaves, (after.counts, recounted.counts)), strict=True):
        rows = min(len(found), len(expected))
        np.testing.assert_array_equal(found[:rows], expected[:rows])
        assert found.sum() == expected.sum()


@seeded(5)
@given(IDS)
def test_neither_other_ids_nor_saving_change_a_matcher(tmp_path_factory, ids):
    table, path = corpus({"aa": [10, 10], "bb": [10, 10]}), tmp_path_factory.mktemp("model") / "model"
    first, renamed = quick(table, 2), quick(table.assign(id=ids), 2)
    renamed.save(path)
    loaded = load(path)
    assert list(loaded.assignments_["id"]) == ids
    assert loaded.summary_ == first.summary_
    np.testing.assert_array_equal(loaded.assignments_["probability"], first.assignments_["probability"])
    np.testing.assert_array_equal(loaded.predict_proba(table), first.predict_proba(table))


@seeded(3)
@given(IDS)
@pytest.mark.slow
def test_neither_other_ids_nor_saving_change_a_recommender(tmp_path_factory, recommender, ids):
    (renamed, table), path = fit_keywords(ids), tmp_path_factory.mktemp("model") / "model"
    renamed.save(path)
    loaded = load(path)
    assert loaded.model_.record_ids == ids
    pd.testing.assert_frame_equal(loaded.suggest(table), recommender.suggest(table), check_exact=True)


@seeded(60)
@given(text=ANY_TEXT, language=ANY_TEXT)
def test_any_text_in_any_language_gets_probabilities_or_none(matcher, text, language):
    assert matcher.predict_proba([{"text": text, "language": language}]).sum().round(6) in (0, 1)


@seeded(60)
@given(st.fixed_dictionaries(dict.fromkeys(["id", "title", "text", "authors", "language"], ANY_TEXT)))
def test_any_record_gets_probabilities_or_none(recommender, record):
    assert recommender.suggest([record], reasons=True)["score"].between(0, 1).all()


@seeded(12)
@given(st.lists(st.fixed_dictionaries(dict.fromkeys(["id", "text", "language"], ANY_TEXT)), min_size=1, max_size=3))
def test_any_documents_among_ordinary_ones_are_written_out_or_refused_clearly(tmp_path_factory, rows):
    table, folder = corpus({"aa": [10, 10], "bb": [10, 10]}), tmp_path_factory.mktemp("any")
    try:
        matcher = quick(pd.concat([table, pd.DataFrame(rows, dtype=object)]), 2)
    except InputError as error:
        assert ", row 4" in str(error)  # noqa: PT017
        return
    write_csv(matcher.assignments_, folder / "a.csv")
    (folder / "a.html").write_text(matcher.report(), "utf-8")
    assert len(pd.read_csv(folder / "a.csv", engine="python")) == len(table) + len(rows)


@seeded(60)
@given(st.lists(st.text(), min_size=1, max_size=4))
def test_any_text_survives_a_file(tmp_path_factory, texts):
    table, path = pd.DataFrame({"language": "en", "text": texts}), tmp_path_factory.mktemp("any") / "a.csv"
    table.to_csv(path, encoding="utf-8-sig", index=False, lineterminator="\r\n")
    expected = [text.replace("\0", "").strip() for text in texts]
    assert [text.strip() for text in read_table(File.of(path), Required([["text"]]))["text"]] == expected
