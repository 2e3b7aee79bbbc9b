"""Several devices and several hosts give the model of one, and a training that lost a host goes on."""

import time

import numpy as np
import pandas as pd
import pytest

from crosstopic import KeywordRecommender, load
from tests import hosts

QUICK = """
import crosstopic.keywords.pipeline as training
training._ENOUGH_HELD_OUT = 1
"""
SHARED = f"{QUICK}import crosstopic.inference.keywords.network.epochs as e; e.LEAST_SHARED = 0"


@pytest.fixture(scope="module")
def parts(training, tmp_path_factory):
    """Files of unequal size with no ids. Only the second has Japanese, and some of its records name no language."""
    table, folder = training.sort_values("language", kind="stable").drop(columns="id"), tmp_path_factory.mktemp("parts")
    table.iloc[100::7, table.columns.get_loc("language")] = ""
    table[:100].to_csv(folder / "0.csv", index=False)
    table[100:].to_csv(folder / "1.csv", index=False)
    return [folder / "0.csv", folder / "1.csv"]


@pytest.fixture(scope="module")
def alone(parts):
    with pytest.MonkeyPatch.context() as patch:  # one fold, as a large collection has
        patch.setattr("crosstopic.keywords.pipeline._ENOUGH_HELD_OUT", 1)
        return KeywordRecommender().fit(parts)


def assert_same_but_for_rounding(path, alone, held_out):
    """Sums in another order round otherwise, and training magnifies that, so the first epoch shows it best."""
    found, losses = load(path), ["training_keywords", "training_words", "training_divergence", "validation_words"]
    first, expected = (model.history_.query("epoch == 1 and stage != 'scorer'")[losses] for model in (found, alone))
    assert not np.array_equal(first, expected), "the batches were not shared"
    np.testing.assert_allclose(first, expected, rtol=1e-3)
    assert found.score(held_out) == pytest.approx(alone.score(held_out), abs=0.02)


@pytest.mark.slow
def test_two_hosts_of_four_devices_that_share_each_batch(parts, alone, held_out, tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_NUM_CPU_DEVICES", "4")
    hosts.finish(hosts.two(SHARED, "train", parts, "-o", tmp_path / "model"))
    assert_same_but_for_rounding(tmp_path / "model", alone, held_out)


@pytest.mark.slow
def test_two_hosts_resume_after_one_died_and_give_exactly_the_model_of_one(parts, alone, held_out, tmp_path):
    first, second = hosts.two(QUICK, "train", parts, "-o", tmp_path / "model")
    while not (tmp_path / "model.checkpoints" / "network.checkpoint").exists() and first.poll() is None:
        time.sleep(0.01)
    second.kill()
    second.communicate()
    assert "Another host has stopped" in first.communicate(timeout=300)[1]
    assert not (tmp_path / "model").exists()
    messages = hosts.finish(hosts.two(QUICK, "train", parts, "-o", tmp_path / "model", "--resume"))
    assert "Resuming network" in messages[1]
    found, expected = (model.suggest(held_out, reasons=True) for model in (load(tmp_path / "model"), alone))
    pd.testing.assert_frame_equal(found, expected, check_exact=True)
