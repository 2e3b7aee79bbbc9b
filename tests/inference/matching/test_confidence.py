"""From a part's features to its confidence."""

import numpy as np

from crosstopic.inference.matching.confidence.calibration import judge
from crosstopic.inference.matching.confidence.features import PartStatistics


def test_only_languages_that_are_tied_can_be_sure_of_a_match():
    best = PartStatistics(*np.full((7, 2, 2), [[[value]] for value in (1e6, 1, 100, 1, 1, 1, 10)]))
    assert judge(best, np.array([True, True]))[0].min() > 0.95
    assert 0.5 < judge(best, np.array([False, False]))[0].max() < 0.9
    assert judge(best._replace(support=10 * best.support), np.array([False, False]))[0].max() < 0.9


def test_a_part_is_alone_when_the_other_languages_have_next_to_none_of_its_group():
    sizes = np.array([[100.0, 100, 100], [100, 100, 1]])
    parts = PartStatistics(sizes, *np.zeros((6, 2, 3)))
    assert judge(parts, np.array([True, True]))[1][0].tolist() == ["doubtful", "doubtful", "alone"]
    assert set(judge(parts, np.array([False, False]))[1].ravel()) == {"doubtful"}
