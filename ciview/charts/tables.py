"""Frames as tables that sort and search, in JupyterLab and in a report alike."""

from __future__ import annotations

from typing import TYPE_CHECKING

import polars as pl
from markupsafe import Markup

from ciview.charts.cells import cell, columns_read, heading
from ciview.charts.output import absence, context, emit, is_paged, keep, of_this_page, part
from ciview.text.figures import interval_label

if TYPE_CHECKING:
    from ciview.review.window import Kind


def table(
    frame: pl.DataFrame,
    *columns: str,
    of: str | None = None,
    needs: Kind | None = "jobs",
    title: str | None = None,
    empty: str | None = None,
    rows: int = 10,
    max_rows: int = 300,
) -> None:
    """Show these columns (by default all), `rows` at a time; columns with no values are left out.

    Only the first `max_rows` go into the page, which says so. `of` is what the rows are, in the plural. With no rows
    the page says that there are none, or that the history lacks what the table `needs`.
    """
    frame, nothing = of_this_page(frame), absence(empty, of, needs)
    if frame.is_empty():
        emit(nothing)
        return
    paged = is_paged(frame)
    key = "page" if paged or context.page else None
    shown = frame.filter(pl.int_range(pl.len()).over("page") < max_rows) if paged else frame.head(max_rows)
    headings = _headings(shown, list(columns) or [name for name in frame.columns if name != key])
    headers = [(words, frame.schema[name].is_numeric()) for name, words in headings.items()]
    cells = pl.DataFrame([_cells(shown, name).alias(str(at)) for at, name in enumerate(headings)])
    if paged:
        totals = shown.select("page").join(frame.group_by("page").len("total"), "page", "left", maintain_order="left")
        shell = part("table", title, headers, [], int(rows), 0)
        emit(part("paged", "table", [keep(cells.hstack(totals))], shell, nothing))
    else:
        emit(
            part("table", title, headers, [Markup("".join(row)) for row in cells.iter_rows()], int(rows), frame.height)
        )


def _headings(frame: pl.DataFrame, columns: list[str]) -> dict[str, str]:
    headings = {name: heading(name) + interval_label(name, frame.columns) for name in columns if _has_any(frame, name)}
    if "test" in headings and "level" in frame and "job" in frame["level"].cast(pl.String):  # Jobs are called jobs.
        if frame["test"].count():
            headings["test"] = "test or job"
        elif config := next((name for name in ("config", "configs") if name in headings), None):
            del headings["test"]
            headings[config] = config.replace("config", "job")
    return headings


def _has_any(frame: pl.DataFrame, name: str) -> bool:
    column = frame[name]
    return bool(column.list.len().sum() if column.dtype == pl.List else column.count()) or (
        name == "test" and "level" in frame
    )


def _cells(frame: pl.DataFrame, name: str) -> pl.Series:
    """Each is written once, however many rows share it: a site's tables have a million."""
    read = frame.select(column for column in columns_read(name) if column in frame)
    if pl.Object in read.dtypes:  # Such values cannot be compared.
        return pl.Series([cell(name, row) for row in read.iter_rows(named=True)])
    first = read.select(row=pl.struct(pl.all())).with_row_index().select(pl.first("index").over("row")).to_series()
    distinct = first.unique().sort()
    written = pl.Series([cell(name, row) for row in read[distinct].iter_rows(named=True)], dtype=pl.String)
    return written.gather(distinct.search_sorted(first))
