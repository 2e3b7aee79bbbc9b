"""What users already know, and what they do next."""

import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from crosstopic import ClusterMatcher, InputError, load
from crosstopic.matching.evaluation import match_scores
from crosstopic.text import encoders
from tests.planted import corpus, f_score, quick

SIZES = {"aa": [40] * 6, "bb": [40] * 6}


@pytest.fixture(scope="module")
def table():
    """Six groups of one size and shape with nothing shared, which structure cannot match."""
    return corpus(SIZES, shared=0)


def examples(table, language, each=1):
    return table[table["language"] == language].groupby("category").head(each).sort_values("category")


def test_without_help_the_groups_are_found_but_not_matched_and_no_match_is_claimed(table):
    """The control for the tests below: what they gain is the matching alone."""
    matcher = quick(table, 6)
    for _, own in table.assign(cluster=matcher.labels_).groupby("language"):
        assert match_scores(own["cluster"].to_numpy(), own["category"], own["language"])["f"] > 0.97
    assert f_score(matcher, table) < 0.7
    assert matcher.summary_["tied_by_shared_words"] == []
    assert set(matcher.clusters_["status"]) == {"doubtful"}


@pytest.mark.parametrize("method", ["variational", "gibbs"])
def test_a_link_for_each_group_matches_them(table, method):
    ends = {f"id_{side}": list(examples(table, language)["id"]) for side, language in zip("ab", SIZES, strict=True)}
    links = pd.DataFrame(ends).assign(language_a="AA", language_b="bb")
    assert f_score(quick(table, 6, links=links, method=method, n_sweeps=10), table) > 0.97


def test_linked_documents_share_a_cluster_whatever_their_words(table):
    first, second = examples(table, "aa")["id"].iloc[0], examples(table, "bb")["id"].iloc[3]
    links = [{"language_a": "aa", "id_a": first, "language_b": "bb", "id_b": "empty"}]
    links += [{"language_a": "bb", "id_a": second, "language_b": "bb", "id_b": "empty"}]
    more = pd.concat([table, pd.DataFrame([{"id": "empty", "language": "bb", "text": ""}])])
    clusters = quick(more, 6, links=links).assignments_.set_index("id")["cluster"]
    assert clusters[first] == clusters[second] == clusters["empty"]


def test_a_link_to_no_document_is_named(table):
    with pytest.raises(InputError, match="row 1: no document in 'bb' has the id 'nobody'"):
        quick(table, links=[{"language_a": table["language"][0], "id_a": "d0", "language_b": "bb", "id_b": "nobody"}])


def test_a_small_dictionary_matches_them(table, tmp_path):
    def telling(language):
        words = table[table["language"] == language].assign(word=table["text"].str.split()).explode("word")
        counts = pd.crosstab(words["word"].to_numpy(), words["category"].to_numpy())
        return [
            word
            for category in counts
            for word in counts[category][counts[category] == counts.sum(axis=1)].nlargest(2).index
        ]

    pd.DataFrame({"AA": telling("aa"), "bb": telling("bb")}).to_csv(tmp_path / "words.csv", index=False)
    assert f_score(quick(table, 6, dictionary=tmp_path / "words.csv"), table) > 0.97


def test_labels_in_one_language_name_the_clusters_in_all():
    table = corpus(SIZES)
    table["known"] = examples(table, "aa")["category"].map("group {}".format)
    matcher = quick(table, label_column="known")
    names = matcher.clusters_.set_index(["cluster", "language"])["label"]
    found = [names[pair] for pair in zip(matcher.labels_, table["language"], strict=True)]
    assert (found == table["category"].map("group {}".format)).mean() > 0.97
    assert "Labels against clusters" in matcher.report()


def test_empty_texts_are_not_copies_of_one_another(table):
    blank = table.assign(text=table["text"].mask(table.index < 20, ""))
    assert (quick(blank.assign(known=["x", *[""] * (len(table) - 1)]), label_column="known").labels_[1:20] == -1).all()
    assert f_score(quick(blank.assign(vector=list(vectors(table, 0))), embedding_column="vector"), table) > 0.97


def test_a_link_between_two_labels_is_refused(table):
    links = [{"language_a": table["language"][0], "id_a": "d0", "language_b": table["language"][1], "id_b": "d1"}]
    with pytest.raises(InputError, match=r"row 2: .* another label"):
        quick(table.assign(known=["x", "y", *[""] * (len(table) - 2)]), links=links, label_column="known")


@pytest.mark.parametrize("labelled", [["aa"], ["bb"], ["aa", "bb"]])
def test_labels_do_not_spoil_a_match_by_structure(labelled):
    table = corpus({"aa": [30, 120, 60], "bb": [35, 130, 65]}, shared=0)
    table["known"] = pd.concat([examples(table, language) for language in labelled])["category"]
    assert f_score(quick(table, 3, label_column="known"), table) > 0.97


def test_labels_in_both_languages_match_what_structure_cannot(table):
    known = pd.concat([examples(table, language) for language in SIZES])["category"]
    assert f_score(quick(table.assign(known=known), 6, label_column="known"), table) > 0.97


