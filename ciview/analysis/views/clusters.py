"""Failures that share a cause, one row each; and annotations, grouped the same way."""

from __future__ import annotations

from datetime import timedelta

import polars as pl

from ciview.analysis.causes import CAUSES
from ciview.analysis.failed import signed_frame
from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope
from ciview.analysis.signatures import sign
from ciview.analysis.statistics import wilson
from ciview.analysis.tables import annotations_of

_WEEK = timedelta(days=7)
_SPANS_BEFORE = 4
_MOSTLY = 0.8


def commonest(column: str) -> pl.Expr:
    return pl.col(column).drop_nulls().mode().min()


def clusters(findings: Findings, scope: Scope) -> pl.DataFrame:
    """The most costly first. `first_seen` and `trend` draw on history before the window too."""
    every = findings.causes.failures.filter(~pl.col("derived"))
    failures = scope.narrow(every)
    found = failures.group_by("cluster").agg(
        commonest("title"),
        commonest("cause"),
        *((pl.col("cause") == cause).sum().alias(cause) for cause in CAUSES),
        pl.col("headline", "excerpt", "url", "ticket").last(),
        failures=pl.len(),
        tests=pl.col("test").drop_nulls().n_unique(),
        runs=pl.col("run").n_unique(),
        last_seen=pl.col("time").max(),
        last_commit=pl.col("commit").last(),
        configs=pl.col("config").unique().sort(),
        example=pl.coalesce("test", "job").last(),
    )
    firsts = every.group_by("cluster").agg(first_seen=pl.col("time").min(), first_commit=pl.col("commit").first())
    lost = scope.narrow(findings.builds.blockers).group_by("cluster").agg(builds_lost=pl.col("build").n_unique())
    for more in (firsts, lost, _trends(every, findings), _concentrations(failures, findings, scope)):
        found = found.join(more, "cluster", how="left")
    counts = ("failures", "tests", "runs", "builds_lost")
    found = found.with_columns(pl.col(*counts, *CAUSES).fill_null(0).cast(pl.Int64))
    return found.sort(-pl.col("builds_lost"), -pl.col("runs"), -pl.col("failures"), "cluster").select(
        *(
            "cluster",
            "title",
            *counts,
            "first_seen",
            "last_seen",
            "first_commit",
            "last_commit",
            "trend",
            "cause",
            *CAUSES,
        ),
        *("concentration", "configs", "example", "headline", "excerpt", "url", "ticket"),
    )


def _trends(failures: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """The last week, or three runs' time where runs are rarer, against the four such spans before."""
    times = findings.outcomes.jobs.group_by("run").agg(pl.col("time").min())["time"].drop_nulls().sort()
    if times.is_empty():
        return failures.select("cluster", trend=pl.lit(None, pl.String)).unique()
    gap: timedelta = times.diff().tail(20).to_frame().median().item() or timedelta()
    span = max(_WEEK, 3 * gap)
    recent, earlier = times[-1] - span, times[-1] - (1 + _SPANS_BEFORE) * span
    time, run = pl.col("time"), pl.col("run")
    runs_now, runs_before = (times > recent).sum(), ((times > earlier) & (times <= recent)).sum()
    counts = failures.group_by("cluster").agg(
        now=run.filter(time > recent).n_unique().clip(upper_bound=runs_now),
        before=run.filter(time.is_between(earlier, recent)).n_unique().clip(upper_bound=runs_before),
        hits=run.n_unique(),
        first=time.min(),
        last=time.max(),
    )
    first, last = (times.search_sorted(counts[edge], side="right").cast(pl.Int64) for edge in ("first", "last"))
    now, before = pl.col("now"), pl.col("before")
    # At its own pace so many more were due that none is no luck.
    missed = (pl.col("hits") == 1) | ((pl.col("hits") - 1) * (len(times) - last) >= 4 * (last - first))
    trend = (
        pl.when(pl.col("first") > recent).then(pl.lit("new"))
        .when((now == 0) & ((before == 0) | missed)).then(pl.lit("gone"))
        .when(wilson(now, pl.lit(runs_now))[0] > wilson(before, pl.lit(runs_before))[1]).then(pl.lit("growing"))
        .otherwise(pl.lit("steady"))
    )  # fmt: skip
    return counts.select("cluster", trend=trend)


def _concentrations(failures: pl.DataFrame, findings: Findings, scope: Scope) -> pl.DataFrame:
    """A runner, else a config, else a step, that has most of a cluster's jobs, but not most of all jobs."""
    failed_step = pl.element().filter(pl.element().struct.field("status") == "failed").struct.field("step")
    jobs = scope.narrow(findings.outcomes.jobs).select(
        "job_id", "config", "runner", step=pl.col("steps").list.eval(failed_step).list.first()
    )
    hit = failures.select("cluster", "job_id", "level").unique().join(jobs, "job_id")
    # That a test failed in the step which runs tests is no news.
    hit = hit.with_columns(jobs=pl.len().over("cluster"), step=pl.when(level="job").then("step"))
    parts = []
    for name in ("runner", "config", "step"):
        common = jobs.drop_nulls(name).filter(pl.len().over(name) > pl.len() / 2)
        most = hit.drop_nulls(name).join(common, name, how="anti").group_by("cluster", name, "jobs").len()
        most = most.filter(pl.col("len") >= 3, pl.col("len") >= _MOSTLY * pl.col("jobs"))
        parts.append(
            most.select("cluster", concentration=pl.format(f"{name} {{}} ({{}} of {{}} jobs)", name, "len", "jobs"))
        )
    return pl.concat(parts).group_by("cluster").agg(pl.col("concentration").first())


def warnings(findings: Findings, scope: Scope) -> pl.DataFrame:
    """Annotations by cluster, errors first. They fail no job by themselves."""
    settings = findings.snapshot.settings
    notes = scope.narrow(annotations_of(findings.snapshot)).sort("time", "run", "job", "message")
    messages = notes.select("message").unique()
    signed = messages.hstack(signed_frame(map(sign, messages["message"]), settings))
    return (
        notes.join(signed, "message", maintain_order="left")
        .group_by("severity", "cluster")
        .agg(
            commonest("title"),
            annotations=pl.len().cast(pl.Int64),
            jobs=pl.col("job_id").drop_nulls().n_unique().cast(pl.Int64),
            runs=pl.col("run").n_unique().cast(pl.Int64),
            first_seen=pl.col("time").min(),
            last_seen=pl.col("time").max(),
            message=pl.col("message").last(),
            url=pl.col("url").last(),
        )
        .sort(pl.col("severity").cast(pl.Enum(["error", "warning", "notice"])), -pl.col("annotations"), "cluster")
    )
