"""The default method on collections as they really are."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats

from crosstopic import ClusterMatcher, InputError
from crosstopic.inference.linalg import unit
from crosstopic.matching.evaluation import match_scores
from crosstopic.models.views import Views
from experiments.matching.calibration import changed
from experiments.matching.judging import rightly_matched, transfer
from experiments.matching.tasks import draw, ten_tasks, whole
from tests.planted import corpus, f_score, made_up_words, quick

EVEN = {"aa": [40] * 4, "bb": [40] * 4}


def test_the_sample_is_matched_with_confidence(matcher, documents):
    assert f_score(matcher, documents) > 0.9
    assert matcher.clusters_["matched"].all()
    assert matcher.clusters_["confidence"].median() > 0.9
    assert (np.diff(np.bincount(matcher.labels_)) <= 0).all()


@pytest.mark.parametrize("name", ["news-en-am", "news-en-so", "packages-en-ja"])
@pytest.mark.slow
def test_real_text_is_matched_by_the_strings_that_its_languages_share(data, name):
    """Structure alone leaves the news near an adjusted F of 0.3, and chance at 0."""
    table = draw(data, ten_tasks(data)[name], 0)
    matcher = quick(table[["text", "language", "category"]])
    assert matcher.summary_["tied_by_shared_words"] == matcher.languages_
    assert match_scores(matcher.labels_, table["category"], table["language"])["adjusted_f"] > 0.5
    right = rightly_matched(table.assign(cluster=matcher.labels_))
    assert right[pd.factorize(table["language"], sort=True)[0], matcher.labels_].mean() > 0.9


def test_short_texts_of_one_language_are_grouped_by_subject_and_not_by_story(data):
    table = draw(data, ten_tasks(data)["wikinews-en-pl"], 0).query("language == 'en'")
    assert quick(table[["text", "language", "category"]]).n_clusters_ <= 10


@pytest.mark.parametrize(
    "sizes",
    [
        {"aa": [40, 40], "bb": [40, 40]},
        {f"l{number}": [20] * 4 for number in range(10)},
        {f"l{number}": [8] * 4 for number in range(50)},
        {"aa": [300, 100, 40, 20], "bb": [15, 20, 30, 60]},
    ],
    ids=["two clusters", "ten languages", "fifty languages", "skewed"],
)
@pytest.mark.slow
def test_planted_clusters_and_their_count_are_found(sizes):
    table = corpus(sizes)
    matcher = quick(table)
    assert matcher.summary_["counts"]["levels"] == [table["category"].nunique()]
    assert f_score(matcher, table) > 0.97
    assert (np.diff(np.bincount(matcher.labels_)) <= 0).all()


@pytest.mark.parametrize("languages", [["aa", "bb"], ["aa"]])
@pytest.mark.slow
def test_many_planted_clusters_are_found_at_a_finer_level(languages):
    table = corpus({language: [20] * 32 for language in languages})
    finest = quick(table).assignments_.iloc[:, -1].to_numpy(int)
    assert finest.max() + 1 == 32
    assert match_scores(finest, table["category"], table["language"])["f"] > 0.97


@pytest.mark.parametrize("n_clusters", [2, 7, 200])
@pytest.mark.slow
def test_level_1_has_as_many_clusters_as_were_asked_for(n_clusters):
    assert quick(corpus(EVEN), n_clusters).n_clusters_ == n_clusters


def test_shuffled_words_and_unrelated_halves_give_no_confidence(documents):
    rng = np.random.default_rng(0)
    latin = documents[documents["language"] != "ja"]
    for table in (changed(latin.copy(), "shuffled", rng), changed(latin, "unrelated", rng)):
        matcher = quick(table)
        assert pd.concat([matcher.clusters_, matcher.subclusters_])["confidence"].max() < 0.9


@pytest.mark.slow
def test_a_library_has_levels_whose_confidence_tells_right_parts_from_wrong(data):
    table = whole(data, "library-en-de", 0)
    matcher = quick(table)
    assert len(matcher.summary_["counts"]["levels"]) >= 2
    found = [table.assign(cluster=matcher.assignments_[f"cluster_{n}"].fillna(-1).astype(int)) for n in (2, 3)]
    assert transfer(found[0]) > 0.35
    parts, verdicts = matcher.subclusters_.query("level <= 3"), list(map(rightly_matched, found))
    right = np.array([verdicts[p.level - 2][int(p.language == "en"), p.cluster] for p in parts.itertuples()])
    assert abs(parts["confidence"].mean() - right.mean()) < 0.1
    assert stats.mannwhitneyu(parts["confidence"][right], parts["confidence"][~right], alternative="greater")[1] < 0.01


def test_a_group_of_one_language_is_unmatched():
    table = corpus({"aa": [40, 40, 40, 40, 0], "bb": [40, 40, 40, 0, 40]}, shared=0.2)
    matcher = quick(table)
    parts = table.assign(cluster=matcher.labels_).merge(matcher.clusters_, on=["cluster", "language"])
    alone = parts["category"] >= 3
    assert not parts.loc[alone, "matched"].any()
    assert (parts.loc[alone, "confidence"] == 0).all()
    assert (parts["status"] == np.where(alone, "alone", "matched")).all()
    assert (parts.loc[~alone, "confidence"] > 0.9).all()
    # Nor may a new document of the other language go there, even one that lies at the cluster's centre.
    model, cluster = matcher.model_, parts.loc[parts["category"] == 3, "cluster"].iloc[0]
    centres = unit(model.mixture.levels[0].centroids[[cluster, cluster]])
    wordless = Views.stack([np.zeros((2, len(model.topics.phi)))])
    scores = model.mixture.scores(centres, np.arange(2), wordless, model.topics)
    assert (scores.argmax(1) == cluster).tolist() == [True, False]


def test_copies_count_once():
    table = corpus(EVEN)
    matcher, copied = quick(table), quick(_copies(table, None))
    assert copied.summary_["counts"]["copies"] == 300
    assert (copied.labels_[len(table) :] == copied.labels_[0]).all()
    assert sorted(copied.model_.mixture.levels[0].sizes) == sorted(matcher.model_.mixture.levels[0].sizes)


def test_strings_that_mean_nothing_give_no_confidence():
    table, rng = corpus(EVEN, shared=0), np.random.default_rng(0)
    table["text"] += [" " + " ".join(rng.integers(300, size=5).astype(str)) for _ in table.index]
    assert quick(table, 4).clusters_["confidence"].max() < 0.9


def test_blind_matching_goes_by_structure_and_ignores_shared_strings():
    table = corpus({"aa": [120, 60, 30], "bb": [120, 60, 30]})
    swapped = table["text"].where(
        table["language"] == "aa", table["text"].str.replace(r"\bn(\d+)", r"n\1x", regex=True)
    )
    matcher = quick(table, 3, blind=True)
    assert f_score(matcher, table) > 0.97
    assert matcher.clusters_["confidence"].max() < 0.9
    np.testing.assert_array_equal(quick(table.assign(text=swapped), 3, blind=True).labels_, matcher.labels_)


def test_two_shops_with_no_item_in_common_are_matched_by_which_groups_overlap():
    """Groups of equal size, whose tastes overlap by different amounts."""
    rng, truth = np.random.default_rng(0), np.arange(400) % 4
    theta = np.array([[6, 3, 0, 0, 1], [3, 6, 1, 0, 0], [0, 2, 7, 1, 0], [0, 0, 0, 9, 1]]) / 10
    shops = {
        name: rng.multinomial(60, (theta @ rng.dirichlet([0.1] * size, 5))[truth])
        for name, size in (("a", 300), ("b", 250))
    }
    matcher = ClusterMatcher(4, method="variational").fit(
        {name: sparse.csr_array(counts) for name, counts in shops.items()}
    )
    assert match_scores(matcher.labels_, np.tile(truth, 2), np.repeat(["a", "b"], 400))["f"] > 0.9
    assert (matcher.predict({"b": shops["b"]}) == matcher.labels_[400:]).mean() > 0.97
    with pytest.raises(InputError, match="251 columns"):
        matcher.predict({"b": np.ones((2, 251), int)})


def _copies(table, rng):
    return pd.concat([table, *[table.head(1).assign(id=f"copy{number}") for number in range(300)]], ignore_index=True)


def _boilerplate(table, rng):
    footer = " " + " ".join(made_up_words(rng, 150, "qxzjkv"))
    return table.assign(text=table["text"] + np.where(rng.random(len(table)) < 0.35, footer, ""))


def _markup(table, rng):
    tags = "".join(f'<span class="{word}" data-{word}="1"></span>' for word in made_up_words(rng, 60, "qxzjkv"))
    return table.assign(text=np.where(rng.random(len(table)) < 0.35, tags, "") + table["text"])


def _huge(table, rng):
    words = " ".join(table.loc[table["language"] == table.loc[0, "language"], "text"]).split()
    return table.assign(text=[" ".join(rng.choice(words, 300_000)), *table["text"][1:]])


def _joined(table, rng):
    text = " ".join(table.loc[table["language"] == table.loc[0, "language"], "text"])
    return table.assign(text=[text, *table["text"][1:]])


def _false_friends(table, rng):
    meanings = (table["category"] + (table["language"] == "bb")) % 4
    return table.assign(text=table["text"] + [f" gift{meaning}x{rng.integers(4)}" * 5 for meaning in meanings])


def _misfiled(table, rng):
    return table.assign(language=table["language"].mask(rng.random(len(table)) < 0.15, "aa"))


@pytest.mark.parametrize("spoil", [_copies, _boilerplate, _markup, _huge, _joined, _false_friends, _misfiled])
def test_what_is_not_the_subject_does_not_decide_the_clusters(spoil):
    table = spoil(corpus(EVEN), np.random.default_rng(0))
    matcher = quick(table)
    assert matcher.n_clusters_ == 4
    assert f_score(matcher, table) > 0.97
    assert list(matcher.assignments_["language"]) == list(table["language"])


def test_documents_with_no_usable_word_keep_their_rows(documents, caplog):
    odd = pd.DataFrame({"text": ["", "   ", "the of and", "zzqx vvkj"], "language": "en", "id": list("abcd")})
    matcher = quick(pd.concat([odd[:2], documents, odd[2:]]))
    assert list(np.flatnonzero(matcher.labels_ < 0)) == [0, 1, 302, 303]
    assert list(matcher.assignments_["id"].iloc[[0, 1, -2, -1]]) == list("abcd")
    assert "no cluster for 4 documents with no usable word" in caplog.text


def test_one_language_is_plain_clustering(caplog):
    table = corpus({"aa": [40] * 3})
    assert f_score(quick(table, method="auto"), table) > 0.97
    assert "only one language" in caplog.text


def test_identical_documents_are_one_cluster_with_one_topic():
    matcher = ClusterMatcher().fit(["the same few words again"] * 12)
    assert (matcher.n_clusters_, matcher.n_topics_, set(matcher.labels_)) == (1, 1, {0})


def test_three_documents_beside_thousands_get_a_result_with_low_confidence():
    table = corpus({"aa": [1500] * 3, "bb": [1, 1, 1]})
    matcher = quick(table)
    assert f_score(matcher, table) > 0.9
    assert matcher.clusters_["confidence"].max() < 0.5


@pytest.mark.parametrize("n_documents", [1, 2, 3, 7])
def test_a_handful_of_documents_is_enough(n_documents):
    table = corpus({"aa": [2, 2], "bb": [2, 2]}).head(n_documents)
    assert (quick(table).labels_ >= 0).all()
    with pytest.raises(InputError, match="Ask for fewer"):
        quick(table, n_documents + 1)


@pytest.mark.slow
def test_the_process_recovers_planted_clusters_and_topics():
    rng, truth = np.random.default_rng(0), np.arange(120) % 3
    shops = {
        name: rng.multinomial(50, rng.dirichlet([0.05] * 60, 3)[truth[:size]])
        for name, size in (("a", 120), ("b", 120))
    }
    table = pd.DataFrame(
        [
            (name, row, f"{name}{item}", counts[row, item])
            for name, counts in shops.items()
            for row, item in zip(*counts.nonzero(), strict=True)
        ]
        + [(name, row, f"brand{truth[row]}", 3) for name in shops for row in range(120)],
        columns=["language", "id", "item", "count"],
    )
    matcher = ClusterMatcher("dp", n_sweeps=60, save_draws=True).fit(table)
    assert (matcher.n_clusters_, matcher.n_topics_) == (3, 3)
    assert match_scores(matcher.labels_, np.tile(truth, 2), np.repeat(["a", "b"], 120))["f"] == 1
    assert (matcher.predict(table) == matcher.labels_).all()
    assert {"alpha", "beta", "gamma", "cluster"} <= set(matcher.to_arviz().posterior.data_vars)
