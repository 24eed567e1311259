"""A notebook that has run, as one page: its prose and outputs, without its code."""

from __future__ import annotations

import base64
import mimetypes
import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import jinja2
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape
from mdit_py_plugins.tasklists import tasklists_plugin
from nbformat import NotebookNode

from ciview.text.plain import plain

_PAGE = jinja2.Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"), autoescape=True)
_PROSE = MarkdownIt("gfm-like").use(tasklists_plugin)  # As JupyterLab reads it.
_PROSE.linkify.set({"fuzzy_link": False, "fuzzy_email": False})  # type: ignore[union-attr]
_COMPUTED_PROSE = MarkdownIt("commonmark", {"html": False}).enable("table")  # It may quote text from CI.
_IMAGES = ("image/png", "image/jpeg", "image/gif")
_IMAGE_FILE = re.compile(r"(?<=\]\()[^\s():]{1,200}(?=\))")


def to_html(
    notebook: NotebookNode, *, simulated: bool, pages: Mapping[str, str] | None = None, folder: Path = Path()
) -> str:
    """`pages` gives the names and addresses of a site's overviews, and `folder` is where the prose's images are."""
    sections: list[list[str]] = [[]]
    title = None
    for cell in shown_cells(notebook):
        if cell.cell_type == "markdown":
            if cell.source.startswith("## "):
                sections.append([])
            sections[-1].append(f'<div class="prose">{_PROSE.render(_with_images(cell, folder))}</div>')
        elif cell.cell_type == "raw":
            sections[-1].append(f"<pre>{escape(cell.source)}</pre>")
        sections[-1] += (html for output in cell.get("outputs", ()) for html in _output(output))
        if len(sections) == 1:
            title = title or next(_titles(cell), None)
    bodies = [Markup("\n".join(section)) for section in sections]
    return str(_PAGE.render(title=title or "ciview", sections=bodies, simulated=simulated, pages=pages))


def shown_cells(notebook: NotebookNode) -> list[NotebookNode]:
    return [cell for cell in notebook.cells if "notebook-only" not in cell.metadata.get("tags", ())]


def carried(output: NotebookNode, name: str) -> str | None:
    """What `ciview.charts` sent along with an output: a header's `title`, or the name of a site's `file`."""
    found: str | None = output.get("metadata", {}).get("ciview", {}).get(name)
    return found


def _titles(cell: NotebookNode) -> Iterator[str]:
    if cell.cell_type == "markdown":
        yield from _top_headings(_PROSE.parse(cell.source))
    for output in cell.get("outputs", ()):
        if title := carried(output, "title"):
            yield title
        yield from _top_headings(_COMPUTED_PROSE.parse(output.get("data", {}).get("text/markdown", "")))


def _top_headings(tokens: list[Token]) -> Iterator[str]:
    for opening, words in pairwise(tokens):
        if (opening.type, opening.tag) == ("heading_open", "h1"):
            yield "".join(word.content for word in words.children or () if word.type in ("text", "code_inline"))


def _with_images(cell: NotebookNode, folder: Path) -> str:
    """The page must hold its images itself, whether they are attached to the cell or stand beside the notebook."""

    def embedded(found: re.Match[str]) -> str:
        file = folder / unquote(found[0])
        if (kind := mimetypes.guess_type(file)[0]) not in _IMAGES or not file.is_file():
            return found[0]
        return f"data:{kind};base64,{base64.b64encode(file.read_bytes()).decode()}"

    source = _IMAGE_FILE.sub(embedded, cell.source)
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
