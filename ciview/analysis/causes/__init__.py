"""One cause for every failure, with its evidence. docs/methods.md explains the rules."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from ciview.analysis.causes.evidence import CAUSES, DECISIVE_FIRST, decide, with_error_kinds
from ciview.analysis.causes.machines import blame_runners, blame_wording
from ciview.analysis.causes.outages import blame_outages
from ciview.analysis.causes.proofs import with_proofs
from ciview.analysis.causes.record import judge_by_record
from ciview.analysis.causes.spells import blame_spells
from ciview.analysis.causes.streaks import blame_breakages
from ciview.analysis.failed import SIGNED, failed_tests_and_jobs
from ciview.analysis.outcomes import Outcomes
from ciview.analysis.snapshot import RUN, Snapshot

__all__ = ["CAUSES", "DECISIVE_FIRST", "Causes", "find_causes"]

_CASE = ["job_id", "series", "cluster"]  # Attempts that failed alike in one job are judged together.
_VERDICT = ["cause", "evidence", "proven", "episode"]


@dataclass(frozen=True)
class Causes:
    # One row per failed attempt of a test, or failed job. A `derived` job only sums up its tests, or other jobs.
    failures: pl.DataFrame
    episodes: pl.DataFrame


def find_causes(snapshot: Snapshot, outcomes: Outcomes) -> Causes:
    tests, jobs = failed_tests_and_jobs(snapshot, outcomes)
    tests = tests.with_columns(derived=False)
    cases = blame_outages(blame_spells(blame_wording(_cases(tests, outcomes)), outcomes), outcomes)
    tests, test_episodes = _judged(tests, cases, outcomes)

    jobs = _with_their_tests(jobs, tests)
    roll_ups = _roll_ups(jobs, outcomes)
    jobs = jobs.join(roll_ups, "job_id", how="anti")
    cases = blame_spells(blame_wording(_cases(jobs, outcomes)), outcomes)
    jobs, job_episodes = _judged(jobs.drop("cause", "evidence", "proven"), cases, outcomes, len(test_episodes))
    failures = pl.concat([tests, jobs, _with_their_jobs(roll_ups, jobs)], how="diagonal")
    return Causes(failures, pl.concat([test_episodes, job_episodes]))


def _cases(failed: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    unknown = {"cause": pl.String, "evidence": pl.String, "proven": pl.Boolean, "passed_at": pl.Int32}
    failed = failed.with_columns(
        pl.lit(None, dtype).alias(name) for name, dtype in unknown.items() if name not in failed
    )
    cases = failed.group_by(_CASE).agg(
        pl.col("slot", "title", "headline", "bland", "infrastructure", "stated_cause", "derived", *unknown).min(),
        attempts=pl.len(),
    )
    ran = outcomes.jobs.select("job_id", "job", "runner", job_size=pl.col("tests_passed") + pl.col("tests_failed"))
    cases = cases.join(outcomes.slots.drop("url"), "slot").join(ran, "job_id")
    cases = cases.join(outcomes.series.select("series", "test", "of_jobs"), "series").sort("series", "slot", *_CASE)
    stated = pl.col("stated_cause")
    cases = with_error_kinds(with_proofs(cases, outcomes))
    return decide(cases, stated.is_not_null(), stated, pl.lit("ciview.toml gives its cluster this cause."))


def _judged(
    failed: pl.DataFrame, cases: pl.DataFrame, outcomes: Outcomes, first_episode: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    cases, episodes = blame_breakages(blame_runners(cases, outcomes), outcomes, first_episode)
    cases = judge_by_record(cases, outcomes)
    return failed.join(cases.select(*_CASE, *_VERDICT), _CASE), episodes


def _with_their_tests(jobs: pl.DataFrame, tests: pl.DataFrame) -> pl.DataFrame:
    """A job takes the cause that would have failed it by itself, and its cluster. It still quotes its own log."""
    decisive_first = pl.col("cause").cast(DECISIVE_FIRST)
    fatal = tests.filter(pl.col("passed_at").is_null()).with_columns(
        tests=pl.col("series").n_unique().over("job_id"),
        alike=pl.col("series").n_unique().over("job_id", "cause"),
        proven=pl.col("proven").all().over("job_id"),
    )
    leading = fatal.sort(
        decisive_first, -pl.len().cast(pl.Int64).over("job_id", "cluster"), "cluster", "series", "attempt", "excerpt"
    )
    leading = leading.unique("job_id", keep="first")
    subject = pl.when(pl.col("tests") == 1).then(pl.lit("Its one failed test")).otherwise(
        pl.format("Of its {} failed tests, {} had this cause. One of them", "tests", "alike")
    )  # fmt: skip
    decided = pl.col("cause") != "unknown"  # Otherwise the job's own history may yet tell.
    summed = leading.select(
        "job_id",
        *SIGNED,
        cause=pl.when(decided).then("cause"),
        evidence=pl.when(decided).then(pl.format("{}: {}", subject, "evidence")),
        proven=pl.when(decided).then("proven"),
        derived=True,
    ).with_columns(infrastructure=pl.lit(None, pl.String))
    # A lost runner explains a job whatever its tests did.
    own = jobs.filter(pl.col("infrastructure").is_null()).drop(SIGNED.keys() - {"headline", "excerpt"})
    quoted = (pl.when("has_log").then(f"{name}_own").otherwise(name).alias(name) for name in ("headline", "excerpt"))
    summed = summed.join(own, "job_id", suffix="_own").with_columns(quoted).drop("headline_own", "excerpt_own")
    alone = jobs.join(summed, "job_id", how="anti").with_columns(derived=False)
    return pl.concat([alone, summed], how="diagonal")


def _roll_ups(jobs: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Each failure of a job that only rolls up others, once for each of those that failed."""
    failed = outcomes.jobs.filter(status="failed")
    others = failed.filter("gating").select(*RUN, other="job_id", other_job="job")
    onlookers = failed.filter(~pl.col("gating"), pl.col("may_fail").ne_missing(True)).select("job_id", *RUN)
    silent = jobs.filter("bland", ~pl.col("derived")).select("job_id", "series", "slot", "attempt")
    return silent.join(onlookers, "job_id").join(others, RUN).drop(RUN)


def _with_their_jobs(roll_ups: pl.DataFrame, jobs: pl.DataFrame) -> pl.DataFrame:
    theirs = roll_ups.join(jobs.select(*SIGNED, "cause", "evidence", "proven", other="job_id"), "other")
    leading = theirs.sort(pl.col("cause").cast(DECISIVE_FIRST), "other_job", "other").unique("job_id", keep="first")
    evidence = pl.format("It rolls up the job {}, which failed. {}", "other_job", "evidence")
    return leading.with_columns(evidence=evidence, derived=True).drop("other", "other_job")
