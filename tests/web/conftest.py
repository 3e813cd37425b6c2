import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.web.pages import CHROMIUM_FLAGS

expect.set_options(timeout=60_000)  # the limit only ends a hang


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """A phone's screen. A script error or a breach of the content policy fails the test."""
    errors = []
    with browser.new_context(viewport={"width": 390, "height": 780}, has_touch=True) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and errors.append(line.text))
        yield page
    assert not errors
