"""The reports in a real browser."""

from pathlib import Path

import pandas as pd
import pytest
from playwright.sync_api import expect

from crosstopic import load
from crosstopic.text.languages import english_name
from tests.planted import corpus, quick

FIXTURES = Path(__file__).parents[1] / "keywords" / "fixtures"
HOSTILE = "</script><img src=x onerror=alert(1)>"


def saved(model, folder):
    (folder / "report.html").write_text(model.report(), "utf-8")
    return (folder / "report.html").as_uri()


def fits_its_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.fixture(scope="module")
def report(documents, tmp_path_factory):
    """Japanese lacks cooking, and two documents have an accent and a curly apostrophe."""
    table = documents[(documents["language"] != "ja") | (documents["category"] != "cooking")].reset_index(drop=True)
    table.loc[table["language"].eq("en").idxmax(), "text"] = (
        "Santé and jam’iyyar " + table["text"][table["language"].eq("en").idxmax()]
    )
    return saved(quick(table), tmp_path_factory.mktemp("report"))


def test_the_first_screen_has_the_themes_the_languages_and_the_doubts(visit, report):
    page = visit(report, viewport={"width": 1280, "height": 720})
    expect(page.locator("#overview thead th")).to_contain_text(
        ["Cluster", "Documents", "German", "English", "Japanese"]
    )
    expect(page.locator("#overview tbody tr").last).to_be_in_viewport()
    expect(page.locator("#overview td", has_text="none")).to_have_count(1)
    expect(page.locator("#doubts li", has_text="no documents in Japanese")).to_be_in_viewport()
    wholly_sure = [row.count("sure") == 3 for row in page.locator("#overview tbody tr").all_inner_texts()]
    expect(page.locator("header")).to_contain_text(f"surely matched in each: {sum(wholly_sure)} of 5")
    expect(page.locator("#clusters").get_by_text("No documents in this cluster")).to_have_count(1)
    expect(page.locator("#topics").get_by_text("Hardly found in this language")).to_have_count(1)
    expect(page.locator("#map svg")).to_contain_text(page.locator("#overview tbody th").first.inner_text()[2:12])


def test_searching_by_keyboard_and_mouse_and_going_back(visit, report):
    page = visit(report)
    listed, box = page.locator(".documents li:visible"), page.get_by_label("Search the sample")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.url.endswith("#documents")
    box.fill("Pickering")
    expect(page.get_by_role("status")).to_contain_text("crosstopic explore")
    for words in ("SANTE", "jam'iyyar"):
        box.fill(words)
        expect(listed).to_have_count(1)
    (lit := page.locator("#map .points_marks path:not(.faint)")).scroll_into_view_if_needed()
    place = lit.bounding_box()
    page.mouse.click(place["x"] + place["width"] / 2, place["y"] + place["height"] / 2)
    expect(page.locator("li.picked")).to_contain_text("Santé")

    page.locator("#cluster-1 a[data-language=de]").press("Enter")
    expect(listed).to_have_count(20)
    assert all("German · 1 " in text for text in listed.all_inner_texts())
    page.go_back()
    expect(box).to_have_value("jam'iyyar")
    page.goto("about:blank")
    page.go_back()
    expect(box).to_have_value("jam'iyyar")
    expect(listed).to_have_count(1)


def test_a_chart_saves_with_its_data(visit, report):
    page = visit(report)
    for name, start in (("SVG", "<svg"), ("Data", "cluster,group,documents,share,low,high")):
        with page.expect_download() as saving:
            page.locator("#shares").get_by_text(name, exact=True).click()
        assert saving.value.path().read_text("utf-8").startswith(start)
    page.evaluate("window.print = () => {}")
    page.locator("#shares").get_by_text("PDF").click()
    page.emulate_media(media="print")
    expect(page.locator("svg:visible")).to_have_count(1)


