"""A notebook that has run, as one page: its prose and outputs, without its code."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from nbformat import NotebookNode

from ciview.text.plain import plain

_PAGE = jinja2.Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True)
_PROSE = MarkdownIt("commonmark").enable("table")
_COMPUTED_PROSE = MarkdownIt("commonmark", {"html": False}).enable("table")  # It may quote text from CI.
_IMAGES = ("image/png", "image/jpeg", "image/gif")


def to_html(notebook: NotebookNode, *, simulated: bool, pages: Mapping[str, str] | None = None) -> str:
    """Cells tagged `notebook-only` are left out. `pages` gives the names and addresses of a site's other pages."""
    sections: list[list[str]] = [[]]
    for cell in notebook.cells:
        if "notebook-only" in cell.metadata.get("tags", ()):
            continue
        if cell.cell_type == "markdown":
            if cell.source.startswith("## "):
                sections.append([])
            sections[-1].append(f'<div class="prose">{_PROSE.render(_with_attachments(cell))}</div>')
        sections[-1] += (html for output in cell.get("outputs", ()) for html in _output(output))
    bodies = [Markup("\n".join(section)) for section in sections]
    heading = re.search(r"<h1>(.*?)</h1>", bodies[0])
    title = Markup(heading[1]).striptags() if heading else "ciview"
    return str(_PAGE.render(title=title, sections=bodies, simulated=simulated, pages=pages))


def _with_attachments(cell: NotebookNode) -> str:
    source: str = cell.source
    for name, forms in cell.get("attachments", {}).items():
        for kind, data in forms.items():
            source = source.replace(f"attachment:{name}", f"data:{kind};base64,{''.join(data.split())}")
    return source


def _output(output: NotebookNode) -> Iterator[str]:
    data = output.get("data", {})
    if output.get("name") == "stdout":
        yield f"<pre>{escape(plain(output.text))}</pre>"
    elif markup := data.get("text/html") or data.get("image/svg+xml"):
        yield markup
    elif kind := next((kind for kind in _IMAGES if kind in data), None):
        yield f'<img alt="" src="data:{kind};base64,{escape(data[kind])}">'
    elif "text/markdown" in data:
        yield _COMPUTED_PROSE.render(data["text/markdown"])
    elif "text/plain" in data:
        yield f"<pre>{escape(plain(data['text/plain']))}</pre>"
