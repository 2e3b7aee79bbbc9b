"""The matching commands, as users run them."""

import io
import json
import os
import subprocess
import sys

import arviz
import numpy as np
import pandas as pd
import pytest
import xarray

from crosstopic import ClusterMatcher, load
from crosstopic.cli import compiled
from crosstopic.io.writing import RESULT

QUICK = ("--method", "variational")


@pytest.fixture
def table(documents, tmp_path):
    documents.to_csv(tmp_path / "documents.csv", index=False)
    return tmp_path / "documents.csv"


@pytest.fixture(scope="module")
def folder(matcher, tmp_path_factory):
    matcher.write(folder := tmp_path_factory.mktemp("result"))
    return folder


def contents(folder):
    return {name: (folder / name).read_bytes() for name in RESULT}


def summary(folder):
    return json.loads((folder / "summary.json").read_text("utf-8"))


def test_match_writes_what_the_interface_says(command, table, documents, tmp_path):
    status, output, messages = command("match", table, "-o", tmp_path / "out", "--save-draws", "--sweeps", 25)
    assert status == 0
    assert "5 clusters of 300 documents" in output
    assert "The 25 sweeps asked for" in messages
    assignments, clusters, topics = (
        pd.read_csv(tmp_path / "out" / f"{n}.csv") for n in ("assignments", "clusters", "topics")
    )
    assert list(assignments)[:4] == ["id", "language", "cluster", "probability"]
    assert list(clusters)[:5] == ["cluster", "language", "documents", "words", "confidence"]
    assert list(topics) == ["topic", "language", "rank", "word", "probability"]
    assert list(assignments["id"]) == list(documents["id"])
    assert list(assignments.groupby(["cluster", "language"]).size()) == list(clusters["documents"])
    assert assignments["probability"].between(0.2, 1).all()
    with xarray.open_datatree(tmp_path / "out" / "posterior.nc") as tree:
        draws = tree["posterior/cluster"]
        assert dict(draws.sizes) == {"chain": 4, "draw": 13, "document": 300}
        assert tree["warmup_posterior"].sizes["draw"] == 12
        shares = (draws == assignments["cluster"].to_numpy()).mean(["chain", "draw"])
        np.testing.assert_allclose(shares, assignments["probability"], atol=1e-5)
    assert 0.3 < summary(tmp_path / "out")["diagnostics"]["acceptance"]["documents"] <= 1


def test_the_diagnostics_are_arvizs(matcher, folder):
    posterior = arviz.from_netcdf(folder / "posterior.nc").posterior
    checks = summary(folder)["diagnostics"]["quantities"]
    assert float(arviz.rhat(posterior, var_names=["log_joint"])["log_joint"]) == pytest.approx(
        checks["log_joint"]["r_hat"], abs=1e-3
    )
    assert arviz.summary(matcher.to_arviz(), var_names=["alpha"])["ess_bulk"].item() == pytest.approx(
        checks["alpha"]["ess"], abs=1
    )


@pytest.mark.slow
def test_a_run_says_whether_it_converged_or_ran_out(command, table, tmp_path, monkeypatch):
    rows = [(language, number, f"{language}{number % 2}", 9) for language in "ab" for number in range(20)]
    pd.DataFrame(rows, columns=["language", "id", "item", "count"]).to_csv(tmp_path / "easy.csv", index=False)
    options = "--clusters", 2, "--topics", 2, "--alpha", 0.1, "--beta", 0.1, "--gamma", 1
    assert "The chains converged after" in command("match", tmp_path / "easy.csv", "-o", tmp_path / "a", *options)[2]
    assert summary(tmp_path / "a")["diagnostics"]["sweeps"] < 250
    monkeypatch.setattr("crosstopic.matching.sampling.BUDGET", 1)
    assert "The budget of 40 sweeps ended before" in command("match", table, "-o", tmp_path / "b")[2]


def test_the_paper_method_has_the_papers_settings_unless_told(command, table, tmp_path):
    assert (
        command("match", table, "-o", tmp_path, "--method", "paper", "--sweeps", 10, "--chains", 2, "--beta", 0.5)[0]
        == 0
    )
    found = summary(tmp_path)
    settings = {name: found["settings"][name] for name in ("n_topics", "alpha", "beta", "gamma", "process", "blind")}
    assert settings == {"n_topics": 10, "alpha": 0.1, "beta": 0.5, "gamma": 1, "process": True, "blind": True}
    assert list(found["counts"]["words"]) == ["de", "en", "ja"]
    assert (found["diagnostics"]["chains"], found["diagnostics"]["sweeps"], found["counts"]["levels"][1:]) == (
        2,
        10,
        [],
    )
    assert pd.read_csv(tmp_path / "clusters.csv")["confidence"].max() < 0.9


