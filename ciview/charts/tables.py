"""Frames as tables that sort and search, in JupyterLab and in a report alike."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, NamedTuple

import polars as pl
from IPython.display import HTML, display

from ciview.charts.page import part, say_absent, web_address
from ciview.text.figures import duration, fixed, interval_label, number, share_counts, share_with_interval, short_commit
from ciview.text.plain import plain, shorten

_COMMITS = {
    "commit",
    "first_bad",
    "last_good",
    "fixed_by",
    "previous_commit",
    "undone_by",
    "first_commit",
    "last_commit",
    "flaky_after",
    "flaky_from",
    "first_flake_commit",
}
_BADGES = {"cause", "verdict", "direction", "outcome", "status", "state", "category", "severity"}
_NAMES = {"test", "fix", "title", "benchmark", "headline", "message", "what"}
_TONES = {
    "breakage": "breakage broken failed failing consistently_failing broken_trunk regression worse error red came_back",
    "flake": "flake flaky warning overdue",
    "infrastructure": "infrastructure",
    "change": "change new",
    "improvement": "green passed passing healthy fixed improvement better held",
}
_TONE_OF = {word: tone for tone, words in _TONES.items() for word in words.split()}
_CHARACTERS, _LISTED, _ASIDE = 320, 2, 48


class Page(NamedTuple):
    """What `ciview report --all` may write a page for."""

    kind: str  # "test" or "commit": the notebook, and its parameter.
    name: str


@dataclass(frozen=True)
class _Cell:
    text: str = ""
    kind: str = ""  # Its CSS class.
    items: tuple[str, ...] = ()  # In place of the text.
    aside: str = ""  # Smaller, after the text.
    order: float | None = None
    whole: str | None = None  # Shown on pointing.
    url: str | None = None
    cited: str | None = None  # A link after the text.
    page: Page | None = None


@dataclass(frozen=True)
class Table:
    """It travels as data beside its markup, since only the site knows which pages there are to link to."""

    headers: list[tuple[str, bool]]  # Each title, and whether its column holds numbers.
    rows: list[list[_Cell]]
    at_once: int
    total: int

    def html(self, addresses: Mapping[Page, str]) -> HTML:
        return part("table", self.headers, self.rows, self.at_once, self.total, addresses)

    def pages(self, *, in_sight: bool) -> list[Page]:
        rows = self.rows[: max(self.at_once, 0)] if in_sight else self.rows
        return [cell.page for row in rows for cell in row if cell.page]

    def to_json(self) -> str:
        return json.dumps(self, default=vars)

    @staticmethod
    def from_json(text: str) -> Table:
        fields = json.loads(text)
        rows = [[_Cell(**c | {"page": c["page"] and Page(*c["page"])}) for c in row] for row in fields["rows"]]
        return Table(**fields | {"rows": rows})


def table(frame: pl.DataFrame, *columns: str, empty: str | None = None, rows: int = 10, max_rows: int = 300) -> None:
    """Show these columns (by default all), `rows` at a time; columns with no values are left out.

    Only the first `max_rows` go into the page, which says so. With no rows it says `empty`.
    """
    if frame.is_empty():
        say_absent(empty)
        return
    shown = frame.head(max_rows)
    names = [name for name in columns or frame.columns if _says_something(shown, name)]
    titles = {name: _title(name) + interval_label(name, frame.columns) for name in names}
    if "test" in names and "level" in shown and "job" in shown["level"]:  # Jobs are called jobs.
        if shown["test"].count():
            titles["test"] = "test or job"
        elif config := next((name for name in ("config", "configs") if name in names), None):
            names.remove("test")
            titles[config] = config.replace("config", "job")
    headers = [(titles[name], frame.schema[name].is_numeric()) for name in names]
    cells = [
        [_with_aside(_cell(name, row), row.get(f"{name}_aside")) for name in names]
        for row in shown.iter_rows(named=True)
    ]
    made = Table(headers, cells, int(rows), frame.height)
    # In JupyterLab the data would only swell the saved notebook.
    display(made.html({}), metadata={"ciview": {"table": made.to_json()}} if os.environ.get("CIVIEW_REPORT") else None)


def _says_something(frame: pl.DataFrame, name: str) -> bool:
    column = frame[name]
    return bool(column.list.len().sum() if column.dtype == pl.List else column.count()) or (
        name == "test" and "level" in frame
    )


def _title(name: str) -> str:
    words = re.sub(r"_(pct|at|s)$", "", name).replace("_", " ")
    return "" if name == "url" else re.sub(r"\bprs\b", "PRs", words)


def _with_aside(cell: _Cell, aside: object) -> _Cell:
    return replace(cell, aside=shorten(plain(str(aside)), _ASIDE)) if aside else cell


def _cell(name: str, row: dict[str, Any]) -> _Cell:
    value = row[name]
    if value is None:
        return _Cell("the job", "cv-quiet cv-tight") if name == "test" and row.get("level") == "job" else _Cell()
    if isinstance(value, bool):
        return _Cell("yes") if value else _Cell("no", "cv-quiet")
    if isinstance(value, int | float):
        if name.endswith(("_rate", "_pct")):
            text, interval = share_with_interval(name, row)
            aside = ", ".join(filter(None, [interval and f"({interval})", share_counts(name, row)]))
            return _Cell(text, "cv-number", aside=aside, order=value)
        if name == "confidence":
            return _Cell(f"{value:.0%}", "cv-number", order=value)
        if name.endswith("_s"):
            return _Cell(duration(value) if value >= 60 else f"{value:.3g}s", "cv-number", order=value)
        text = (
            str(value)
            if name == "pr"
            else fixed(value, 1)
            if name.endswith(("hours", "_days")) and isinstance(value, float)
            else fixed(value, 2)
            if name.endswith("_cost")
            else number(value)
        )
        return _Cell(text, "cv-number", order=value)
    if isinstance(value, datetime):
        written = f"{value.day} {value:%b %Y}" + (f", {value:%H:%M}" if name == "time" else "")
        return _Cell(written, "cv-tight", order=value.timestamp(), whole=f"{value:%Y-%m-%d %H:%M} UTC")
    if isinstance(value, date):
        return _Cell(f"{value.day} {value:%b %Y}", "cv-tight", order=value.toordinal())
    if isinstance(value, list):
        items = [plain(short_commit(str(item))) for item in value]
        more = f"and {len(items) - _LISTED} more" if len(items) > _LISTED else ""
        return _Cell(
            items=tuple(shorten(item, 80) for item in items[:_LISTED]),
            aside=more,
            whole=shorten(", ".join(items), 2000) if more else None,
        )
    return _text_cell(name, plain(str(value)), row)


def _text_cell(name: str, text: str, row: dict[str, Any]) -> _Cell:
    if name in ("url", "evidence_url", "ticket") and (url := web_address(text)):
        return _Cell(url.rstrip("/").rpartition("/")[2] if name == "ticket" else "view", "cv-tight", url=url)
    if name == "evidence":
        cited = web_address(row.get("evidence_url") or "")  # It becomes a link after the words.
        return _Cell(shorten(text.replace(f" ({cited})", ""), 2 * _CHARACTERS), "cv-words", cited=cited)
    if name == "trend":
        return _Cell(text, "cv-strong" if text in ("new", "growing") else "cv-quiet")
    if name in _BADGES:
        return _Cell(text.replace("_", " "), f"cv-badge cv-{_TONE_OF.get(text, 'unknown')}")
    if name in _COMMITS:
        return _Cell(short_commit(text), "cv-name cv-tight", page=Page("commit", text))
    page = Page("test", str(row["test"])) if name in _NAMES and row[name] == row.get("test") else None
    is_name = name in _NAMES or (name == "subject" and "action" in row)  # A decision's, not a commit's.
    whole = text[:2000] if len(text) > _CHARACTERS else None
    kind = "cv-name" if is_name else "cv-tight" if len(text) <= 32 else "cv-words"
    return _Cell(shorten(text, _CHARACTERS), kind, whole=whole, page=page)
