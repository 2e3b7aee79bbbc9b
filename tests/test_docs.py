"""The tutorials run and print what they show, and the docs' links and paths lead somewhere."""

import re
import shlex
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def words(text):
    """Numbers differ a little between processors, and columns' widths with them."""
    return re.findall(r"[^\W\d_]+", text)


@pytest.mark.parametrize("job", ["matching", "keywords"])
def test_a_tutorial_prints_what_it_shows(job, command, tmp_path, monkeypatch):
    """Each block of commands or of Python is run. The words of a `text` block after it must be printed, in order."""
    (tmp_path / "src").symlink_to(ROOT / "src")
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs" / f"{job}-tutorial.md").read_text("utf-8"), re.S)
    assert [kind for kind, _ in blocks].count("text") >= 3
    printed, names = "", {}
    for kind, block in blocks:
        if kind == "sh":
            ran = [
                command(*shlex.split(line.partition(" > ")[0])[1:]) for line in block.replace("\\\n", "").splitlines()
            ]
            assert not any(status for status, *_ in ran), ran
            printed = "".join(messages + output for _, output, messages in ran)
        elif kind == "python":
            with redirect_stdout(StringIO()) as output:
                exec(block, names)
            printed = output.getvalue()
        else:
            remaining = iter(words(printed))
            assert all(word in remaining for word in words(block)), printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_source_files_exist(page):
    text = page.read_text("utf-8")
    for file, _, anchor in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", text)):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
    folders = ("src", "models", "inference", "experiments", "tests")
    sources = [f"/{file.relative_to(ROOT).as_posix()}" for name in folders for file in (ROOT / name).rglob("*.py")]
    for name in re.findall(r"`([\w/]+\.py)`", text):
        assert (ROOT / name).exists() or any(source.endswith(f"/{name}") for source in sources), name
