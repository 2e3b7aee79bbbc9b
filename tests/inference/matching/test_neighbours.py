"""Nearest neighbours across languages."""

import numpy as np
import pytest
from scipy import sparse

from crosstopic.inference.linalg import unit
from crosstopic.inference.matching import neighbours
from crosstopic.inference.sparse import unit_rows


@pytest.mark.parametrize("most_held", [0, neighbours.MOST_HELD])
def test_neighbours_are_those_of_all_the_cosines_less_the_hubs(most_held, monkeypatch):
    monkeypatch.setattr(neighbours, "MOST_HELD", most_held)
    rng, shares = np.random.default_rng(0), np.geomspace(0.9, 0.01, 200)
    first, second = (rng.random((n, 200), np.float32) * (rng.random((n, 200)) < shares) for n in (60, 80))
    found = neighbours.nearest(sparse.csr_array(first), sparse.csr_array(second), 4)
    for (best, scores), products in zip(found, (first @ second.T, second @ first.T), strict=True):
        expected = products - np.sort(products, 0)[-5:].mean(0) / 2
        np.testing.assert_array_equal(best, np.argsort(-expected)[:, :4])
        np.testing.assert_allclose(scores, -np.sort(-expected)[:, :4], atol=1e-5)


def test_many_points_find_their_twins_without_comparing_all_pairs(monkeypatch):
    """Half are alike only in a few rare words, and half only in the dense columns."""
    rng, n = np.random.default_rng(0), 3000
    subjects = rng.standard_normal((30, 16))[rng.integers(30, size=n)] + 0.5 * rng.standard_normal((n, 16))
    words = sparse.diags_array(np.arange(n) % 2.0) @ sparse.random_array((n, 20_000), density=5e-4, rng=rng)
    others = np.where(np.arange(n)[:, None] % 2, rng.standard_normal((n, 16)), subjects)
    first, second = (
        sparse.hstack([sparse.csr_array(0.4 * unit(dense)), unit_rows(words.tocsr())], "csr", np.float32)
        for dense in (subjects, others)
    )
    (exact, scores), _ = neighbours.nearest(first, second, 2)
    for name in ("neighbours.MOST_HELD", "neighbours.MOST_COMPARED"):
        monkeypatch.setattr(f"crosstopic.inference.matching.{name}", 0)
    monkeypatch.setattr("crosstopic.inference.matching.search.POOL", n // 2)
    (found, found_scores), _ = neighbours.nearest(first, second, 2)
    same = found[:, 0] == exact[:, 0]
    assert same.reshape(-1, 2).mean(0).min() > 0.95
    np.testing.assert_allclose(found_scores[same, 0], scores[same, 0], atol=1e-5)
