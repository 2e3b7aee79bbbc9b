"""A kill, a full disk or a second run never leaves a result that is half written or mixed, and no input is lost."""

import os
import resource
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from crosstopic import ClusterMatcher, InputError, ModelError, load
from crosstopic.io.checkpoints import Checkpoint
from crosstopic.io.model_files import read_model, write_model
from crosstopic.io.writing import check_output, staged_together
from tests.planted import corpus, quick

NAMES = ("a.csv", "b.json", "c.html")
FIXTURES = sorted(Path(__file__).parents[1].glob("*/fixtures/*.safetensors"))
# Sends itself a signal in place of its n-th rename.
WRITER = f"""
import itertools, os, sys
from pathlib import Path
from crosstopic.io.writing import staged_together

folder, text, n, signal = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]), int(sys.argv[4])
count, replace = itertools.count(), Path.replace
Path.replace = lambda *paths: (next(count) == n and os.kill(os.getpid(), signal), replace(*paths))
with staged_together(folder) as scratch:
    for name in {NAMES}:
        (scratch / name).write_text(text)
"""


def write(folder, text):
    with staged_together(folder) as scratch:
        for name in NAMES:
            (scratch / name).write_text(text)


def shown(folder):
    return {(folder / name).read_text() if (folder / name).exists() else None for name in NAMES}


def assert_tidy(folder):
    assert not [path for path in folder.iterdir() if path.is_dir() or path.is_symlink()]


@pytest.mark.parametrize("earlier", ["old", None])
def test_a_kill_at_any_rename_leaves_one_runs_files(tmp_path, earlier):
    outcomes = []
    for n in range(2 * len(NAMES) + 1):
        folder = tmp_path / str(n)
        if earlier:
            write(folder, earlier)
        for _ in range(2):  # the second run finds what the first left
            killed = subprocess.run([sys.executable, "-c", WRITER, folder, "new", str(n), str(int(signal.SIGKILL))])
            assert killed.returncode == -signal.SIGKILL
            outcomes.append(shown(folder))
        write(folder, "later")
        assert shown(folder) == {"later"}
        assert_tidy(folder)
    assert outcomes == [{earlier}] * 2 * (len(NAMES) + 1) + [{"new"}] * 2 * len(NAMES)


def test_ctrl_c_among_the_renames_lets_them_finish(tmp_path):
    write(tmp_path, "old")
    arguments = [sys.executable, "-c", WRITER, tmp_path, "new", "1", str(int(signal.SIGINT))]
    assert b"KeyboardInterrupt" in subprocess.run(arguments, capture_output=True).stderr
    assert shown(tmp_path) == {"new"}
    assert_tidy(tmp_path)


def test_a_write_that_finds_no_room_leaves_the_earlier_files(tmp_path):
    write(tmp_path, "old")
    (tmp_path / "notes.txt").write_text("mine")
    prelude = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, (100, 100))\n"
    full = subprocess.run(
        [sys.executable, "-c", prelude + WRITER, tmp_path, "new" * 99, "-1", "0"], capture_output=True
    )
    assert b"File too large" in full.stderr
    assert (shown(tmp_path), (tmp_path / "notes.txt").read_text()) == ({"old"}, "mine")
    assert_tidy(tmp_path)


def test_runs_into_one_folder_take_turns(tmp_path):
    for _ in range(10):
        runs = [threading.Thread(target=write, args=(tmp_path, text)) for text in "abcd"]
        for run in runs:
            run.start()
        for run in runs:
            run.join()
        assert shown(tmp_path) in [{text} for text in "abcd"]
    assert_tidy(tmp_path)


def test_a_file_system_with_no_links(tmp_path, monkeypatch):
    def refuse(*arguments):
        raise PermissionError

    monkeypatch.setattr(os, "symlink", refuse)
    for text in ("old", "new"):
        write(tmp_path, text)
    assert shown(tmp_path) == {"new"}


def test_a_text_in_an_input_folder_is_never_overwritten(tmp_path):
    for name in ("a.txt", "model.safetensors"):
        (tmp_path / name).touch()
    check_output(tmp_path / "model.safetensors", [tmp_path])
    with pytest.raises(InputError, match="is also an input"):
        check_output(tmp_path / "a.txt", [tmp_path])


def test_a_damaged_checkpoint_is_passed_over(tmp_path, caplog):
    table = corpus({"aa": [10, 10], "bb": [10, 10]})
    (tmp_path / "checkpoint").write_bytes(b"half a checkpoint")
    found = ClusterMatcher(2, method="variational").fit(table, checkpoint=tmp_path / "checkpoint")
    assert found.assignments_.equals(quick(table, 2).assignments_)
    assert "is damaged" in caplog.text


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: f"{path.parts[-3]}-{path.stem}")
def test_a_model_that_lacks_any_part_is_refused(fixture, tmp_path):
    saved = read_model(fixture)
    # A trace is optional in its length, and the list of boilerplate may be of any.
    fixed = [name for name, array in saved.arrays.items() if array.size and not name.startswith(("trace/", "boiler"))]
    broken = [saved._replace(arrays=saved.arrays | {name: saved.arrays[name].reshape(1, -1)[:, 1:]}) for name in fixed]
    broken += [saved._replace(details={k: v for k, v in saved.details.items() if k != key}) for key in saved.details]
    for model in broken:
        write_model(tmp_path / "model", model)
        with pytest.raises(ModelError, match="damaged"):
            load(tmp_path / "model")


def test_a_checkpoint_gives_its_state_back_only_to_the_run_that_left_it(tmp_path):
    state = {"weights": np.arange(3.0), "step": np.int32(7)}
    Checkpoint(tmp_path / "saved", "this run").save(state, sweeps=2)
    found, details = Checkpoint(tmp_path / "saved", "this run").load(state)
    assert (found["weights"].tolist(), found["step"], details) == ([0, 1, 2], 7, {"sweeps": 2})
    assert Checkpoint(tmp_path / "saved", "another run").load(state) is None
