"""Steps, told as changes: their commits, their cause, and what became of them."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from ciview.benchmarks.fitting import Fit, SeriesFit, fit
from ciview.benchmarks.robust import log_to_percent
from ciview.benchmarks.steps import Step
from ciview.formats.benchmarks.units import scale_of

_INTERVAL = 3.0  # Standard errors. More than 1.96, because the search chose the place and favours large steps.
_NEARBY = 2  # Runs between a step and the change of machine that explains it.
_CONTEXT = 5  # Runs on each side that must have different machines, so that a mixed pool explains nothing.
_UNDONE = 0.25  # The share of a step that may remain.
_MOST = 0.6
_FEWEST_IN_SUITE = 3

_FOUND = pl.Schema(
    {
        **dict.fromkeys(("row", "previous", "earliest", "latest", "undone"), pl.UInt32),
        **dict.fromkeys(("before", "after", "change_pct", "change_low", "change_high"), pl.Float64),
        "runs_before": pl.Int64,
        "runs_after": pl.Int64,
        "confirmed": pl.Boolean,
        "cause": pl.String,
    }
)
_COLUMNS = (
    *("suite", "benchmark", "unit", "commit", "previous_commit", "run", "position", "time"),
    *("before", "after", "change_pct", "change_low", "change_high", "direction", "confirmed", "cause"),
    *("event", "whole_suite", "undone", "undone_by", "earliest_commit", "latest_commit", "runs_before", "runs_after"),
)


def find_changes(values: pl.DataFrame | Fit) -> pl.DataFrame:
    """One row for each step on trunk. Regressions that a commit caused and that still stand come first."""
    fitted = fit(values)
    points = fitted.points
    rows = [row for each in fitted.series if each.steps for row in _describe(each, points[each.series.rows])]
    found = pl.DataFrame([*rows, *_unit_changes(points)], _FOUND)
    commits = points["commit"]
    changes = points[found["row"]].hstack(found)
    changes = changes.with_columns(
        previous_commit=commits.gather(found["previous"]),
        earliest_commit=commits.gather(found["earliest"]),
        latest_commit=commits.gather(found["latest"]),
        undone_by=commits.gather(found["undone"]),
        undone=pl.col("undone").is_not_null(),
        event=pl.col("position").rank("dense").cast(pl.Int64),
        direction=((pl.col("after") > pl.col("before")) == pl.col("higher_is_better")).replace_strict(
            {True: "improvement", False: "regression"}, default=None, return_dtype=pl.String
        ),
    )
    return _by_importance(_mark_whole_suite(changes, points)).select(_COLUMNS)


def _describe(each: SeriesFit, points: pl.DataFrame) -> Iterator[dict[str, Any]]:
    first, steps = each.series.rows.start, list(_join_drifts(each.steps))
    for index, step in enumerate(steps):
        reach = _INTERVAL * step.error
        sizes = (step.size, step.size - reach, step.size + reach)
        if each.series.logarithmic:
            before, after = math.exp(step.before), math.exp(step.after)
            percents = [log_to_percent(size) for size in sizes]
        else:
            before, after = step.before, step.after
            percents = [100 * size / abs(before) for size in sizes] if before else []
        undoing = next((later for later in steps[index + 1 :] if _undoes(later, step)), None)
        yield {
            "row": first + step.at,
            "previous": first + step.at - 1,
            "earliest": first + step.earliest,
            "latest": first + step.latest,
            "undone": first + undoing.at if undoing else None,
            "before": before,
            "after": after,
            **dict(zip(("change_pct", "change_low", "change_high"), percents, strict=False)),
            "runs_before": step.runs_before,
            "runs_after": step.runs_after,
            "confirmed": step.confirmed,
            "cause": _cause(step, points, after / before if before else math.inf),
        }


def _join_drifts(steps: list[Step]) -> Iterator[Step]:
    """A slope is cut into a staircase. Tell it as one change, which may lie anywhere along it."""
    drift: Step | None = None
    for step in steps:
        if drift and step.gradual and step.size * drift.size > 0:
            latest = step.at + step.runs_after - 1
            drift = replace(drift, after=step.after, latest=latest, runs_after=latest + 1 - drift.at)
            continue
        if drift:
            yield drift
        if step.gradual:
            drift = replace(step, earliest=step.at - step.runs_before + 1, latest=step.at + step.runs_after - 1)
        else:
            drift = None
            yield step
    if drift:
        yield drift


def _undoes(later: Step, step: Step) -> bool:
    """Whether it leads back to the old level or beyond."""
    return (later.after - step.before) / step.size <= _UNDONE


def _cause(step: Step, points: pl.DataFrame, ratio: float) -> str:
    if step.gradual:
        return "drift"
    for label in ("definition", "machine"):
        if switch := _switch(points[label], step):
            # A label that was not recorded on one side may or may not have changed.
            return "unknown" if None in switch else label
    if switch := _switch(points["written_unit"], step):
        old, new = map(scale_of, switch)
        relabelled = abs(ratio * old.factor / new.factor - 1) < 0.25 and old.factor != new.factor
        # Tools disagree on whether a kilobyte is 1,000 bytes or 1,024.
        if relabelled or (old.dimension == "B" and abs(ratio - 1) < 0.05):
            return "unit"
    return "unknown" if step.blurred else "commit"


def _switch(labels: pl.Series, step: Step) -> tuple[str | None, str | None] | None:
    """The old and the new label, if one gave way to the other at the step."""
    if labels.null_count() == len(labels):
        return None
    names = labels.to_list()
    for at in range(
        max(min(step.earliest, step.at - _NEARBY), 1), min(max(step.latest, step.at + _NEARBY) + 1, len(names))
    ):
        if set(names[max(at - _CONTEXT, 0) : at]).isdisjoint(names[at : at + _CONTEXT]):
            return names[at - 1], names[at]
    return None


def _unit_changes(points: pl.DataFrame) -> list[dict[str, Any]]:
    """Where a benchmark goes on in a unit that does not convert, so that the size of any step is unknown."""
    name = ("suite", "benchmark")
    spans = (
        points.select(*name, "series", "position", "value")
        .with_row_index("row")
        .group_by("series")
        .agg(
            pl.col(*name, "row", "position", "value").first(), end=pl.col("position").last(), last=pl.col("row").last()
        )
        .sort("position", "series")
    )
    return (
        spans.with_columns(previous=pl.col("last").shift().over(name))
        .filter(pl.col("position") > pl.col("end").shift().over(name))
        .select("row", "previous", earliest="row", latest="row", after="value", confirmed=True, cause=pl.lit("unit"))
        .to_dicts()
    )


def _mark_whole_suite(changes: pl.DataFrame, points: pl.DataFrame) -> pl.DataFrame:
    """Whether most of the suite's benchmarks of this kind, such as its times, moved this way together."""
    peers = ["suite", "dimension", "position"]
    measured = (
        points.join(changes.select(peers), on=peers, how="semi", nulls_equal=True).group_by(peers).len("measured")
    )
    moved = pl.len().over(*peers, pl.col("after") > pl.col("before"))
    return changes.join(measured, on=peers, nulls_equal=True).with_columns(
        whole_suite=(moved >= _FEWEST_IN_SUITE) & (moved >= _MOST * pl.col("measured"))
    )


def _by_importance(changes: pl.DataFrame) -> pl.DataFrame:
    """Within each rank of importance, an event's steps stay together, and the event with the largest step leads."""
    ranks = {
        "excused": ~pl.col("cause").is_in(["commit", "unknown"]),
        "over": pl.col("undone"),
        "welcome": pl.col("direction").eq_missing("improvement"),
        "doubtful": ~pl.col("confirmed") | (pl.col("cause") == "unknown"),
    }
    size = (pl.col("after") / pl.col("before")).abs().log().abs().fill_nan(0).fill_null(0)
    return changes.with_columns(**ranks, size=size).sort(
        *ranks, -pl.col("size").max().over(*ranks, "event"), -pl.col("event"), -pl.col("size"), "row"
    )
