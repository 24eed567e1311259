"""Which failures a decision is about. A fixed flake has not come back when an outage or a bad change fails its test."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from ciview.causes import Causes
from ciview.frames import matches
from ciview.frames.statistics import commonest
from ciview.review.decisions.findings import day_after
from ciview.settings import Decision
from ciview.timeline.outcomes import Outcomes

# The last failed executions before the decision tell what the team was looking at: so many of each cause, so lately.
_RECENT, _RECENT_SPAN = 10, timedelta(days=30)


@dataclass(frozen=True)
class Trouble:
    names: tuple[str, ...]  # Those that the subject matches.
    series: pl.DataFrame  # The subject's, or those that it failed.
    cause: str | None
    failures: pl.DataFrame  # Before the decision and after it.
    others: int  # Executions since the decision in which it failed only in some other way.
    other_title: str | None


def trouble_of(decision: Decision, subject: str, outcomes: Outcomes, causes: Causes) -> Trouble:
    """`subject` is the decision's, under its present name."""
    failures = causes.failures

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
        failures = failures.join(series, "series", how="semi")
    failures = failures.join(causes.breakages.select("breakage", "ended_at"), "breakage", how="left")
    failures = failures.sort("time", "execution", "job_id", "series", "attempt")
    cause, alike = _alike(decision, failures.filter(pl.col("cause") != "change"))
    run = "job_id" if decision.runner else "execution"
    others = failures.filter(pl.col("time") >= day_after(decision)).join(alike, run, how="anti")
    title = others.select(commonest("title")).item()
    return Trouble(tuple(names.unique().sort()), series, cause, alike, others[run].n_unique(), title)


def _alike(decision: Decision, failures: pl.DataFrame) -> tuple[str | None, pl.DataFrame]:
    """The cause of what was wrong at the decision's date, and the failures that are like it."""
    cause, recent = pl.col("cause"), _in_view(decision, failures)
    if recent.is_empty():
        return None, recent
    if decision.cluster:
        return recent.select(commonest("cause")).item(), failures

    def in_the_words_of(these: pl.DataFrame) -> pl.Expr:
        return pl.col("cluster").is_in(these["cluster"].implode())

    # Else a flaky test that a bad commit failed last would be shown fixed by one pass.
    flaky = decision.action == "fixed" and recent.filter(cause="flake")["execution"].n_unique() > 1
    latest = recent.row(-1, named=True)
    found = "flake" if flaky else latest["cause"]
    own = recent.filter(cause=found)
    if found != "flake" and not latest["derived"]:  # A job that flakes is not fixed while its tests flake it.
        failures = failures.filter(~pl.col("derived"))
    if found == "infrastructure":  # Every machine also meets outages that are not its own.
        alike = pl.col("cluster") == own.unique(["job_id", "cluster"]).select(commonest("cluster")).item()
    elif found == "breakage":
        broken = (cause == "breakage") | ((cause == "unknown") & pl.col("trunk"))
        now_and_then = (cause == "flake") & ~pl.col("bland") & (pl.col("time") >= day_after(decision))
        alike = pl.col("breakage").is_in(own["breakage"].implode()) | ((broken | now_and_then) & in_the_words_of(own))
    else:
        goes_on = in_the_words_of(recent if flaky else own) & (pl.col("time") >= day_after(decision))
        alike = (cause == "flake") | ((cause != "infrastructure") & (in_the_words_of(own) | goes_on))
    return found, failures.filter(alike)


def _in_view(decision: Decision, failures: pl.DataFrame) -> pl.DataFrame:
    """The failures that the team is likeliest to have had in mind."""
    cause, then = pl.col("cause"), day_after(decision)
    before = failures.filter(pl.col("time") < then)
    if before.is_empty():  # The history begins later, or the team saw it coming.
        before = failures.filter(cause != "infrastructure") if decision.test else failures
    last_ones = pl.col("execution").is_in(pl.col("execution").unique(maintain_order=True).tail(_RECENT).implode())
    lately = (pl.col("time").max() - pl.col("time") <= _RECENT_SPAN).fill_null(True)
    machines = cause == "infrastructure"
    if decision.action == "fixed":  # A job is fixed for a fault of its own before its tests', but not for one outage.
        unlikely = pl.col("derived") | (machines & (pl.col("execution").n_unique().over("cause") == 1))
    else:  # Nobody assigns or accepts a breakage that is over.
        unlikely = (pl.col("ended_at") < then).fill_null(False)
    rank = 2 * unlikely + machines
    return before.filter(last_ones.over("cause"), lately).filter(rank == rank.min())
