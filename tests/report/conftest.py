import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import IN_CI


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if IN_CI else pytest.skip)("these tests need Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """A page that reaches nothing but files and loopback. It notes what else is asked for, and script errors."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.requests, page.errors = [], []

    def offline(route):
        if route.request.url.startswith(("file:", "http://127.0.0.1:")):
            route.continue_()
        else:
            page.requests.append(route.request.url)
            route.abort()

    page.route("**/*", offline)
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    yield page
    page.close()
