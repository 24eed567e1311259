"""The links of a site, from its tables to the pages of tests and commits."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Mapping

from nbformat import NotebookNode

from ciview.charts.tables import Page, Table
from ciview.report.html import carried, shown_cells


def named_pages(notebooks: Iterable[NotebookNode]) -> list[Page]:
    """Those in rows that show at first come before the rest."""
    tables = [table for notebook in notebooks for _, table in _tables(notebook)]
    pages = (page for in_sight in (True, False) for table in tables for page in table.pages(in_sight=in_sight))
    return list(dict.fromkeys(pages))


def address(page: Page) -> str:
    return f"{page.kind}-{hashlib.sha256(page.name.encode()).hexdigest()[:12]}.html"


def link_tables(notebook: NotebookNode, addresses: Mapping[Page, str]) -> None:
    for output, table in _tables(notebook):
        output.data["text/html"] = table.html(addresses).data


def _tables(notebook: NotebookNode) -> Iterator[tuple[NotebookNode, Table]]:
    for cell in shown_cells(notebook):
        for output in cell.get("outputs", ()):
            if table := carried(output, "table"):
                yield output, Table.from_json(table)
