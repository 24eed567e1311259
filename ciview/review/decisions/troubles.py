"""Which failures a decision is about. A fixed flake has not come back when an outage or a bad change fails its test."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from ciview.causes import Causes
from ciview.frames import matches
from ciview.frames.statistics import commonest
from ciview.review.decisions.findings import day_after
from ciview.settings import Decision
from ciview.timeline.outcomes import Outcomes

_RECENT = 10  # Failed executions before the decision, which tell what the team was looking at.


@dataclass(frozen=True)
class Trouble:
    names: tuple[str, ...]  # Those that the subject matches.
    series: pl.DataFrame  # The subject's, or those that it failed.
    cause: str | None
    failures: pl.DataFrame  # Before the decision and after it.


def trouble_of(decision: Decision, subject: str, outcomes: Outcomes, causes: Causes) -> Trouble:
    """`subject` is the decision's, under its present name."""
    failures = causes.failures.join(causes.breakages.select("breakage", "ended_at"), "breakage", how="left")
    failures = failures.sort("time", "execution", "job_id", "series", "attempt")

    def named(column: str) -> pl.Expr:
        return matches(pl.col(column), subject)

    if decision.kind == "cluster":
        failures = failures.filter(named("cluster") | named("title"), ~pl.col("derived"))
        names, series = failures["title"], outcomes.series.join(failures, "series", how="semi")
    elif decision.kind == "runner":
        failures = failures.filter(named("runner"), cause="infrastructure")
        names, series = outcomes.jobs.filter(named("runner"))["runner"], outcomes.series.clear()
    else:
        series = outcomes.series.filter(named("test") if decision.test else named("config") & pl.col("of_jobs"))
        names = series["test" if decision.test else "config"]
        failures = failures.join(series, "series", how="semi", maintain_order="left")
    cause, failures = _alike(decision, failures.filter(pl.col("cause") != "change"))
    return Trouble(tuple(names.unique().sort()), series, cause, failures)


def _alike(decision: Decision, failures: pl.DataFrame) -> tuple[str | None, pl.DataFrame]:
    """The cause of what was wrong at the decision's date, and the failures that are like it."""
    cause, then = pl.col("cause"), day_after(decision)
    before = failures.filter(pl.col("time") < then)
    if before.is_empty():  # The history begins later, or the team saw it coming.
        before = failures.filter(cause != "infrastructure") if decision.test else failures
    if before.is_empty():
        return None, before
    recent = before.filter(
        pl.col("execution").is_in(before["execution"].unique(maintain_order=True)[-_RECENT:].implode())
    )
    # A job is fixed for a fault of its own, not its tests'. Nobody assigns or accepts a breakage that is over.
    unlikely = pl.col("derived") if decision.action == "fixed" else (pl.col("ended_at") < then).fill_null(False)
    rank = 2 * unlikely + (cause == "infrastructure")
    recent = recent.filter(rank == rank.min())
    latest = recent.row(-1, named=True)
    if decision.cluster:
        return latest["cause"], failures
    if not latest["derived"]:
        failures = failures.filter(~pl.col("derived"))
    recent = recent.filter(cause=latest["cause"])
    same_words = pl.col("cluster").is_in(recent["cluster"].implode())
    if latest["cause"] == "infrastructure":  # Every machine also meets outages that are not its own.
        alike = pl.col("cluster") == recent.unique(["job_id", "cluster"]).select(commonest("cluster")).item()
    elif latest["cause"] == "breakage":
        broken = (cause == "breakage") | ((cause == "unknown") & pl.col("trunk"))
        alike = pl.col("breakage").is_in(recent["breakage"].implode()) | (broken & same_words)
    else:
        alike = (cause == "flake") | ((cause != "infrastructure") & same_words)
    return latest["cause"], failures.filter(alike)