def test_labels_guide_which_groups_go_together():
    table = corpus({"aa": [40] * 4, "bb": [40] * 4})
    for pairs in ([0, 0, 1, 1], [0, 1, 0, 1]):
        wanted = table.assign(category=np.array(pairs)[table["category"]])
        known = examples(table, "aa", 3)["category"].map(lambda category, pairs=pairs: f"side {pairs[category]}")
        assert f_score(quick(wanted.assign(known=known), 2, label_column="known"), wanted) > 0.95


def vectors(table, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(6, 48))[table["category"]] + rng.normal(size=(len(table), 48))


def test_embeddings_match_them_and_may_be_written_out(table):
    cells = [str(vector.round(3).tolist()) for vector in vectors(table, 0)]
    matcher = quick(table.assign(vector=cells), embedding_column="vector")
    assert f_score(matcher, table) > 0.97
    assert (matcher.predict(table) == matcher.labels_).mean() > 0.97  # new documents need none


def test_embeddings_of_a_language_that_the_encoder_lacks_change_nothing(caplog):
    table = corpus(SIZES)
    mixed = np.where((table["language"] == "aa").to_numpy()[:, None], vectors(table, 0), vectors(table, 1))
    np.testing.assert_array_equal(
        quick(table.assign(v=list(mixed)), embedding_column="v").labels_, quick(table).labels_
    )
    assert "are not used" in caplog.text


def test_the_encoder_is_trusted_language_by_language():
    table = corpus(SIZES | {"cc": [40] * 6})
    mixed = np.where((table["language"] == "cc").to_numpy()[:, None], vectors(table, 1), vectors(table, 0))
    matcher = quick(table.assign(v=list(mixed)), embedding_column="v")
    assert matcher.summary_["encoder_trust"] == {"aa": 1, "bb": 1, "cc": 0}
    assert f_score(matcher, table) > 0.97


@pytest.fixture
def encoder(table, monkeypatch):
    """A stand-in that knows each text's category. It lists the names that it was loaded by."""
    known, names = dict(zip(table["text"], vectors(table, 0), strict=True)), []
    model = SimpleNamespace(max_seq_length=128, encode=lambda texts, **_: np.array([known[text] for text in texts]))
    monkeypatch.setattr(encoders, "_model", lambda name: names.append(name) or model)
    return names


def test_an_encoder_matches_them_and_its_model_goes_on_using_it(table, encoder, command, tmp_path, monkeypatch):
    table.to_csv(tmp_path / "documents.csv")
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path)
    assert command("match", "documents.csv", "-o", "out", "--method", "variational", "--encoder", "own")[0] == 0
    monkeypatch.chdir("out")
    assert f_score(matcher := load("."), table) > 0.97
    assert (matcher.predict(table) == matcher.labels_).all()
    assert encoder == [str(tmp_path.resolve() / "own")] * 2


def test_an_encoder_needs_texts_and_its_extra(table, monkeypatch):
    with pytest.raises(InputError, match="needs texts"):
        ClusterMatcher(encoder="any").fit(np.ones((5, 3), int))
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(InputError, match="needs the extra `encoder`"):
        quick(table, encoder="any")


@pytest.mark.parametrize("cell", ["[1, 2]", "one two three", "[1, NaN, 3]"])
def test_a_bad_embedding_is_named(table, cell):
    with pytest.raises(InputError, match="row 2: the embedding"):
        quick(table.assign(v=["1 2 3", cell, *["1 2 3"] * (len(table) - 2)]), embedding_column="v")


def test_the_tree_merges_fine_clusters_into_the_coarse_ones():
    table = corpus({"aa": [40] * 4, "bb": [40] * 4})
    rng, kinds = np.random.default_rng(0), zip(table["language"], table["category"] // 2, strict=True)
    table["text"] += [" " + " ".join(f"{name}{kind}x{n}" for n in rng.integers(30, size=10)) for name, kind in kinds]
    matcher = quick(table, 4)
    assert (pd.crosstab(matcher.coarsen(2)[matcher.labels_], table["category"] // 2) > 0).to_numpy().sum() == 2
    assert list(matcher.tree_["node"]) == [4, 5, 6]


def test_nearest_documents_and_translations_are_those_planted():
    """The second language is the first with most of its words respelled."""
    first = corpus({"aa": [60] * 4}, shared=0.2)
    second = first.assign(language="bb", text=first["text"].str.replace(r"\b([a-z]{8})0", r"\g<1>1", regex=True))
    table = pd.concat([first, second], ignore_index=True)
    matcher = quick(table)
    nearest, words = matcher.nearest(table, 1), matcher.translations(table, 1)
    assert len(nearest) == len(table)
    assert (nearest["id"] == nearest["other_id"]).mean() > 0.9
    assert (nearest["language"] != nearest["other_language"]).all()
    assert (words["word"].str[:8] == words["translation"].str[:8]).mean() > 0.8