def test_options_rename_columns_and_set_counts(command, documents, tmp_path):
    documents.set_axis(["Key", "Tongue ", "category", "BODY"], axis=1).to_csv(tmp_path / "a.csv", index=False)
    names = "--text-column", "body", "--language-column", "tongue", "--id-column", "KEY"
    assert (
        command("match", tmp_path / "a.csv", "-o", tmp_path, *QUICK, *names, "--clusters", 3, "--topics", 1, "--blind")[
            0
        ]
        == 0
    )
    counts = summary(tmp_path)["counts"]
    assert (counts["clusters"], counts["topics"], list(counts["words"])) == (3, 1, ["de", "en", "ja"])
    assert command("assign", tmp_path, tmp_path / "a.csv")[1].splitlines()[1].startswith(documents["id"][0])


def test_a_model_serves_the_other_commands(command, folder, table, matcher, tmp_path):
    model = folder / "model.safetensors"
    assigned = pd.read_csv(io.StringIO(command("assign", model, table)[1]))
    assert (assigned["cluster"] == matcher.labels_).mean() > 0.98
    scores = json.loads(command("evaluate", model, table, "--json")[1])
    assert scores["f"] > 0.9
    assert scores["one_cluster_f"] == pytest.approx(1 / 3)
    assert matcher.topics_["word"].iloc[0] in command("topics", model)[1]
    assert len(command("nearest", model, table, "--limit", 2)[1].splitlines()) == 1 + 300 * 2 * 2
    assert command("translate", model, table)[1].startswith("word,language,rank,translation")
    assert command("report", folder, "-o", tmp_path / "page.html")[0] == 0
    assert (tmp_path / "page.html").read_bytes() == (folder / "report.html").read_bytes()


def test_new_documents_need_not_name_their_language_as_the_model_does(command, folder, documents, matcher, tmp_path):
    documents[["text"]].to_csv(tmp_path / "my_new.csv")
    documents.assign(language=documents["language"] + "-XX").to_csv(tmp_path / "varieties.csv")
    for name in ("my_new.csv", "varieties.csv"):
        assigned = pd.read_csv(io.StringIO(command("assign", folder, tmp_path / name)[1]))
        assert list(assigned["cluster"]) == list(matcher.predict(documents))


