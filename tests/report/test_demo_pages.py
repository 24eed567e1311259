"""The demo as a newcomer meets it: one command, then a browser or JupyterLab."""

import os
import re
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from tests.report.pages import execute, open_sound, words, written


@pytest.fixture
def site(home):
    return home / "data" / "demo" / "report"


def test_the_demo_keeps_to_its_own_folder(home):
    assert [path.relative_to(home).as_posix() for path in home.glob("*/*")] == ["data/demo"]


def test_every_page_says_that_it_is_simulated_and_links_to_pages_that_exist(site):
    files = sorted(site.glob("*.html"))
    kinds = {file.stem.partition("-")[0] for file in files}
    assert kinds == {"index", "flakiness", "clusters", "benchmarks", "trends", "test", "commit"}
    for file in files:
        markup = file.read_text(encoding="utf-8")
        assert "Simulated data" in markup
        assert "import ciview" not in markup
        links = re.findall(r'<a href="([\w-]+\.html)"', markup)
        assert links
        assert all((site / link).exists() for link in links)


def test_every_kind_of_page_draws_offline(site, page):
    for file in {file.stem.partition("-")[0]: file for file in sorted(site.glob("*.html"))}.values():
        assert "Simulated data" in open_sound(page, file)
        assert page.locator(".cv-chart").count() > 0


def test_the_weekly_first_screen_needs_no_scrolling(site, page):
    open_sound(page, site / "index.html")
    closing_line = page.locator("section").first.locator(".cv-say").last
    assert page.locator(".cv-card").count() == 4
    assert closing_line.bounding_box()["y"] < 780
    assert re.match(
        r"Trunk is red at \w{8}, since .* a breakage that began at", page.locator(".cv-say").first.inner_text()
    )
    assert "After the meeting" not in page.inner_text("body")
    page.locator(".cv-table a[href^='test-']").first.click()
    expect(page.locator("h2").first).to_have_text("Where has it failed?")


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


def test_a_menu_and_a_brush_narrow_a_chart(site, page):
    open_sound(page, site / "clusters.html")
    chart = page.locator(".cv-chart:has(select)")

    def bars():
        return chart.locator("[aria-label^='failures by test']").evaluate_all("bars => bars.map(bar => bar.ariaLabel)")

    first = bars()
    chart.locator("select").select_option(index=1)
    second = bars()
    assert first and second and first != second
    chart.scroll_into_view_if_needed()
    box = chart.locator(".role-scope path.background").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] * 0.4, box["y"] + 10)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * 0.7, box["y"] + 10, steps=3)
    page.mouse.up()
    assert bars() != second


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


@pytest.fixture
def lab(home):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=test"]
    quiet = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    quiet += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    own = {name: str(home / ".jupyter") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR")}
    server = subprocess.Popen([sys.executable, "-m", "ciview", "lab", *options, *quiet], cwd=home, env=os.environ | own)
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if server.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/?token=test"
    finally:
        server.terminate()
        server.wait(30)


def test_jupyterlab_falls_back_to_the_demo_and_draws_offline(own_page, lab):
    page = own_page
    page.set_viewport_size({"width": 1500, "height": 4000})
    page.goto(lab)
    expect(page.get_by_text("| Idle")).to_be_visible(timeout=90_000)
    page.get_by_role("menuitem", name="Run").click()
    page.get_by_text("Run All Cells", exact=True).last.click()
    expect(page.locator(".cv-chart svg .role-mark > *").first).to_be_attached(timeout=90_000)
    expect(page.locator(".jp-OutputArea").get_by_text("shows the simulated demo")).to_be_attached()
    expect(page.locator(".widget-combobox input, .widget-text input").first).to_be_attached()
    assert page.requests == []
