"""Frames on standard output."""

from __future__ import annotations

import shutil
import sys

import polars as pl

from ciview.cli.terminal import warn
from ciview.frames import Shape
from ciview.report.readable import heading, readable
from ciview.text.figures import count
from ciview.text.plain import plain, shorten
from ciview.text.tables import to_csv, to_json, to_markdown

_ROWS = 25
_CELL_CHARACTERS = 300
_LONG_TEXT = 32  # A longer column may fold to this width.
_GAP = 2
_COLOURS = {
    **dict.fromkeys(("broken", "breakage", "failed", "regression", "worse", "error"), "red"),
    **dict.fromkeys(("flaky", "flake", "warning"), "yellow"),
    **dict.fromkeys(("fixed", "healthy", "passed", "green", "improvement", "better"), "green"),
    **dict.fromkeys(("consistently_failing", "failing", "jailed"), "red"),
    "passing": "green",
    "infrastructure": "blue",
}


def print_frame(frame: pl.DataFrame, format: str, *, shape: Shape | None = None, limit: int | None = None) -> None:
    rows = (_ROWS if format == "table" else 0) if limit is None else limit
    shown = frame.head(rows) if rows else frame
    numbers = frozenset(heading(name) if shape else name for name, dtype in frame.schema.items() if dtype.is_numeric())
    if format in ("json", "csv"):
        sys.stdout.buffer.write((f"{to_json(shown)}\n" if format == "json" else to_csv(shown)).encode())
    elif frame.is_empty():
        warn("No rows.", None)
    elif format == "markdown":
        print_text(to_markdown(readable(shown, shape), numbers))
    else:
        left_out = _print_table(readable(shown, shape), numbers)
        hints = (
            [f"{shown.height} of {count(frame.height, 'row')}; --limit 0 prints all"]
            if shown.height < frame.height
            else []
        )
        hints += [f"no room for {', '.join(left_out)}; --format csv has every column"] if left_out else []
        if hints:
            warn(f"({'; '.join(hints)})", None)
    sys.stdout.flush()


def print_text(text: str) -> None:
    """In UTF-8 whatever the locale, since it is meant for a file or a comment."""
    sys.stdout.buffer.write(f"{text}\n".encode() if text else b"")
    sys.stdout.flush()


def _print_table(cells: pl.DataFrame, numbers: frozenset[str]) -> list[str]:
    """Print as many columns as fit, and name the others."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    width = shutil.get_terminal_size((200, 0)).columns
    columns = {plain(name): [shorten(text, _CELL_CHARACTERS) for text in cells[name]] for name in cells.columns}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), header_style="bold")
    room, shown = width + _GAP, list[str]()
    for name, texts in columns.items():
        needed = max(map(len, (*texts, *name.split())))
        room -= min(needed, _LONG_TEXT) + _GAP
        if room < 0 and shown:
            break
        shown.append(name)
        fixed = needed if needed <= _LONG_TEXT else None
        table.add_column(
            Text(name), justify="right" if name in numbers else "left", overflow="fold", width=fixed, no_wrap=False
        )
    for row in zip(*(columns[name] for name in shown), strict=True):
        table.add_row(*(Text(text, _COLOURS.get(text, "")) for text in row))
    Console(width=width, highlight=False).print(table)
    return list(columns)[len(shown) :]
