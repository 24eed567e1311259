"""The manual's reference of every view, table and column: `python -m ciview.report.reference > docs/columns.md`."""

from __future__ import annotations

import sys
from collections.abc import Sequence

import polars as pl

from ciview.frames import Shape, View
from ciview.frames.view import FILTERS
from ciview.store.loads import LOADS
from ciview.timeline.tables import TABLES
from ciview.views import VIEWS

_TYPES: dict[object, str] = {
    pl.String: "text",
    pl.Int64: "integer",
    pl.Int32: "integer",
    pl.Float64: "number",
    pl.Date: "date",
    pl.Boolean: "boolean",
}
_OPENING = """# Every view, table and column

<!-- Written from the declarations, by: python -m ciview.report.reference > docs/columns.md -->

[Views, SQL and Python](views.md) says how to ask for these, and [the methods](methods.md#words) define the words. Times
are in UTC, a name that ends in `_s` is in seconds, and one that ends in `_pct` is in percent. In SQL and in an export,
each also has `project`. A plain table's other columns follow those of `jobs`, `results` or `measurements`."""


def reference() -> str:
    tables = {name: table.shape for name, table in TABLES.items()}
    parts = [
        _OPENING,
        _index("view", {name: view.shape for name, view in VIEWS.items()}),
        _index("table", tables),
        "## Views",
        *(f"### {name}\n\n{view.about}\n\n{_usage(view)}\n\n{_columns(view.shape)}" for name, view in VIEWS.items()),
        "## Tables",
        *(f"### {name}\n\nA row is {shape.grain}.\n\n{_columns(shape)}" for name, shape in tables.items()),
        f"## Loads\n\nIn `ciview loads`, a row is {LOADS.grain}.\n\n{_columns(LOADS)}",
    ]
    return "\n\n".join(parts) + "\n"


def _index(kind: str, shapes: dict[str, Shape]) -> str:
    return _table((kind, "a row is"), [(f"[`{name}`](#{name})", shape.grain) for name, shape in shapes.items()])


def _usage(view: View) -> str:
    arguments = ", ".join(f"`{argument.name}`" for argument in view.arguments)
    filters = "all" if view.filters == FILTERS else ", ".join(f"`{name}`" for name in view.filters)
    return f"A row is {view.shape.grain}. {f'Arguments: {arguments}. ' if arguments else ''}Filters: {filters}."


def _columns(shape: Shape) -> str:
    rows = [(f"`{each.name}`", _type(each.dtype), each.meaning) for each in shape.columns if each.name != "extra"]
    return _table(("column", "type", "meaning"), rows)


def _type(dtype: pl.DataType) -> str:
    if isinstance(dtype, pl.List):
        return f"list of {_TYPES[dtype.inner.base_type()]}"
    return "time" if isinstance(dtype, pl.Datetime) else _TYPES[dtype.base_type()]


def _table(header: tuple[str, ...], rows: Sequence[tuple[str, ...]]) -> str:
    return "\n".join([f"| {' | '.join(header)} |", "|---" * len(header) + "|", *(f"| {' | '.join(r)} |" for r in rows)])


if __name__ == "__main__":
    sys.stdout.buffer.write(reference().encode())
