"""Self-training finds what the words say of the clusters, and does not confirm the start."""

import numpy as np
import pytest

from crosstopic import ClusterMatcher
from crosstopic.inference.linalg import group_means, unit
from crosstopic.inference.matching.embedding.joint import embed
from crosstopic.inference.matching.self_training import SelfTrainer
from crosstopic.inference.matching.start import Start
from experiments.matching.runs import prepared
from tests.planted import corpus


@pytest.mark.parametrize("real", [True, False], ids=["planted clusters", "random clusters"])
def test_noisy_points_move_to_their_clusters_only_if_the_words_tell_of_them(real):
    table, rng = corpus({"aa": [80] * 3, "bb": [80] * 3}), np.random.default_rng(0)
    fitted, clusters = prepared(table, ClusterMatcher()), table["category"].to_numpy()
    clusters = clusters if real else rng.permutation(clusters)
    points = unit(np.eye(48)[clusters] + 0.5 * rng.standard_normal((len(table), 48))).astype(np.float32)
    start = Start(clusters, np.zeros(len(table), int), np.ones((1, 3), bool), np.zeros(3, int))
    refined = SelfTrainer(fitted, embed(rng, fitted, 3), points, fitted.sample).refined(start)
    before, after = (np.mean(some[:, :3].argmax(1) == clusters) for some in (points, refined))
    assert before < 0.9
    assert after > 0.97 if real else after < before
    if not real:  # what was added to a point says nothing of its own cluster: within four standard errors of none
        added = refined - points * np.linalg.lstsq(points[:, 3:].reshape(-1, 1), refined[:, 3:].ravel())[0]
        lean = added[np.arange(len(table)), clusters] - added[:, :3].mean(1)
        assert lean.mean() < 4 * lean.std() / np.sqrt(len(lean))


def test_it_adds_no_certainty_and_at_a_finer_level_moves_only_between_a_parent_s_clusters():
    table = corpus({"aa": [80] * 4, "bb": [80] * 4})
    fitted, clusters, rng = prepared(table, ClusterMatcher()), table["category"].to_numpy(), np.random.default_rng(0)
    means, parents = 2 * np.eye(48)[4 + clusters // 2] + np.eye(48)[clusters], np.array([0, 0, 1, 1])
    points = unit(means + 0.3 * rng.standard_normal((len(table), 48))).astype(np.float32)
    start = Start(clusters, clusters // 2, parents == np.arange(2)[:, None], parents)
    refined = SelfTrainer(fitted, embed(rng, fitted, 4), points, fitted.sample).refined(start)
    siblings, cousins = (
        [np.linalg.norm(np.subtract(*group_means(some, clusters, 4)[[0, other]])) for some in (points, refined)]
        for other in (1, 2)
    )
    assert siblings[1] == pytest.approx(siblings[0], rel=0.1)
    assert cousins[1] < 0.6 * cousins[0]
