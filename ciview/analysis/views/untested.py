"""What is no longer tested: long-skipped and vanished series, and jobs that gave no results."""

from __future__ import annotations

from dataclasses import replace

import polars as pl

from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope

_FEWEST_SKIPS = 5


def untested(findings: Findings, scope: Scope) -> pl.DataFrame:
    """The latest to stop come first. `runs` counts the skips since it last ran, or the jobs without results."""
    outcomes, every = findings.outcomes, findings.outcomes.series["series"]
    trunk = outcomes.where("trunk") if outcomes.slots["trunk"].any() else outcomes.where(pl.lit(True))
    ran = (outcomes.passed | outcomes.bits(findings.causes.failures)) & trunk
    last = pl.Series(ran.previous(every))
    since = (last + 1).zip_with(last >= 0, pl.Series(ran.layout.first))
    series = findings.named.hstack(findings.verdicts.select("verdict", "last_ran")).with_columns(
        runs=pl.Series((outcomes.skipped & trunk).count(every, since)),
        was_on_trunk=last >= 0,
        skipped_at=outcomes.of_slots(outcomes.skipped.previous(every), "time").to_series(),
    )
    still_listed = pl.col("skipped_at") >= pl.max_horizontal("skipped_at", "last_ran").max().over(
        "config"
    ) - pl.duration(days=14)
    retired, skipped = pl.col("verdict") == "retired", (pl.col("runs") > 0) & still_listed.fill_null(True)
    reason = (
        pl.when(retired & pl.col("was_on_trunk") & skipped).then(pl.lit("skipped"))
        .when(retired & pl.col("was_on_trunk")).then(pl.lit("vanished"))
        .when(skipped & pl.col("last_ran").is_null() & (pl.col("runs") >= _FEWEST_SKIPS)).then(pl.lit("always skipped"))
    )  # fmt: skip
    series = series.with_columns(reason=reason).drop_nulls("reason")
    # A config that stopped is one row, not one for each of its tests.
    stopped = series.filter(level="job", reason="vanished")["config"].implode()
    series = series.filter((pl.col("level") == "job") | ~pl.col("config").is_in(stopped))
    silent = without_results(scope.narrow(outcomes.jobs), outcomes.jobs).group_by("series").agg(
        runs=pl.len().cast(pl.Int64), last_ran=pl.col("time").max(), reason=pl.lit("no results")
    )  # fmt: skip
    both = pl.concat([series, silent.join(findings.named, "series")], how="diagonal")
    both = (
        replace(scope, since=None)
        .narrow(both)
        .sort("last_ran", "config", "test", "reason", descending=[True, False, False, False], nulls_last=True)
    )
    return both.select("level", "test", "config", "reason", "last_ran", "runs", "owner")


def without_results(jobs: pl.DataFrame, all_jobs: pl.DataFrame) -> pl.DataFrame:
    """The finished jobs that have no results, in configs whose passing jobs mostly do."""
    has_results = pl.col("tests_passed") + pl.col("tests_failed") + pl.col("tests_skipped") > 0
    reporting = all_jobs.filter(status="passed").group_by("config").agg(usual=has_results.mean() >= 0.5).filter("usual")
    return jobs.filter(pl.col("status").is_in(["passed", "failed"]), ~has_results).join(reporting, "config", how="semi")
