"""Rendering every notebook, and what must hold of any page."""

from ciview.disk import paths
from ciview.report.html import to_html
from ciview.report.kernels import read_notebook, run

NOTEBOOKS = sorted(path.stem for path in paths.NOTEBOOKS.glob("*.ipynb"))
_SHOWN = "all => all.map(({__data__: mark}) => [mark.href, Object.values(mark.tooltip ?? {}).map(String), mark.text])"


def render(name, manager, target, **parameters):
    path = paths.NOTEBOOKS / f"{name}.ipynb"
    notebook = read_notebook(path, parameters)
    run(notebook, path, manager)
    target.write_text(to_html(notebook, simulated=False), encoding="utf-8")
    assert not [out.text for cell in notebook.cells for out in cell.get("outputs", ()) if out.get("name") == "stderr"]
    return target


def open_sound(page, file):
    """Open it, and check that every chart draws something, with no request and no error."""
    page.goto(file.as_uri())
    page.wait_for_function(
        "[...document.querySelectorAll('.cv-chart')].every(chart => chart.querySelector('svg .role-mark > *'))",
        timeout=20_000,
    )
    assert (page.requests, page.errors) == ([], []), (page.requests, page.errors)
    marks = page.locator(".cv-chart .role-mark > *")
    for link, tip, text in marks.evaluate_all(_SHOWN):
        assert not link or link.startswith("http")
        assert not {"NaN", "undefined"} & set(tip)
        assert text != "null"
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    return page.inner_text("body")
