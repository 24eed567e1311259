"""Views for reading: their most important columns, with percentages as percentages."""

from __future__ import annotations

from datetime import datetime
from typing import Any

import polars as pl

from ciview.frames import Shape
from ciview.text.figures import (
    INTERVALS,
    figure,
    interval_label,
    number,
    seconds,
    share_counts,
    share_with_interval,
    short_commit,
)
from ciview.text.plain import plain
from ciview.text.tables import flattened


def heading(column: str) -> str:
    """A view's column, less the unit that its cells show."""
    return column.removesuffix("_s").removesuffix("_pct").replace("_", " ")


def readable(frame: pl.DataFrame, shape: Shape | None = None) -> pl.DataFrame:
    """A frame of text. For a view, just the columns that matter and are not empty."""
    rows = flattened(frame).to_dicts()
    if shape is None:
        return pl.DataFrame(
            {name: [_exact(row[name]) for row in rows] for name in frame.columns},
            dict.fromkeys(frame.columns, pl.String),
        )
    names = shape.terminal or frame.columns
    cells = {name: [_cell(name, row) for row in rows] for name in names}
    return pl.DataFrame(
        {heading(name) + interval_label(name, frame.columns): texts for name, texts in cells.items() if any(texts)}
    )


def _cell(name: str, row: dict[str, Any]) -> str:
    value = row[name]
    if name in ("value", "previous") and "figure" in row:
        return figure(value, row["unit"])
    if value is None:
        unrepaired = next((state for state in ("open", "stopped") if row.get(state)), "")
        stand_ins = {"test": "(the job)" if row.get("level") else "", "fixed_by": unrepaired}
        if row.get("kind") == "duration":
            stand_ins |= {"benchmark": row["test"] or "(the job)", "suite": row["config"]}
        return stand_ins.get(name, "")
    if name.endswith(("_rate", "_pct")) or name in INTERVALS:
        share, interval = share_with_interval(name, row)
        return ", ".join(filter(None, [f"{share} ({interval})" if interval else share, share_counts(name, row)]))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M}"
    if isinstance(value, int | float):
        return str(value) if name in ("pr", "id") else seconds(value) if name.endswith("_s") else number(value)
    return plain(short_commit(str(value)))


def _exact(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else plain(str(value))