def test_unseen_words_and_unseen_languages_are_told_of(command, folder, documents, matcher, tmp_path):
    new = pd.DataFrame(
        {"language": ["en", "nl"], "text": ["zzqx vvkj", " ".join(documents["text"][matcher.labels_ == 2])]}
    )
    new.to_csv(tmp_path / "new.csv", index=False)
    _, output, messages = command("assign", folder, tmp_path / "new.csv")
    assert [line.split(",")[2] for line in output.splitlines()[1:]] == ["", "2"]
    assert "has no nl" in messages
    assert "no cluster for 1 document with no word" in messages


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--clusters", "many"], "--clusters is 'many'"),
        (["--clusters", 301], "Ask for fewer"),
        (["--alpha", 0], "`alpha` is 0"),
        (["--text-column", "body"], "has no column `body`"),
        (["--label-column", "kind"], "no column `kind`"),
        (["--label-column", "category", "--clusters", 2], "5 different labels"),
        (["--language-column", "id"], "more than 200"),
        (["--links", "nowhere.csv"], "nowhere.csv cannot be read"),
        (["--method", "variational", "--clusters", "dp"], "no Dirichlet process"),
        (["--encoder", "any", "--embedding-column", "vector"], "Leave one out"),
        (["--clusters", 1001], "1000"),
        (["--hosts", 2], "need --coordinator"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_the_earlier_result(command, folder, table, options, message):
    before = contents(folder)
    status, output, messages = command("match", table, "-o", folder, *options)
    assert (status, output, messages.count("Error:")) == (2, "", 1)
    assert message in messages
    assert contents(folder) == before


def test_an_input_is_never_overwritten(command, documents, tmp_path):
    documents.to_csv(tmp_path / "topics.csv")
    assert "is also an input" in command("match", tmp_path / "topics.csv", "-o", tmp_path)[2]


@pytest.mark.parametrize(("fault", "status"), [(OSError(28, "No space left on device"), 2), (KeyboardInterrupt(), 130)])
def test_a_fault_in_the_last_write_leaves_the_earlier_result(command, folder, table, monkeypatch, fault, status):
    def fail(*arguments):
        raise fault

    before = contents(folder)
    monkeypatch.setattr(ClusterMatcher, "save", fail)
    assert command("match", table, "-o", folder, *QUICK, "--clusters", 2)[0] == status
    assert contents(folder) == before
    assert not [path for path in folder.iterdir() if path.is_dir()]


def test_formulas_stay_text_in_the_tables(command, documents, tmp_path):
    documents.assign(id=["=1+1", *documents["id"][1:]], language=documents["language"].replace("de", "@de")).to_csv(
        tmp_path / "a.csv"
    )
    assert command("match", tmp_path / "a.csv", "-o", tmp_path, *QUICK)[0] == 0
    assert pd.read_csv(tmp_path / "assignments.csv")["id"][0] == "'=1+1"
    assert "'@de" in set(pd.read_csv(tmp_path / "clusters.csv")["language"])
    assert load(tmp_path).assignments_["id"][0] == "=1+1"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs Linux")
@pytest.mark.slow
def test_a_seed_gives_one_result_whatever_the_hash_seed_and_the_cores(matcher, table, tmp_path):
    one_core = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); import crosstopic.__main__"
    arguments = ["match", table, "-o", tmp_path, "--sweeps", "40"]
    subprocess.run(
        [sys.executable, "-c", one_core, *arguments],
        env=os.environ | {"PYTHONHASHSEED": "7"},
        check=True,
        capture_output=True,
    )
    np.testing.assert_array_equal(load(tmp_path).labels_, matcher.labels_)
    pd.testing.assert_frame_equal(load(tmp_path).topics_, matcher.topics_)


def imported(*arguments):
    """A command's output, and which of the slow libraries it imported."""
    script = "import sys, atexit; atexit.register(lambda: print(*sorted({'jax', 'numpy'} & set(sys.modules))))"
    script += "; import crosstopic.__main__"
    ran = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=True)
    return ran.stdout, ran.stdout.splitlines()[-1].split()


def test_help_imports_no_numerical_library():
    output, libraries = imported("match", "--help")
    assert "--clusters" in output
    assert not libraries


def test_a_fitted_matcher_needs_no_jax(matcher, documents, tmp_path):
    matcher.save(tmp_path / "model")
    documents.to_csv(tmp_path / "new.csv")
    assert imported("assign", tmp_path / "model", tmp_path / "new.csv")[1] == ["numpy"]


def test_a_column_that_is_asked_for_must_be_there_and_ids_are_exact(command, matcher, documents, tmp_path):
    matcher.save(model := tmp_path / "model")
    documents[:2].assign(id=["-aB3x", "@user"]).to_csv(new := tmp_path / "new.csv")
    status, _, told = command("assign", model, new, "--id-column", "doc_id")
    assert (status, "no column `doc_id`" in told) == (2, True)
    lines = command("assign", model, new, "--format", "jsonl")[1].splitlines()
    assert [json.loads(line)["id"] for line in lines] == ["-aB3x", "@user"]
    assert matcher.top_words(50)["rank"].max() == 50
    assert len(command("topics", model, "--words", 50)[1].split()) > 50 * matcher.n_topics_ * 3


@pytest.mark.slow
def test_a_cache_that_is_cut_short_or_cannot_be_written_is_no_trouble(tmp_path):
    program = "from crosstopic.cli.compiled import use_cache; use_cache(); import jax; jax.jit(lambda x: x + 1)(1)"

    def messages(cache):
        environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache)}
        return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, check=True).stderr

    messages(tmp_path)
    (entry,) = tmp_path.glob("*lambda*-cache")
    entry.write_bytes(entry.read_bytes()[:20])
    assert messages(tmp_path) == b""
    assert entry.stat().st_size > 20
    assert messages(entry / "below a file") == b""


def test_the_cache_keeps_its_latest_entries_within_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(compiled, "LARGEST", 25)
    for age in range(4):
        (tmp_path / f"{age}-cache").write_bytes(bytes(10))
        os.utime(tmp_path / f"{age}-cache", (100 - age, 100 - age))
    compiled.prune(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0-cache", "1-cache"]
