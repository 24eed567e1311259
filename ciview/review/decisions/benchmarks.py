"""Follows a decision on a benchmark through its steps."""

from __future__ import annotations

from dataclasses import replace
from datetime import timedelta

import polars as pl

from ciview.frames import matches
from ciview.review.decisions.findings import Finding, day_after, has_stopped
from ciview.settings import Decision

_PATIENCE = 10  # Measured commits, by which the step of a fix should have been found.
_OLD_NEWS = timedelta(days=30)  # No decision is about a regression that was undone so long before.


def follow_benchmark(decision: Decision, points: pl.DataFrame, changes: pl.DataFrame, runs: pl.DataFrame) -> Finding:
    """The decision is about the last commit, up to its date, at which one of its benchmarks regressed."""
    named, later = matches(pl.col("benchmark"), decision.subject), pl.col("time") >= day_after(decision)
    points = points.filter(named)
    found = Finding(
        names=tuple(points["benchmark"].unique().sort()),
        runs=points.filter(later)["position"].n_unique(),
        last_ran=points.select(pl.col("time").max()).item(),
        stopped=has_stopped(points["time"], runs["time"]),
    )
    real = pl.col("cause").is_in(["commit", "unknown", "drift"])  # Not a new machine, unit or definition.
    repairs = points.group_by(undone_by="commit").agg(undone_at=pl.col("time").min())
    regressions = changes.filter(named, real, direction="regression").join(repairs, "undone_by", how="left")
    regressions = regressions.filter((day_after(decision) - pl.col("undone_at") < _OLD_NEWS).fill_null(True))
    new = regressions.filter(later, "confirmed", ~pl.col("undone"))
    steps = new if new.height else regressions.filter(~later).filter(pl.col("position") == pl.col("position").max())
    if steps.is_empty():
        return found
    step = steps.sort("undone", -pl.col("change_pct").abs(), "benchmark", nulls_last=True).row(0, named=True)
    stood = points.filter(later, pl.col("time") < step["undone_at"] if step["undone_at"] else True)
    return replace(
        found,
        cause="regression",
        change_pct=step["change_pct"],
        last_seen=step["time"],
        worse=not new.is_empty(),
        persists=not new.is_empty() or stood["position"].n_unique() >= _PATIENCE,
        mended=step["undone"],
        mended_at=step["undone_at"],
    )
