"""Frames as JSON, CSV and Markdown. Text from CI stays text in each."""

from __future__ import annotations

import re

import polars as pl
import polars.selectors as cs

from ciview.text.markdown import markdown_table, markdown_text

_FORMULA = r"^(\s*[=+\-@]|\t)"
_CONTROLS = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def to_json(frame: pl.DataFrame) -> str:
    """A map whose keys are not text is a list of its entries."""
    maps = [name for name, dtype in frame.schema.items() if isinstance(dtype, pl.Map) and dtype.key != pl.String]
    text = _with_iso_times(frame.with_columns(cs.by_name(maps).map.entries())).write_json()
    return re.sub(_CONTROLS, lambda control: f"\\u{ord(control[0]):04x}", text)  # JSON lets the upper ones stand.


def to_csv(frame: pl.DataFrame) -> str:
    """A cell that a spreadsheet would run as a formula begins with an apostrophe."""
    header = pl.DataFrame([frame.columns], orient="row")  # A PIVOT names its columns after tests.
    return "".join(
        _with_iso_times(
            part.with_columns(cs.string().str.replace_all(_CONTROLS, "").str.replace(_FORMULA, "'$1"))
        ).write_csv(include_header=False)
        for part in (header, flattened(frame))
    )


def to_markdown(cells: pl.DataFrame, right_aligned: frozenset[str] = frozenset()) -> str:
    """A table of a frame of text."""
    rows = [map(markdown_text, row) for row in cells.iter_rows()]
    return markdown_table(cells.columns, rows, right=right_aligned)


def flattened(frame: pl.DataFrame) -> pl.DataFrame:
    """Lists, structs and bytes as text."""
    texts = {
        name: [None if value is None else _text(value) for value in frame[name].to_list()]
        for name, dtype in frame.schema.items()
        if dtype.is_nested() or dtype == pl.Binary
    }
    as_text = [pl.Series(name, values, pl.String) for name, values in texts.items()]
    return frame.with_columns(*as_text, cs.by_dtype(pl.Enum, pl.Categorical).cast(pl.String))


def _text(value: object) -> str:
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _with_iso_times(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(cs.datetime().dt.to_string("%Y-%m-%dT%H:%M:%S%.fZ"), cs.binary().bin.encode("hex"))
