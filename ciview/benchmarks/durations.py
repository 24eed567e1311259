"""Tests' and jobs' durations on trunk, as benchmark values. A config is a suite, since its tests share a machine."""

from __future__ import annotations

import polars as pl

from ciview.benchmarks.series import VALUES_SCHEMA
from ciview.store import reads
from ciview.timeline.timeline import Timeline

JOB = ""  # The benchmark that stands for the whole config, in a suite of its own.
JOBS_SUITE = "\0"

_RECENT_COMMITS = 300


def duration_values(timeline: Timeline) -> pl.DataFrame:
    recent = pl.col("position").rank("dense", descending=True).over("config") <= _RECENT_COMMITS
    jobs = timeline.jobs.filter("trunk").filter(recent)
    facts = (
        jobs.select("config", "run", "commit", "time", "position", fact_id="fact_ids")
        .explode("fact_id")
        .drop_nulls("fact_id")
    )
    tests = reads.durations(timeline.store, facts, timeline.names)
    # The sum over shards, so that sharding anew is no change.
    configs = (
        jobs.filter(pl.col("status") != "skipped", run_attempt=1, job_attempt=1)
        .group_by("config", "run", "commit", "position")
        .agg(
            whole=((pl.col("status") == "passed") & (pl.col("duration_s") > 0).fill_null(False)).all(),
            value=pl.col("duration_s").sum(),
            measured_at=pl.col("time").min(),
        )
        .filter("whole")
        .with_columns(suite=JOBS_SUITE + pl.col("config"), benchmark=pl.lit(JOB))
    )
    values = pl.concat([pl.DataFrame(schema=VALUES_SCHEMA), tests, configs], how="diagonal_relaxed")
    return values.with_columns(unit=pl.lit("s"), higher_is_better=False, trunk=True).select(VALUES_SCHEMA.names())
