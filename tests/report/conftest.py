import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.conftest import IN_CI

NO_HOSTS = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="session")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if IN_CI else pytest.skip)("these tests need Chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", NO_HOSTS])
        yield browser
        browser.close()


def offline_page(browser):
    """A page that reaches nothing but files and loopback. It notes what else is asked for, and script errors."""
    page = browser.new_page(viewport={"width": 1280, "height": 800})
    page.requests, page.errors = [], []

    def offline(route):
        if route.request.url.startswith(("file:", "http://127.0.0.1:")):
            route.continue_()
        else:
            page.requests.append(route.request.url)
            route.abort()

    page.context.route("**/*", offline)  # For the tabs that it opens too.
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda message: message.type == "error" and page.errors.append(message.text))
    return page


@pytest.fixture(scope="session")
def tab(browser):
    return offline_page(browser)


@pytest.fixture
def page(tab):
    """A blank page in a tab that tests share, since opening one takes longer than drawing in it."""
    yield tab
    tab.goto("about:blank")
    tab.mouse.move(0, 0)
    tab.requests.clear()
    tab.errors.clear()


@pytest.fixture
def own_page(browser):
    """For a test that changes its tab's settings."""
    with offline_page(browser) as page:
        yield page
