"""What the tests of both jobs share."""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

# Compiling takes most of the tests' time, so workers and commands share what they compile, for this run only.
if "PYTEST_XDIST_WORKER" not in os.environ and "JAX_COMPILATION_CACHE_DIR" not in os.environ:
    _compiled = tempfile.TemporaryDirectory(prefix="crosstopic-compiled-")
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _compiled.name
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "true"  # optimising code for tiny inputs takes longer than running it

import crosstopic
from crosstopic import cli
from tests import hosts
from tests.service.running import serving

SAMPLE = Path(crosstopic.__file__).parent / "sample"
# What `-m quick` runs: reading, the models' equations, and a fit of each job with what is done with it.
QUICK = ["text/*", "models/*", "io/test_documents.py", "io/test_records.py", "test_algorithms.py", "test_topics.py"]
QUICK += ["matching/test_estimator.py", "matching/test_supervision.py", "keywords/test_words.py", "test_suggesting.py"]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests stay on one worker, and so do all files that need a trained recommender, which is made once."""
    trained = {item.path for item in items if {"recommender", "paper"} & set(item.fixturenames)}
    for item in items:
        item.add_marker(pytest.mark.xdist_group("trained" if item.path in trained else str(item.path)))
        if any(map(item.path.match, QUICK)) and not item.get_closest_marker("slow"):
            item.add_marker(pytest.mark.quick)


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


@pytest.fixture
def optimised():
    """For tests that run more than they compile."""
    import jax

    jax.config.update("jax_disable_most_optimizations", False)
    yield
    jax.config.update("jax_disable_most_optimizations", True)


@pytest.fixture
def one_fold(monkeypatch):
    """Train one network, as for a large collection, and not five."""
    monkeypatch.setattr("crosstopic.keywords.pipeline._ENOUGH_HELD_OUT", 1)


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


@pytest.fixture(scope="session")
def vocabulary() -> pd.DataFrame:
    return pd.read_csv(SAMPLE / "vocabulary.csv")


@pytest.fixture(scope="session")
def sample() -> pd.DataFrame:
    return pd.read_csv(SAMPLE / "records.csv")


@pytest.fixture(scope="session")
def held_out(sample: pd.DataFrame) -> pd.DataFrame:
    return sample.iloc[::5].reset_index(drop=True)


@pytest.fixture(scope="session")
def training(sample: pd.DataFrame) -> pd.DataFrame:
    return sample[sample.index % 5 > 0]


@pytest.fixture(scope="session")
def recommender(training: pd.DataFrame, vocabulary: pd.DataFrame) -> crosstopic.KeywordRecommender:
    return crosstopic.KeywordRecommender(vocabulary=vocabulary).fit(training)


@pytest.fixture(scope="session")
def paper(training: pd.DataFrame) -> crosstopic.KeywordRecommender:
    return crosstopic.KeywordRecommender(method="paper", n_topics=10, min_records=8).fit(training)


@pytest.fixture(scope="session")
def model_file(recommender: crosstopic.KeywordRecommender, tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("model") / "sample.safetensors"
    recommender.save(path)
    return path


@pytest.fixture
def messages(monkeypatch: pytest.MonkeyPatch) -> Iterator[list[str]]:
    """What the user is told."""
    told: list[str] = []
    handler, log = logging.Handler(), logging.getLogger("crosstopic")
    monkeypatch.setattr(handler, "emit", lambda record: told.append(record.getMessage()))
    monkeypatch.setattr(log, "handlers", [handler])
    level = log.level
    log.setLevel(logging.INFO)
    yield told
    log.setLevel(level)


KEYWORD_MODEL = Path(__file__).parent / "keywords" / "fixtures" / "version-1.safetensors"


@pytest.fixture(scope="session")
def service(matcher, tmp_path_factory):
    """The service's address. Its project is `version-1`, and its matcher `sample`."""
    matcher.save(path := tmp_path_factory.mktemp("served") / "sample.safetensors")
    with serving(KEYWORD_MODEL, path) as (_, address, _):
        yield address


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") and "CI" not in os.environ:
        pytest.skip("Chromium is installed by .ci/run")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens an address. The test fails on a console error, a dialog, or a request for anywhere else."""
    faults = []

    def opened(address, **options):
        page, home = browser.new_page(**options), address.rpartition("/")[0]
        page.on(
            "console",
            lambda message: (
                message.type == "error" and "Failed to load" not in message.text and faults.append(message.text)
            ),
        )
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.route(
            "**",
            lambda route: (
                route.continue_()
                if route.request.url.startswith(home)
                else (faults.append(route.request.url), route.abort())
            ),
        )
        page.goto(address)
        return page

    yield opened
    for context in browser.contexts:
        context.close()
    assert not faults
