"""Jobs that only sum up their tests, or other jobs, and take their causes."""

from __future__ import annotations

import polars as pl

from ciview.causes.shapes import DECISIVE_FIRST, JUDGED
from ciview.clusters.user_rules import SIGNED
from ciview.timeline.outcomes import Outcomes
from ciview.timeline.shapes import RUN

_decisive_first = pl.col("cause").cast(DECISIVE_FIRST)


def with_their_tests(jobs: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    """A job takes the cause and cluster of its least transient failure. It still quotes its own log."""
    fatal = tests.filter(pl.col("passed_at").is_null()).with_columns(
        tests=pl.col("series").n_unique().over("job_id"),
        alike=pl.col("series").n_unique().over("job_id", "cause"),
        proven=pl.col("proven").all().over("job_id"),
    )
    # One broken test fails the job, but an excuse must hold for every test.
    excused = pl.col("cause").is_in(["flake", "infrastructure"])
    confidence = pl.when(excused).then(pl.col("confidence").min().over("job_id", "cause"))
    fatal = fatal.with_columns(confidence=confidence.otherwise(pl.col("confidence").max().over("job_id", "cause")))
    commonest = -pl.len().cast(pl.Int64).over("job_id", "cluster")
    leading = fatal.sort(_decisive_first, commonest, "cluster", "series", "attempt", "excerpt")
    subject = pl.when(pl.col("tests") == 1).then(pl.lit("Its one failed test")).otherwise(
        pl.format("Of its {} failed tests, {} had this cause. One of them", "tests", "alike")
    )  # fmt: skip
    leading = leading.unique("job_id", keep="first").with_columns(evidence=pl.format("{}: {}", subject, "evidence"))
    own = jobs.drop(SIGNED.schema.keys() - {"headline", "excerpt"})
    quoted = (pl.when("has_log").then(f"{name}_own").otherwise(name).alias(name) for name in ("headline", "excerpt"))
    summed = leading.select("job_id", *SIGNED.schema, *JUDGED.schema).join(own, "job_id", suffix="_own")
    return summed.with_columns(*quoted, derived=True).drop("headline_own", "excerpt_own")


def roll_ups_among(jobs: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Each failure of a job that only rolls up others, once for each of those that failed."""
    failed = outcomes.jobs.filter(status="failed")
    others = failed.filter("gating").select(*RUN, other="job_id", other_job="job")
    onlookers = failed.filter(~pl.col("gating"), pl.col("may_fail").ne_missing(True)).select("job_id", *RUN)
    silent = jobs.filter("bland").select("job_id", "series", "execution", "attempt")
    return silent.join(onlookers, "job_id").join(others, RUN).drop(RUN)


def with_their_jobs(roll_ups: pl.DataFrame, jobs: pl.DataFrame) -> pl.DataFrame:
    theirs = roll_ups.join(jobs.select(*SIGNED.schema, *JUDGED.schema, other="job_id"), "other")
    leading = theirs.sort(_decisive_first, "other_job", "other").unique("job_id", keep="first")
    evidence = pl.format("It rolls up the job {}, which failed. {}", "other_job", "evidence")
    return leading.with_columns(evidence=evidence, derived=True).drop("other", "other_job", "breakage")
