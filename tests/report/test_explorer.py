"""`crosstopic explore` in a real browser."""

import re
import subprocess
import sys

import httpx
import pytest
from playwright.sync_api import expect

from crosstopic import load

HOSTILE = "</textarea><img src=x onerror=alert(1)>"


@pytest.fixture
def explorer(matcher, documents, tmp_path):
    """The first document ends, far past any excerpt, in a rare name."""
    table = documents.assign(outlet=documents["category"] + HOSTILE, date="2024-01-15")
    table.loc[0, ["text", "date"]] = table["text"][0] + " …" * 300 + f" Pickéring’s {HOSTILE}", "2024-02-01"
    with matcher.explore(table, port=0, output=tmp_path / "edited") as server:
        yield server.url


def test_searching_filtering_and_reading(visit, explorer, documents):
    page = visit(explorer)
    page.locator("#cluster-1").get_by_role("link", name="20 documents").first.click()
    expect(page.get_by_role("status")).to_have_text("20 documents.")
    page.get_by_label("Cluster").select_option("")
    page.get_by_label("Language").select_option(label="Japanese")
    page.get_by_label("Column").select_option("outlet")
    page.get_by_label("Value").fill("cooking" + HOSTILE)
    page.get_by_label("Search").press("Enter")
    expect(page.locator(".documents li", has_text="Japanese")).to_have_count(20)
    page.get_by_label("Search").fill("pickering's")
    page.get_by_label("Search").press("Enter")
    expect(page.locator(".documents li")).to_contain_text(["Pickéring’s"])
    page.get_by_role("link", name="r001").click()
    expect(page.locator("#text")).to_contain_text(re.compile(f"{documents['text'][0][:8]}.*{re.escape(HOSTILE)}", re.S))
    nearest = documents.set_index("id").loc[page.locator("#nearest .id").all_inner_texts()]
    assert (list(nearest["language"]), set(nearest["category"])) == (["de"] * 3 + ["en"] * 3, {"cooking"})
    page.go_back()
    expect(page.get_by_label("Search")).to_have_value("pickering's")
    page.goto(f"{explorer}documents")
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_role("status")).to_contain_text("Page 2 of 6")


def test_comparing(visit, explorer):
    page = visit(f"{explorer}compare")
    expect(page.get_by_role("status")).to_contain_text("In 0 of 5")
    page.get_by_label("By", exact=True).select_option("outlet")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_role("status")).to_contain_text("In 5 of 5")
    with page.expect_download() as saving:
        page.get_by_role("link", name="PDF").click()
    assert saving.value.path().read_bytes().startswith(b"%PDF")
    page.get_by_role("link", name="60", exact=True).first.click()
    expect(page.get_by_role("status")).to_contain_text("60 documents")
    page.goto(f"{explorer}compare?by=date&every=month")
    expect(page.locator("table")).to_contain_text("2024-02")
    page.goto(f"{explorer}compare?by=outlet&every=month")
    expect(page.get_by_role("alert")).to_contain_text("which is no date")


def test_each_edit_is_saved_and_can_be_undone(visit, explorer, tmp_path):
    page = visit(f"{explorer}edit")
    page.get_by_label("New name").fill(HOSTILE)
    page.get_by_label("Move German to").select_option("4")
    for done, button in enumerate(["Rename", "Merge", "Split in two", "Unmatch", "Move"], 1):
        page.get_by_role("button", name=button).first.click()
        expect(page.locator("#edits li")).to_have_count(done)
    page.get_by_role("button", name="Undo").click()
    expect(page.locator("#edits li")).to_have_count(4)
    assert load(tmp_path / "edited").summary_["edits"] == page.locator("#edits li").all_inner_texts()
    page.get_by_role("link", name="Overview").click()
    expect(page.locator("#overview")).to_contain_text(HOSTILE)
    assert "have changed" in httpx.post(f"{explorer}edit", data={"action": "split", "seen": 0}).text


def test_other_hosts_and_sites_are_refused(explorer, tmp_path):
    form = {"action": "split", "seen": 0}
    assert httpx.get(explorer, headers={"Host": "example.org"}).status_code == 400
    for headers in ({"Origin": "http://example.org"}, {"Origin": "null"}, {"Sec-Fetch-Site": "same-site"}):
        assert httpx.post(f"{explorer}edit", data=form, headers=headers).status_code == 403
        assert httpx.get(f"{explorer}documents", headers=headers).status_code == 403
    assert httpx.post(f"{explorer}edit", data=form | {"name": "x" * (2 << 20)}).status_code in (400, 413)
    assert not (tmp_path / "edited").exists()
    assert httpx.get(f"{explorer}documents").headers["x-frame-options"] == "DENY"
    for address in ("document?row=300", "documents?level=7", "documents?column=x&value=y", "chart?name=x"):
        assert httpx.get(explorer + address).status_code == 400


def test_the_command_needs_no_input_and_keeps_the_result_as_it_is(matcher, tmp_path):
    matcher.write(tmp_path / "result")
    command = [sys.executable, "-m", "crosstopic", "explore", tmp_path / "result", "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stderr.readline().removeprefix("Ready at ").strip()
            assert "1 document" in httpx.get(f"{url}documents?words=r001").text
            assert "Nearest in" in httpx.get(f"{url}document?row=0").text
            httpx.post(f"{url}edit", data={"action": "split", "seen": 0}, timeout=60)
        finally:
            process.kill()
    assert [load(tmp_path / name).n_clusters_ for name in ("result", "result-edited")] == [5, 6]
