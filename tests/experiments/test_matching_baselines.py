"""Each of the cluster-matching paper's baselines, on planted data."""

from collections import Counter
from itertools import product
from math import lgamma, log

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.metrics import adjusted_rand_score

from crosstopic import ClusterMatcher
from crosstopic.inference.sparse import compact
from experiments.matching.baselines import mix_ks, mmlvm, shared_lda
from experiments.matching.comparison import paired_p
from tests.inference.matching.exact import ALARM, canonical

THETA = np.array([[0.9, 0.1, 0, 0], [0.6, 0.4, 0, 0], [0, 0.2, 0.8, 0], [0, 0, 0.1, 0.9]])


def planted(rng, sizes, theta=THETA, length=200):
    """Two languages' counts, over topics with no word in common, and each document's cluster."""
    clusters, n_topics = np.repeat(range(len(sizes)), sizes), theta.shape[1]
    words = [rng.permutation(np.repeat(np.eye(n_topics), 15, 1) / 15, axis=1) for _ in range(2)]
    return [compact(rng.multinomial(length, theta[clusters] @ phi)) for phi in words], np.tile(clusters, 2)


def mmlvm_log_joint(vectors, weights, clusters):
    """log p(X, S | W) up to a constant, with no shortcut."""
    rate, total = mmlvm.B + sum((x**2).sum() for x in vectors) / 2, 0.0
    for cluster, size in Counter(np.concatenate(clusters)).items():
        members = [(x[own == cluster], w) for x, w, own in zip(vectors, weights, clusters, strict=True)]
        precision = mmlvm.R * np.eye(2) + sum(len(x) * w.T @ w for x, w in members)
        sums = sum(w.T @ x.sum(0) for x, w in members)
        rate -= sums @ np.linalg.solve(precision, sums) / 2
        total += log(mmlvm.R * mmlvm.GAMMA) + lgamma(size) - np.linalg.slogdet(precision)[1] / 2
    return total - (mmlvm.A + sum(x.size for x in vectors) / 2) * log(rate)


def test_an_mmlvm_sweep_leaves_the_exact_posterior_unchanged():
    """A right sweep fails this once in ten thousand seeds."""
    rng = np.random.default_rng(0)
    vectors, weights = [rng.normal(size=(2, width)) for width in (3, 4)], [rng.normal(size=(n, 2)) for n in (3, 4)]
    states = sorted(set(map(canonical, product(range(4), repeat=4))))
    chances = np.exp([mmlvm_log_joint(vectors, weights, np.reshape(state, (2, 2))) for state in states])
    chances, found, moved = chances / chances.sum(), Counter(), 0
    for start in rng.choice(len(states), 3000, p=chances):
        clusters = list(np.reshape(states[start], (2, 2)))
        for language in range(2):
            posterior = mmlvm.Posterior.of(vectors, weights, clusters, np.max(clusters) + 2)
            projected = vectors[language] @ weights[language]
            clusters[language] = mmlvm.sweep(rng, posterior, language, projected, clusters[language])
        found[end := canonical(np.concatenate(clusters))] += 1
        moved += end != states[start]
    assert moved > 1500
    assert stats.chisquare([found[state] for state in states], 3000 * chances).pvalue > ALARM


def test_mmlvm_matches_clusters_that_two_projections_show():
    rng = np.random.default_rng(0)
    centres, clusters = np.array([[6.0, 0], [1, 4], [-1, -1]]), np.repeat(range(3), [20, 12, 30])
    axes = [np.linalg.qr(rng.normal(size=(width, 2)))[0] for width in (30, 50)]
    vectors = [centres[clusters] @ own.T + rng.normal(0, 0.3, (len(clusters), len(own))) for own in axes]
    assert adjusted_rand_score(np.tile(clusters, 2), mmlvm.fit_vectors(rng, vectors, 2, 30)) > 0.9


def test_the_fixed_point_finds_a_planted_prior():
    rng, alpha = np.random.default_rng(0), np.array([2.0, 0.5, 0.1])
    counts = rng.multinomial(50, rng.dirichlet(alpha, 5000))
    np.testing.assert_allclose(shared_lda.fixed_point(np.ones(3), counts, 300), alpha, rtol=0.1)


def test_shared_lda_finds_each_languages_clusters():
    """Its prior is all that ties the languages, so it is not sure to match them."""
    rng = np.random.default_rng(0)
    counts, clusters = planted(rng, [40, 20, 10], np.eye(3), 30)
    theta = shared_lda.proportions(rng, counts, 3, 200)
    for own in np.split(theta, 2):
        assert adjusted_rand_score(clusters[:70], shared_lda.clusters(rng, own, 3)) > 0.9


@pytest.mark.parametrize("seed", range(5))
def test_kernelized_sorting_finds_a_planted_permutation(seed):
    rng = np.random.default_rng(seed)
    points, order = rng.normal(size=(10, 3)), rng.permutation(10)
    kernel = np.exp(-((points[:, None] - points) ** 2).sum(2) / 4)
    np.testing.assert_array_equal(mix_ks.kernelized_sorting(kernel[np.ix_(order, order)], kernel), order)


def test_mix_ks_matches_clusters_by_how_near_they_lie():
    rng = np.random.default_rng(0)
    counts, clusters = planted(rng, [25] * 4)
    assert adjusted_rand_score(clusters, mix_ks.fit(rng, counts, 4)) > 0.95


@pytest.mark.slow
def test_the_variant_with_a_fixed_number_of_clusters_keeps_planted_clusters_apart():
    counts, clusters = planted(np.random.default_rng(0), [15, 15], np.eye(2), 6)
    matcher = ClusterMatcher(2, method="paper", n_topics=2, beta=0.1, n_sweeps=500, n_chains=32)
    labels = matcher.fit({"a": sparse.csr_array(counts[0]), "b": counts[1]}).labels_
    assert [adjusted_rand_score(clusters[:30], own) for own in np.split(labels, 2)] == [1, 1]


def test_the_paired_test_pairs_by_draw():
    scores = pd.Series([0.1, 0.5, 0.9, 0.3, 0.7])
    better = (scores + np.array([0.010, 0.012, 0.011, 0.009, 0.013]))[:4][::-1]
    assert paired_p(better, scores) == pytest.approx(stats.ttest_rel(better[::-1], scores[:4]).pvalue)
    assert paired_p(better, scores) < 0.001
