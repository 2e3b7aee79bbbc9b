"""Several devices and several hosts give the result of one, and a run that lost a host goes on."""

import time

import numpy as np
import pytest

from crosstopic import ClusterMatcher, load
from crosstopic.matching.outputs import CHECKPOINT
from tests import hosts
from tests.planted import corpus

SMALL_SAMPLE = "import crosstopic.matching.preparing as t; t.SAMPLE = t.LEAST_SAMPLE = 100"


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    """Two files of unequal size, each with both languages."""
    table, folder = corpus({"aa": [90] * 3, "bb": [70] * 3}, length=6, shared=0.2), tmp_path_factory.mktemp("parts")
    table[:300].to_csv(folder / "0.csv")
    table[300:].to_csv(folder / "1.csv")
    return [folder / "0.csv", folder / "1.csv"]


@pytest.fixture(scope="module")
def alone(parts):
    with pytest.MonkeyPatch.context() as patch:  # so that most documents are on one host only
        patch.setattr("crosstopic.matching.preparing.SAMPLE", 100)
        patch.setattr("crosstopic.matching.preparing.LEAST_SAMPLE", 100)
        return ClusterMatcher(method="variational", n_sweeps=8).fit(parts)


def two_hosts(parts, folder, sweeps):
    return hosts.two(SMALL_SAMPLE, "match", parts, "--method", "variational", "-o", folder, "--sweeps", sweeps)


def assert_same(folder, alone, devices):
    found = load(folder)
    assert found.summary_["diagnostics"]["devices"] == devices
    assert list(found.assignments_["id"]) == list(alone.assignments_["id"])
    np.testing.assert_array_equal(found.labels_, alone.labels_)
    np.testing.assert_allclose(found.assignments_["probability"], alone.assignments_["probability"], atol=1e-3)
    np.testing.assert_allclose(found.model_.topics.phi, alone.model_.topics.phi, rtol=2e-3)


@pytest.mark.slow
def test_eight_devices(parts, alone, tmp_path):
    options = "--method", "variational", "-o", tmp_path, "--sweeps", 8
    process = hosts.start(SMALL_SAMPLE, "match", *parts, *options, JAX_NUM_CPU_DEVICES="8")
    assert process.communicate()[1].endswith("to read the result.\n")
    assert_same(tmp_path, alone, 8)


def test_two_hosts_that_each_read_their_own_part(parts, alone, tmp_path):
    hosts.finish(two_hosts(parts, tmp_path, 8))
    assert_same(tmp_path, alone, 2)


@pytest.mark.slow
def test_when_a_host_dies_the_other_stops_and_the_run_goes_on_from_its_checkpoint(parts, tmp_path):
    first, second = two_hosts(parts, tmp_path, 600)
    while not (tmp_path / CHECKPOINT).exists() and first.poll() is None:
        time.sleep(0.01)
    assert hosts.listening(first) == hosts.listening(second) == {"127.0.0.1"}
    second.kill()
    second.communicate()
    assert "Another host has stopped" in first.communicate(timeout=300)[1]
    assert first.returncode == 1
    assert not (tmp_path / "assignments.csv").exists()
    messages = hosts.finish(two_hosts(parts, tmp_path, 600))
    assert "Going on from the checkpoint" in messages[0]
    assert load(tmp_path).summary_["diagnostics"]["sweeps"] == 600
    assert not (tmp_path / CHECKPOINT).exists()
