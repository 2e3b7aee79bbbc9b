"""What the tests of both jobs share."""

import logging
import os
import sys
import tempfile
from pathlib import Path

import pandas as pd
import pytest

# Compiling takes most of the tests' time, so workers and commands share what they compile, for this run only.
if "PYTEST_XDIST_WORKER" not in os.environ and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
    _compiled = tempfile.TemporaryDirectory(prefix="crosstopic-compiled-")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _compiled.name
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"

import crosstopic
from crosstopic import cli
from tests import hosts

SAMPLE = Path(crosstopic.__file__).parent / "sample"


def pytest_unconfigure():
    if "_compiled" in globals():
        _compiled.cleanup()


@pytest.fixture(autouse=True)
def _no_host_outlives_its_test():
    yield
    hosts.stop_all()


@pytest.fixture(scope="session")
def data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the benchmark data is not beside the checkout")
    return folder


@pytest.fixture(scope="session")
def documents():
    """The embedded sample as `id, language, category, text`."""
    records = pd.read_csv(SAMPLE / "records.csv")
    return records[["id", "language", "category"]].assign(text=records["title"] + "\n" + records["abstract"])


@pytest.fixture(scope="session")
def matcher(documents):
    return crosstopic.ClusterMatcher(n_sweeps=40).fit(documents.drop(columns="category"))


@pytest.fixture(scope="module")
def unoptimised(matcher):
    """For modules that compile more than they run. The shared matcher is fitted first, as users would fit it."""
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command line in this process, and gives its exit status, output and messages."""

    def run(*arguments):
        log = logging.getLogger("crosstopic")
        monkeypatch.setattr(log, "handlers", [])
        monkeypatch.setattr(log, "propagate", True)
        monkeypatch.setattr(sys, "argv", ["crosstopic", *map(str, arguments)])
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        log.handlers, log.propagate = [], True
        return stopped.value.code, *capsys.readouterr()

    return run
