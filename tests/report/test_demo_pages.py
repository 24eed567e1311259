"""The demo as a newcomer meets it: one command, then a browser."""

import re

import pytest
from playwright.sync_api import expect

from tests.report.pages import execute, open_sound, words, written


@pytest.fixture
def site(home):
    return home / "data" / "demo" / "report"


def test_the_demo_keeps_to_its_own_folder(home):
    assert [path.relative_to(home).as_posix() for path in home.glob("*/*")] == ["data/demo"]


def test_every_page_draws_offline_and_says_that_it_is_simulated(site, page):
    files = sorted(site.glob("*.html"))
    overviews = {"index", "flakiness", "clusters", "benchmarks", "time", "trends"}
    assert {file.stem for file in files} == overviews | {"test", "commit", "cluster", "benchmark"}
    for file in files:
        assert "Simulated data" in open_sound(page, file)
        assert page.locator(".cv-chart").count() > 0
        assert "import ciview" not in file.read_text(encoding="utf-8")


def test_every_page_fits_a_phone(site, own_page):
    own_page.set_viewport_size({"width": 390, "height": 800})
    for file in site.glob("*.html"):
        open_sound(own_page, file)
        parts = own_page.locator(".cv-chart, .cv-table")
        assert parts.evaluate_all("all => all.filter(part => part.scrollWidth > part.clientWidth).length") == 0, file
        assert own_page.locator("svg.marks").evaluate_all("all => all.every(svg => svg.getScreenCTM().a > 0.99)")


def test_the_weekly_first_screen_needs_no_scrolling(site, page):
    open_sound(page, site / "index.html")
    closing_line = page.locator("section").first.locator(".cv-say").last
    assert page.locator(".cv-card").count() == 6
    assert closing_line.bounding_box()["y"] < 780
    assert re.match(
        r"Trunk is red at \w{8}, since .* a breakage that began at", page.locator(".cv-say").first.inner_text()
    )
    assert "After the meeting" not in page.inner_text("body")
    page.locator(".cv-table a[href^='test.html#']").first.click()
    expect(page.locator("h2:visible").first).to_have_text("Where has it failed?")


def test_an_owners_page_holds_only_their_fixes(home, warm_kernel):
    with warm_kernel({"CIVIEW_DB": str(home / "data/demo/demo.duckdb")}) as client:
        text = words(execute("weekly", client, owner="@example/serving"))
    assert "This review is narrowed to the owner @example/serving" in text
    assert set(re.findall(r"@example/\w+", text)) == {"@example/serving"}


def test_tables_search_and_sort(site, page):
    open_sound(page, site / "clusters.html")
    table = page.locator(".cv-table").first
    rows = table.locator("tbody tr:visible")
    table.get_by_text("failures", exact=True).click()
    column = table.locator("th[aria-sort]").evaluate("header => header.cellIndex")
    sizes = [int(row.locator("td").nth(column).inner_text()) for row in rows.all()]
    assert sizes == sorted(sizes, reverse=True)
    table.get_by_role("searchbox").fill("ecc error")
    expect(rows).to_have_count(1)


def test_the_flakiness_table_finds_broken_tests_too_and_says_how_much_it_shows(site, page):
    open_sound(page, site / "flakiness.html")
    table = page.locator(".cv-table").first
    page.emulate_media(media="print")
    assert re.fullmatch(r"5 of \d+ rows shown.", table.locator(".cv-more").inner_text().strip())
    page.emulate_media(media="null")
    table.get_by_role("searchbox").fill("fp8")
    expect(table.locator("tbody tr:visible").first).to_contain_text("broken")


def test_a_slower_throughput_is_called_slower(site, page):
    assert re.search(r"[\d.]+% slower \([\d.]+ to [\d.]+\)\s+iter/sec", open_sound(page, site / "index.html"))


@pytest.fixture(scope="module")
def others(home, warm_kernel, tmp_path_factory):
    """The notebooks that the site lacks, and the folder that one of them exports to."""
    out = tmp_path_factory.mktemp("explore") / "out"
    with warm_kernel({"CIVIEW_DB": str(home / "data/demo/demo.duckdb")}) as client:
        return execute("explore", client, export_to=str(out)), execute("commit", client, pr="4326"), out


def test_explore_and_a_pull_requests_page_run(others):
    explore, pull_request, out = others
    assert "Chart it" in words(explore)
    assert "pull request 4326" in words(pull_request)
    assert (out / "results").is_dir()


def test_explore_and_a_pull_requests_page_draw(others, page, tmp_path):
    open_sound(page, written(tmp_path / "page.html", *others[:2]))
    assert page.locator(".cv-chart").count() > 1


def test_the_notebook_causes_shows_what_its_prose_says(warm_kernel):
    with warm_kernel({}) as client:
        said = re.findall(r"The cause of (\d+) failures? : (\w+)", words(execute("causes", client)))
    assert said[:4] == [("1", "flake"), ("3", "flake"), ("6", "breakage"), ("6", "infrastructure")]
    assert said[-1] == ("4", "breakage")
