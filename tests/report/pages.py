"""Running the shipped notebooks, and what must hold of any page in a browser."""

from urllib.parse import quote

import lxml.html
from nbformat import NotebookNode

from ciview.disk import paths
from ciview.report.html import to_html
from ciview.report.kernels import read_notebook, run

NOTEBOOKS = sorted(path.stem for path in paths.NOTEBOOKS.glob("*.ipynb"))
_DRAWN = """[...document.querySelectorAll('.cv-chart')]
    .every(chart => !chart.drawing && chart.querySelector('svg .role-mark > *'))"""
_SHOWN = "all => all.map(({__data__: mark}) => [mark.href, Object.values(mark.tooltip ?? {}).map(String), mark.text])"


def execute(name, client, **parameters):
    path = paths.NOTEBOOKS / f"{name}.ipynb"
    notebook = read_notebook(path, parameters)
    run(notebook, path, client)
    assert not [out.text for cell in notebook.cells for out in cell.get("outputs", ()) if out.get("name") == "stderr"]
    return notebook


def parsed(notebook):
    return lxml.html.fromstring(to_html(notebook, simulated=False))


def words(notebook):
    """What its page says, outside the charts."""
    return " ".join(" ".join(parsed(notebook).xpath("//main//text()[not(parent::script or parent::style)]")).split())


def written(target, *notebooks):
    """As one page, with the chart library once: a browser takes longer over that than over the charts."""
    cells, seen = [], set()
    for cell in (cell for notebook in notebooks for cell in notebook.cells):
        if "outputs" in cell:
            cell = NotebookNode(cell, outputs=[out for out in cell.outputs if not _repeats_the_library(out, seen)])
        cells.append(cell)
    target.write_text(to_html(NotebookNode(cells=cells), simulated=False), encoding="utf-8")
    return target


def _repeats_the_library(output, seen):
    markup = output.get("data", {}).get("text/html", "")
    repeats = markup.startswith("<style>") and markup in seen
    seen.add(markup)
    return repeats


def open_sound(page, file, fragment=None):
    """Open it, and check that every chart draws something, with no request and no error."""
    page.goto("about:blank")
    page.goto(file.as_uri() + ("" if fragment is None else f"#{quote(fragment, safe='')}"))
    page.wait_for_function("!document.getElementById('cv-pages') || document.querySelector('h1')")
    page.wait_for_function(_DRAWN, timeout=20_000)
    assert (page.requests, page.errors) == ([], []), (page.requests, page.errors)
    marks = page.locator(".cv-chart .role-mark > *")
    for link, tip, text in marks.evaluate_all(_SHOWN):
        assert not link or link.startswith("http")
        assert not {"NaN", "undefined"} & set(tip)
        assert text != "null"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return page.inner_text("body")
