"""Nearest neighbours across languages."""

import numpy as np
import pytest
from scipy import sparse

from crosstopic.inference.matching import neighbours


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
