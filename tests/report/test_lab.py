"""The notebooks in a real JupyterLab, driven as a user would."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time

import lxml.html
import nbformat
import pytest
from playwright.sync_api import expect

from ciview.report.site import Subject, write_page
from tests.report.conftest import offline_page

PATIENCE = {"timeout": 90_000}


@pytest.fixture(scope="module")
def folder(home, tmp_path_factory):
    """It has the demo, and no database of its own."""
    folder = tmp_path_factory.mktemp("lab")
    shutil.copytree(home / "data/demo", folder / "data/demo", ignore=shutil.ignore_patterns("inputs", "report"))
    return folder


@pytest.fixture(scope="module")
def lab(folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", f"--port={port}", "--IdentityProvider.token=test"]
    quiet = ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    quiet += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    own = {name: str(folder / ".jupyter") for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_RUNTIME_DIR", "JUPYTER_DATA_DIR")}
    server = subprocess.Popen(
        [sys.executable, "-m", "ciview", "lab", *options, *quiet], cwd=folder, env=os.environ | own
    )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if server.poll() is not None or probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.terminate()
        server.wait(30)


@pytest.fixture(scope="module")
def page(browser, lab):
    """The weekly notebook, after Run All Cells. The tests go on from one another."""
    with offline_page(browser) as page:
        page.set_viewport_size({"width": 1500, "height": 2000})
        page.goto(f"{lab}/?token=test")
        expect(page.get_by_text("| Idle")).to_be_visible(**PATIENCE)
        page.get_by_role("menuitem", name="Run").click()
        page.get_by_text("Run All Cells", exact=True).last.click()
        yield page
        assert page.requests == []


def newest(page):
    return page.locator(".jp-NotebookPanel").last


def type_into(page, box, text):
    """In one go, since a JupyterLab that is still settling may take the focus between two keys."""
    keys = """(box, text) => {
        box.focus();
        box.value = text;
        box.dispatchEvent(new Event("input"));
        box.dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
    }"""
    newest(page).get_by_role("combobox", name=box, exact=True).evaluate(keys, text)


def expect_title(page, words):
    expect(newest(page).locator(".cv-header h1")).to_contain_text(words, **PATIENCE)


def save(page):
    page.evaluate("jupyterapp.shell.currentWidget.context.save()")


def test_it_falls_back_to_the_demo_and_draws_offline_with_the_code_folded(page):
    expect(page.locator(".cv-chart svg .role-mark > *").first).to_be_attached(**PATIENCE)
    expect(page.locator(".jp-OutputArea").get_by_text("shows the simulated demo")).to_be_attached()
    assert page.locator(".jp-CodeCell .cm-editor:visible").count() == 0


def test_a_choice_takes_effect_at_once_and_the_report_follows_it(page, folder, quick_reports):
    type_into(page, "since", "28d")
    expect(newest(page).get_by_role("button", name="Clear since")).to_be_visible(**PATIENCE)
    type_into(page, "owner", "serv")
    expect(newest(page).locator(".cv-narrowed")).to_contain_text("serv", **PATIENCE)
    dates = re.search(r"\d+ \w+ \d+ to .*? UTC", newest(page).locator(".cv-facts").inner_text())[0]
    save(page)
    subject = Subject({"CIVIEW_DB": str(folder / "data/demo/demo.duckdb")}, own_notebooks=folder / "notebooks")
    write_page(subject, "weekly", {}, folder / "weekly.html")
    facts = lxml.html.parse(folder / "weekly.html").xpath("string(//p[@class='cv-facts'])")
    assert dates in facts and "only the owner" in facts

    newest(page).get_by_role("button", name="Clear owner").click()
    expect(newest(page).locator(".cv-header h1")).to_have_text("Weekly CI review", **PATIENCE)


def test_a_mistake_is_told_in_a_line_and_can_be_cleared(page):
    type_into(page, "until", "banana")
    error = newest(page).locator("[data-mime-type='application/vnd.jupyter.stderr']").last
    expect(error).to_contain_text("banana", **PATIENCE)
    assert "Traceback" not in error.inner_text()
    newest(page).get_by_role("button", name="Clear until").click()
    expect_title(page, "Weekly")


def test_a_name_opens_its_story_and_a_part_of_a_name_finds_another(page):
    link = newest(page).locator(".cv-table a[data-page^='test.html#tests']").first
    name = link.inner_text(**PATIENCE)
    link.click()
    expect_title(page, name)
    type_into(page, "test", "rendezvous")
    expect_title(page, "test_rendezvous")


@pytest.mark.parametrize("link", [".cv-chart .role-mark > *", ".cv-table a[href]"])
def test_a_cell_or_a_row_opens_its_job_in_another_tab(link, page):
    expect(newest(page).locator(".cv-chart text[data-page]").first).to_be_attached(**PATIENCE)
    with page.context.expect_page() as opened:
        newest(page).locator(link).first.click()
    opened.value.close()
    assert re.search(r"/actions/runs/\d+", page.requests.pop())


def test_jupyterlabs_own_export_has_pictures_and_none_of_our_markup_as_text(page, lab, folder):
    def pictures():
        save(page)
        outputs = (
            out for cell in nbformat.read(folder / "notebooks/test.ipynb", 4).cells for out in cell.get("outputs", ())
        )
        return sum("image/png" in out.get("data", ()) for out in outputs)

    for _ in range(120):
        if pictures() == 3:
            break
        page.wait_for_timeout(500)
    reply = page.request.get(f"{lab}/nbconvert/html/notebooks/test.ipynb?token=test&sanitize_html=true", **PATIENCE)
    outputs = lxml.html.fromstring(reply.text()).find_class("jp-OutputArea-output")
    assert sum(len(output.findall(".//img")) for output in outputs) == 3
    text = " ".join(output.text_content() for output in outputs)
    assert "test_rendezvous" in text and not re.findall(r"</\w+>|function", text)


def test_after_a_reload_a_pull_requests_number_finds_it(page):
    page.reload()
    expect_title(page, "test_rendezvous")
    page.evaluate("jupyterapp.restored.then(() => jupyterapp.shell.currentWidget.sessionContext.ready)")
    type_into(page, "Find anything", "4326")
    expect(newest(page).get_by_text("pull request 4326")).to_be_visible(**PATIENCE)
