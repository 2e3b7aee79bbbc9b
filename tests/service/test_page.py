"""The cataloguer's page in a real browser."""

import io
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect
from pymarc import parse_xml_to_array

from crosstopic import KeywordRecommender
from tests.io.catalogues import exports
from tests.io.made import pdf
from tests.service.running import serving

FIXTURES = Path(__file__).parents[1] / "keywords" / "fixtures"
HOSTILE = "</textarea><img src=x onerror=alert(1)>"
CLASSES = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:arts> a skos:Concept ; skos:prefLabel "arts"@en, "arts plastiques"@fr .
<urn:jazz> a skos:Concept ; skos:prefLabel "jazz"@en ; skos:broader <urn:arts> ."""


@pytest.fixture(scope="module")
def address(matcher, sample, tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    (folder / "classes.ttl").write_text(CLASSES)
    KeywordRecommender(vocabulary=folder / "classes.ttl").fit().save(folder / "classes.safetensors")
    matcher.save(folder / "clusters.safetensors")
    sample.to_csv(folder / "records.csv", index=False)
    models = FIXTURES / "version-3.safetensors", folder / "classes.safetensors", folder / "clusters.safetensors"
    with serving(*models, "--records", folder / "records.csv", "--source-code", "gnd") as (_, address, _):
        yield address


@pytest.fixture
def page(visit, address):
    return visit(address, viewport={"width": 1280, "height": 650})


def suggest(page, text, field="Abstract or text"):
    page.get_by_label(field).fill(text)
    page.get_by_role("button", name="Suggest").click()
    return page.locator("#results li")


def test_accepting_and_rejecting_by_keyboard_and_copying(page, sample):
    record = sample[sample["language"] == "en"].iloc[-1]
    results = suggest(page, f"{record['title']}\n{record['abstract']} {HOSTILE}")
    expect(results.first).to_be_focused()
    expect(results.first).to_be_in_viewport()
    assert any(f"“{title}”" in page.locator("#results").inner_text() for title in sample["title"])
    first, second = results.locator("b").all_inner_texts()[:2]
    page.keyboard.press("ArrowDown")
    page.keyboard.press("r")
    page.keyboard.press("ArrowUp")
    with page.expect_request(lambda request: '"given":["' in (request.post_data or "")):
        page.keyboard.press("a")
    expect(page.locator("#accepted b")).to_have_text([first])
    expect(page.locator("#status")).not_to_have_text("Working…")
    assert not {first, second} & set(results.locator("b").all_inner_texts())
    page.get_by_role("button", name="Copy as MARC").click()
    expect(page.get_by_label("What was copied")).to_have_value(re.compile(rf"=650.*\$a{first}\$0\S+\$2gnd\n=883"))
    page.get_by_role("button", name="Copy with identifiers").click()
    expect(page.get_by_label("What was copied")).to_have_value(re.compile(rf"<\S+>\t{first}\n"))
    page.get_by_label("Abstract or text").fill("Another record altogether")
    expect(page.locator("#accepted li, #results li")).to_have_count(0)


@pytest.mark.parametrize("name", ["marc.xml", "records.bib", "records.ris"])
def test_a_pasted_record_is_parsed_into_the_fields(page, sample, name):
    results = suggest(page, exports(sample[200:201])[name].decode())
    expect(page.get_by_label("Title")).to_have_value(sample["title"][200])
    expect(page.get_by_label("Authors")).to_have_value("Müller, Anna")
    expect(page.locator("#accepted li")).to_have_count(len(sample["keywords"][200].split(";")) * (name == "marc.xml"))
    if name != "marc.xml":
        expect(results.first).to_be_visible()


def test_a_dropped_file_of_marc_comes_back_whole(page, sample):
    content = list(exports(sample[200:202].assign(keywords=""))["records.mrc"])
    drop = """(bytes) => { const data = new DataTransfer();
        data.items.add(new File([Uint8Array.from(bytes)], "a.mrc")); return data }"""
    page.dispatch_event("body", "drop", {"dataTransfer": page.evaluate_handle(drop, content)})
    page.get_by_label("Record in the file").select_option("1")
    expect(page.get_by_label("Title")).to_have_value(sample["title"][201])
    page.get_by_role("button", name="Accept").first.click()
    page.get_by_role("button", name="as MARCXML").click()
    expect(page.get_by_label("What was copied")).to_be_visible()
    (record,) = parse_xml_to_array(io.StringIO(page.get_by_label("What was copied").input_value()))
    assert [one.tag for one in record.fields][-3:] == ["650", "883", "999"]


def test_a_pdf_is_read(page):
    page.get_by_label("Or a file").set_input_files(
        {"name": "a.pdf", "mimeType": "application/pdf", "buffer": pdf("Jazz music")}
    )
    expect(page.get_by_label("Abstract or text")).to_have_value("Jazz music")
    expect(page.locator("#results")).to_contain_text("The record says “jazz”")


def test_it_says_what_is_wrong(page):
    status = page.locator("#status")
    suggest(page, " ")
    expect(status).to_contain_text("Give a title")
    results = suggest(page, "Le jazz est une musique née aux États-Unis, avec la trompette et le piano.")
    expect(status).to_contain_text("This looks like French, and the model knows")
    expect(results).to_have_count(0)
    page.get_by_role("button", name="Clear").click()
    suggest(page, "Nobody, A.", "Authors")
    expect(status).to_contain_text("No keyword is likely")
    page.route("**/suggest?", lambda route: route.abort())
    suggest(page, "jazz")
    expect(status).to_contain_text("cannot be reached")
    expect(status).to_be_in_viewport()


def test_the_list_belongs_to_what_is_shown(page):
    held = []
    page.route("**/suggest?", lambda route: route.fallback() if held else held.append(route))
    with page.expect_request("**/suggest?"):
        suggest(page, "Jazz music with saxophone")
    results = suggest(page, "A football match in the stadium")
    expect(results.first).to_contain_text("football")
    with page.expect_response("**/suggest?"):
        held[0].continue_()
    page.get_by_role("button", name="Accept").first.click()
    page.get_by_label("Labels in").select_option("de")
    expect(page.locator("#accepted")).to_contain_text("Fußball")
    page.get_by_label("Model").select_option("classes")
    expect(page.get_by_label("Labels in").locator("option")).to_have_text(
        ["The record's language", "English", "French"]
    )
    expect(page.locator("#accepted li")).to_have_count(0)


def test_the_vocabulary_has_broader_and_narrower_terms_and_marks_other_languages(page):
    page.get_by_label("Model").select_option("classes")
    page.get_by_label("Labels in").select_option("fr")
    page.get_by_label("Search the vocabulary").fill("JÄZZ")
    expect(page.locator("#found li")).to_have_text([re.compile("jazz in English.*Broader: arts plastiques")])
    page.get_by_role("button", name="arts plastiques").click()
    expect(page.locator("#found li").first).to_contain_text("Narrower: jazz")


def test_a_matcher_has_a_form(page, documents, matcher):
    page.get_by_label("Document").fill(documents["text"][0])
    page.get_by_role("button", name="Find its cluster").click()
    expect(page.locator("#assigned h3")).to_contain_text(matcher.overview()["name"][matcher.labels_[0]])