def test_many_clusters_in_many_languages_stay_an_overview_and_print_whole(visit, tmp_path):
    table = corpus(dict.fromkeys(["am", "ar", "de", "en", "fr", "ha", "ja", "so", "sw", "yo"], [4] * 30), shared=0.3)
    page = visit(
        saved(quick(table, 30, n_topics=4), tmp_path), viewport={"width": 1366, "height": 768}, color_scheme="dark"
    )
    for part in ("#overview thead th:last-child", "#overview p", "#doubts h2"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.9)
    assert page.evaluate("document.documentElement.scrollHeight") < 6500
    words = page.locator("#cluster-3 .words").first
    expect(words).to_be_hidden()
    page.locator("#overview a[href='#cluster-2']").first.click()
    expect(page.locator("#cluster-2 .words").first).to_be_in_viewport()
    page.emulate_media(media="print")
    assert words.evaluate("words => words.checkVisibility()")
    expect(page.locator("#cluster-3")).to_have_css("break-inside", "avoid")
    expect(page.locator("#cluster-3 i").first).to_have_css("print-color-adjust", "exact")
    expect(page.locator("body")).to_have_css("color", "rgb(29, 33, 38)")


def test_users_text_stays_text_on_a_phone_in_the_dark_and_from_right_to_left(visit, documents, tmp_path):
    table = documents.assign(id=documents["id"] + HOSTILE, label=documents["category"] + HOSTILE)
    table["language"] = table["language"].replace({"ja": HOSTILE, "de": "ar"})
    table["text"] = table["language"].map({"ar": "BBC هذا نص عربي "}).fillna(f"{HOSTILE} ") + table["text"]
    arabic = str.maketrans("abcdefghijklmnopqrstuvwxyz", "ابتثجحخدذرزسشصضطظعغفقكلمنه")
    table.loc[table["language"] == "ar", "text"] = table["text"].str.translate(arabic)
    page = visit(
        saved(quick(table, label_column="label"), tmp_path), viewport={"width": 360, "height": 700}, color_scheme="dark"
    )
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("#labels")).to_contain_text(HOSTILE)
    expect(page.locator("blockquote[lang=ar]").first).to_have_css("direction", "rtl")
    expect(page.locator(".words[lang=ar]").first).to_have_css("direction", "rtl")
    expect(page.locator("body")).to_have_css("background-color", "rgb(21, 23, 26)")
    assert fits_its_window(page)


def test_the_keyword_report_of_an_earlier_model_says_that_its_scores_may_be_high(visit, tmp_path):
    page = visit(saved(load(FIXTURES / "version-1.safetensors"), tmp_path), viewport={"width": 360, "height": 700})
    expect(page.locator("header")).to_contain_text("may be too high")
    expect(page.locator("#threshold")).to_contain_text("--threshold")
    assert page.locator("#learning .mark-line path").count() >= 2
    assert fits_its_window(page)


def test_the_keyword_report_says_where_the_model_is_weak(visit, sample, tmp_path, messages):
    model, new = load(FIXTURES / "version-3.safetensors"), sample[200:]
    (tmp_path / "report.html").write_text(model.report(pd.concat([sample[:5], new])), "utf-8")
    assert messages == ["Left out 5 records that the model has seen."]
    page = visit((tmp_path / "report.html").as_uri())
    for language, scores in model.evaluate(new)["languages"].items():
        expect(page.locator("#weak tr", has_text=english_name(language))).to_contain_text(f"{scores['f1@5']:.2f}")
    expect(page.locator("#weak h3")).to_contain_text(["language", "length", "training records"])
    expect(page.locator("#threshold tbody tr")).to_have_count(5)
    label = page.locator("#subjects tbody th").first.inner_text()
    page.get_by_label("Search these subjects").fill(label.upper())
    expect(page.locator("#subjects tbody tr:visible").first).to_contain_text(label)
    assert page.locator("#subjects tbody tr:visible").count() < 4
    page.get_by_label("Search the topics").fill("zzz")
    expect(page.locator("#topics details:visible")).to_have_count(0)
    expect(page.locator("#topics summary").first).to_contain_text("%")
