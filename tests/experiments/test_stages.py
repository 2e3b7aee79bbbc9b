"""An interrupted experiment goes on where it stopped."""

import pytest

from experiments.stages import stage


def test_a_finished_stage_is_kept_and_an_interrupted_one_is_not(tmp_path):
    def interrupted():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stage(tmp_path, "fit", interrupted)
    assert stage(tmp_path, "fit", lambda: {"f": 0.5}) == {"f": 0.5}
    assert stage(tmp_path, "fit", interrupted) == {"f": 0.5}
