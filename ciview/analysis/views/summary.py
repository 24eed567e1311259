"""The figures of the weekly review, each beside the windows before."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import polars as pl

from ciview.analysis.causes import CAUSES
from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope
from ciview.analysis.statistics import wilson
from ciview.analysis.views.changes import changes
from ciview.analysis.views.commits import builds_in
from ciview.analysis.views.untested import without_results
from ciview.errors import UsageError
from ciview.text.figures import count

_WINDOWS = 8

_NEEDS = {
    "trunk green at first try": "needs runs on trunk",
    "hours trunk was red": "needs runs on trunk, with times",
    "pull requests blocked by flakes": "needs runs of pull requests",
    "machine time on re-runs": "needs jobs' durations: ciview pull",
    "benchmark regressions": "needs benchmark values",
}
_SCHEMA = pl.Schema(
    {"figure": pl.String, "value": pl.Float64, "previous": pl.Float64, "unit": pl.String, "detail": pl.String}
    | {"history": pl.List(pl.Float64)}
)


@dataclass(frozen=True)
class _Window:
    start: datetime | None  # None where the history has no times.
    end: datetime | None
    last: bool = True

    def of(self, frame: pl.DataFrame) -> pl.DataFrame:
        if self.start is None:
            return frame if self.last else frame.clear()
        return frame.filter(pl.col("time").is_between(self.start, self.end, "both" if self.last else "left"))


def summary(findings: Findings, scope: Scope) -> pl.DataFrame:
    """A value is null when the history cannot give it. `history` holds the last eight windows, the oldest first."""
    if scope.names_series:
        raise UsageError("summary is of whole builds, so it takes no test or owner; costs and fixes do")
    end = findings.snapshot.until or findings.snapshot.newest
    windows = _windows(scope.since, end)
    scope = replace(scope, since=None)
    builds = builds_in(findings, scope).drop_nulls("first_try_green")
    jobs, blockers = scope.narrow(findings.builds.jobs), scope.narrow(findings.builds.blockers)
    trunk, red = builds.filter("trunk"), _red_spans(jobs, end)
    values = scope.narrow(findings.snapshot.measurements.select("branch", "workflow", time="measured_at"))
    slower = (
        changes(findings, scope).filter(kind="benchmark", direction="regression", cause="commit")
        if values.height
        else None
    )
    rows = []

    def add(
        figure: str, unit: str, needs: pl.DataFrame, value: Callable[[_Window], object], detail: str | None = None
    ) -> None:
        history = [value(window) if window.of(needs).height else None for window in windows]
        rows.append((figure, history[-1], history[-2], unit, detail, history))

    green = [
        (int(part["first_try_green"].sum()), part.height) for part in (window.of(trunk) for window in windows[-2:])
    ]
    add(
        "trunk green at first try",
        "%",
        trunk,
        lambda w: 100 * w.of(trunk)["first_try_green"].sum() / w.of(trunk).height,
        _against(*green),
    )
    add("hours trunk was red", "hours", trunk.drop_nulls("time"), lambda w: _hours_within(red, w))
    flaked = blockers.filter(cause="flake").drop_nulls("pr")
    tested = count(windows[-1].of(builds)["pr"].drop_nulls().n_unique(), "pull request")
    add(
        "pull requests blocked by flakes",
        "count",
        builds.drop_nulls("pr"),
        lambda w: w.of(flaked)["pr"].n_unique(),
        f"of {tested}",
    )
    reruns = count(int(windows[-1].of(jobs)["is_rerun"].sum()), "job")
    add(
        "machine time on re-runs",
        "hours",
        jobs.drop_nulls("duration_s"),
        lambda w: w.of(jobs)["rerun_s"].sum() / 3600,
        f"{reruns} run again",
    )
    if findings.snapshot.settings.prices:
        add("cost of re-runs", "money", jobs.drop_nulls("duration_s"), lambda w: w.of(jobs)["rerun_cost"].sum())
    add("builds", "count", builds, lambda w: w.of(builds).height)
    add("builds lost", "count", builds, lambda w: (~w.of(builds)["first_try_green"]).sum(), "red at first try")
    for cause in CAUSES:
        add(f"builds lost: {cause}", "count", builds, lambda w, cause=cause: (w.of(builds)["outcome"] == cause).sum())  # type: ignore[misc]
    silent = without_results(jobs, findings.builds.jobs)
    add("jobs without results", "count", jobs.filter(pl.col("tests_passed") > 0), lambda w: w.of(silent).height)
    add("benchmark regressions", "count", values, lambda w: 0 if slower is None else w.of(slower).height)
    return pl.DataFrame(rows, _SCHEMA, orient="row", strict=False).with_columns(
        pl.col("value", "previous").round(6),
        detail=pl.when(pl.col("value").is_not_null())
        .then("detail")
        .otherwise(pl.col("figure").replace_strict(_NEEDS, default=None)),
    )


def _windows(start: datetime | None, end: datetime | None) -> list[_Window]:
    if start is None or end is None:
        return [_Window(None, None, last=not back) for back in reversed(range(_WINDOWS))]
    span = min(end - start, timedelta(days=36_500))
    return [_Window(end - (back + 1) * span, end - back * span, not back) for back in reversed(range(_WINDOWS))]


def _against(before: tuple[int, int], now: tuple[int, int]) -> str:
    """The counts, and whether the shares differ by Newcombe's (1998) 95% interval."""
    counts = f"{now[0]:,} of {count(now[1], 'build')}"
    if not before[1] or not now[1]:
        return counts
    (low, high), (low_before, high_before) = (
        pl.select(*(edge.alias(str(n)) for n, edge in enumerate(wilson(*map(pl.lit, pair))))).row(0)
        for pair in (now, before)
    )
    share, share_before = now[0] / now[1], before[0] / before[1]
    if share - share_before > ((share - low) ** 2 + (high_before - share_before) ** 2) ** 0.5:
        return f"{counts}; better than before"
    if share_before - share > ((high - share) ** 2 + (share_before - low_before) ** 2) ** 0.5:
        return f"{counts}; worse than before"
    return f"{counts}; no change beyond noise"


def _red_spans(jobs: pl.DataFrame, end: datetime | None) -> list[tuple[datetime, datetime]]:
    """When a gating config's newest trunk run was red, even after its re-runs. One that stopped is not red for ever."""
    trunk = jobs.filter("trunk", "gating", pl.col("status").is_in(["passed", "failed"])).drop_nulls("time")
    runs = trunk.group_by("config", "position", "run").agg(
        pl.col("time").min(), red=(pl.col("last_try") & (pl.col("status") == "failed")).any()
    )
    runs = runs.sort("position", "time", "run").with_columns(pl.col("time").cum_max().over("config"))
    patience = pl.max_horizontal(pl.col("time").diff().max().over("config"), pl.duration(days=7))
    at_most = pl.min_horizontal(pl.col("time") + patience, pl.lit(end, runs["time"].dtype))
    return (
        runs.with_columns(until=pl.col("time").shift(-1).over("config").fill_null(at_most))
        .filter("red")
        .sort("time")
        .select("time", "until")
        .rows()
    )


def _hours_within(spans: list[tuple[datetime, datetime]], window: _Window) -> float | None:
    if window.start is None or window.end is None:
        return None
    total, reached = timedelta(), window.start
    for start, end in spans:
        start, end = max(start, reached), min(end, window.end)
        if end > start:
            total, reached = total + (end - start), end
    return total / timedelta(hours=1)
