"""`ciview.charts`, which users' notebooks rely on."""

import inspect
import re
from pathlib import Path

import nbformat
import pytest
from playwright.sync_api import expect

from ciview import charts
from ciview.disk import paths
from ciview.report.site import Subject, write_page
from tests.histories import load, result, trunk
from tests.report.pages import open_sound

MANUAL = (Path(__file__).parents[2] / "docs" / "charts.md").read_text(encoding="utf-8")


def written(name):
    if not callable(member := getattr(charts, name)):
        return name
    bare = [each.replace(annotation=each.empty) for each in inspect.signature(member).parameters.values()]
    return f"{name}{inspect.Signature(bare)}"


def test_the_manual_gives_every_public_name_with_its_arguments():
    listed = re.findall(r"(?m)^\| `(.+?)` \|", MANUAL)
    assert sorted(listed) == sorted(map(written, charts.__all__))


@pytest.mark.parametrize("path", sorted(paths.NOTEBOOKS.glob("*.ipynb")), ids=lambda path: path.stem)
def test_shipped_notebooks_use_only_public_names(path):
    code = "\n".join(cell.source for cell in nbformat.read(path, 4).cells if cell.cell_type == "code")
    imported = ", ".join(re.findall(r"from ciview\.charts import (.+)", code))
    assert {*re.findall(r"\bcharts\.(\w+)", code), *re.findall(r"\w+", imported)} <= set(charts.__all__)
    assert not re.findall(r"(?:from|import) ciview\.(?!charts )|\bci\._", code)


@pytest.fixture
def drawn(ci, page, tmp_path, quick_reports):
    """Run code after the usual first lines, and give the text of its page."""

    def drawn(code):
        start = "import altair as alt, ciview\nfrom ciview import charts\ncharts.setup()\nci = ciview.open()"
        cells = [nbformat.v4.new_code_cell(source) for source in (start, code)]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "mine.ipynb")
        write_page(Subject({"CIVIEW_DB": str(ci.path)}), str(tmp_path / "mine.ipynb"), {}, tmp_path / "mine.html")
        return open_sound(page, tmp_path / "mine.html")

    return drawn


def test_the_manuals_example_runs(ci, drawn):
    load(ci, trunk("a", "..F....F......F...F.....F....F.."))
    assert "We have 1 flaky test." in drawn(re.search(r"(?s)```python\n(.*?)```", MANUAL)[1])


@pytest.fixture
def in_tokyo(page):
    session = page.context.new_cdp_session(page)
    session.send("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Tokyo"})
    yield
    session.detach()


def test_a_cell_tells_its_time_in_utc_and_links_only_where_it_can(ci, drawn, page, in_tokyo):
    load(ci, result("a", ".", 0), result("a", "K", 1, url="https://example.com/1"))
    text = drawn("charts.show(charts.outcome_grid(ci.executions(ci.flakiness().filter(test='a'))))")
    assert page.evaluate("new Date().getTimezoneOffset()") == -9 * 60
    assert text.count("2 Mar") == 1
    cells = page.locator(".role-mark > *")
    assert cells.evaluate_all("cells => cells.map(cell => cell.__data__.href)") == ["https://example.com/1", None]
    cells.last.hover()
    tip = page.locator("#vg-tooltip-element")
    expect(tip).to_contain_text("2026-03-02 00:00 UTC")
    expect(tip).not_to_contain_text("null")


def test_a_chart_of_any_kind_of_data_is_drawn(drawn, page):
    text = drawn("""
import polars as pl
bars = alt.Chart(alt.Data(values=[{"n": 1}])).mark_bar().encode(x="n:Q")
charts.show(bars, empty="No bars.")
charts.show(bars.repeat(["n"]), empty="No repeats.")
charts.show(bars.properties(data=pl.DataFrame(schema={"n": int})), empty="No rows.")
""")
    assert (page.locator(".cv-chart").count(), re.findall(r"No \w+", text)) == (2, ["No rows"])


def test_a_step_from_zero_is_drawn_without_a_size(ci, drawn, page):
    places = [{name: result("", ".", n)[name] for name in ("commit", "time")} for n in range(40)]
    load(ci, [at | {"benchmark": "b", "unit": "allocs/op", "value": int(n > 20)} for n, at in enumerate(places)])
    drawn("charts.show(charts.step_multiples(ci.levels(), ci.changes(), ci.changes()))")
    assert page.locator(".mark-rule.role-mark > *").count() == 1
