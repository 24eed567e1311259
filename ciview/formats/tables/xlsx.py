"""Excel workbooks. Each sheet with a known header is a table, and its cells are read as a CSV file's are."""

from __future__ import annotations

import re
import warnings
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import closing
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path

import polars as pl

from ciview.errors import FormatError
from ciview.formats.reports.building import MAX_REPORT_BYTES
from ciview.formats.tables.separated import TITLE_ROWS, IsHeader, Rows, column_names

_MEMBER = re.compile(r"xl/(?:workbook|worksheets/|_rels/|theme/|styles|sharedStrings|drawings/)")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, SyntaxError, RuntimeError, OSError)


def is_workbook(head: str) -> bool:
    return head.startswith("PK\x03\x04") and bool(_MEMBER.search(head))


def sheets(path: Path, is_header: IsHeader) -> list[Rows]:
    """The sheets that have such a header, or else the first that has anything, to show what it has instead."""
    try:
        grids = _grids(path)
    except _DAMAGE as error:
        raise FormatError(f"it is not a valid xlsx workbook: {error}") from None
    tables = []
    for grid in grids:
        header = next((n for n, row in enumerate(islice(grid, TITLE_ROWS)) if is_header(row)), None)
        if header is not None:
            tables.append(_table(grid, header))
    filled = (row for grid in grids for row in grid if any(row))
    return tables or [_table([list(dict.fromkeys(filter(None, row)))], 0) for row in islice(filled, 1)]


def _grids(path: Path) -> list[list[list[str]]]:
    import openpyxl  # type: ignore[import-untyped]  # Slow to import, and seldom needed.

    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # Of styles and extensions.
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_REPORT_BYTES:
            raise FormatError(f"it unpacks to more than {MAX_REPORT_BYTES / 2**30:g} GB; save it as CSV")
        with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as workbook:
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # Some writers state too few rows.
            return [[list(map(_text, row)) for row in sheet.values] for sheet in workbook.worksheets]


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        return f"{value.total_seconds()} s"
    if isinstance(value, datetime) and value.time() == time():  # A day, which may have its clock in another column.
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None else str(value)


def _table(grid: Sequence[Sequence[str]], header: int) -> Rows:
    body = list(grid[header + 1 :])
    while body and not any(body[-1]):  # Rows that are only formatted would hide a row of totals.
        body.pop()
    columns = {
        name: [row[n] if n < len(row) else "" for row in body] for n, name in enumerate(column_names(grid[header]))
    }
    numbers = pl.int_range(header + 2, header + 2 + len(body), eager=True)
    return pl.DataFrame(columns, dict.fromkeys(columns, pl.String)), numbers
