"""A real browser."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright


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
                message.type == "error" and "status of 400" not in message.text and faults.append(message.text)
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
