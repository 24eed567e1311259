"""What a view is narrowed to."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import datetime

import polars as pl


@dataclass(frozen=True)
class Scope:
    """Names match whole, and `*` in them matches anything. The end of the window is the snapshot's."""

    since: datetime | None = None
    branch: str | None = None
    workflow: str | None = None
    config: str | None = None
    test: str | None = None
    owner: str | None = None

    @property
    def names_series(self) -> bool:
        """Whether it picks tests or owners, which jobs and builds have no column for."""
        return self.test is not None or self.owner is not None

    def admits(self, frame: pl.DataFrame, time: str | None = "time") -> pl.Expr:
        """Whether a row is in scope, by whichever of the columns the frame has."""
        tests = [pl.repeat(True, pl.len())]
        if self.since is not None and time in frame.columns:
            tests.append(pl.col(time) >= self.since)
        for name in ("branch", "workflow", "config", "test", "owner"):
            wanted = getattr(self, name)
            if wanted is not None and name in frame.columns:
                tests.append(_owned_by(wanted) if name == "owner" else matches(pl.col(name), wanted))
        return pl.all_horizontal(tests).fill_null(False)

    def narrow(self, frame: pl.DataFrame, time: str | None = "time") -> pl.DataFrame:
        return frame.filter(self.admits(frame, time))


def matches(column: pl.Expr, pattern: str) -> pl.Expr:
    if "*" not in pattern:
        return column == pattern
    return column.str.contains(f"(?s)^{'.*'.join(map(pl.escape_regex, re.split(r'[*]+', pattern)))}$")


def _owned_by(wanted: str) -> pl.Expr:
    each = (
        pl.col("owner").str.split(" ").list.eval(matches(pl.element().str.strip_prefix("@"), wanted.removeprefix("@")))
    )
    return each.list.any() | matches(pl.col("owner"), wanted)
