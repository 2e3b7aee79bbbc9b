"""The reports and the service's pages in a real browser."""

import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from crosstopic import load
from tests.planted import quick

FIXTURES = Path(__file__).parents[1] / "keywords" / "fixtures"
HOSTILE = "</script><img src=x onerror=alert(1)>"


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
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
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
    assert not faults


def saved(model, folder):
    (folder / "report.html").write_text(model.report(), "utf-8")
    return (folder / "report.html").as_uri()


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_cluster_report_by_keyboard_and_mouse(visit, matcher, documents, tmp_path):
    page = visit(saved(matcher, tmp_path))
    expect(page.locator("#clusters article")).to_have_count(5)
    expect(page.locator("#flow path")).to_have_count(15)
    assert page.locator("#flow svg").bounding_box()["height"] == page.locator(".flow").bounding_box()["height"]
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.url.endswith("#clusters")
    page.get_by_label("Search").press_sequentially(documents["id"][250].upper())
    expect(page.locator("#documents li:visible")).to_have_count(1)
    expect(page.locator("#map circle:not(.faint)")).to_have_count(1)
    page.locator("#map circle:not(.faint)").dispatch_event("click")
    expect(page.locator("li.picked")).to_contain_text(documents["text"][250][:8])


def test_users_text_stays_text_on_a_phone_in_the_dark_and_from_right_to_left(visit, documents, tmp_path):
    table = documents.assign(id=documents["id"] + HOSTILE, label=documents["category"] + HOSTILE)
    table["language"] = table["language"].replace({"ja": HOSTILE, "de": "ar"})
    table["text"] = table["language"].map({"ar": "هذا نص عربي "}).fillna(f"{HOSTILE} ") + table["text"]
    page = visit(
        saved(quick(table, label_column="label"), tmp_path), viewport={"width": 360, "height": 700}, color_scheme="dark"
    )
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("#labels")).to_contain_text(HOSTILE)
    expect(page.locator("blockquote[lang=ar]").first).to_have_css("direction", "rtl")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 26)")
    assert fits_its_window(page)


def test_the_keyword_report(visit, tmp_path):
    page = visit(saved(load(FIXTURES / "version-1.safetensors"), tmp_path), viewport={"width": 360, "height": 700})
    expect(page.locator("#threshold")).to_contain_text("--threshold")
    assert page.locator("#learning polyline").count() >= 2
    assert page.locator("#examples article").count() >= 1
    assert fits_its_window(page)


def test_pasting_a_record_shows_keywords_with_reasons(visit, service):
    record, page = pd.read_csv(FIXTURES / "records.csv").iloc[0], visit(service)
    page.get_by_label("Title").fill(record["title"])
    page.get_by_label("Abstract").fill(record["abstract"] + HOSTILE)
    page.get_by_role("button").press("Enter")
    expect(page.locator("#results article").first).to_contain_text(pd.read_csv(FIXTURES / "version-1.csv")["label"][0])
    expect(page.locator("#results article").first).to_contain_text("Similar records")
    page.get_by_role("link", name="the API").click()
    expect(page.locator("main")).to_contain_text("/v1/matchers/{matcher_id}/assign")
