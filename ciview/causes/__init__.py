"""One cause for every failure, with its evidence. docs/methods.md explains the rules."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from ciview.causes.breakages import blame_breakages
from ciview.causes.evidence import CAUSES, DECISIVE_FIRST, decide, with_error_kinds
from ciview.causes.flakes import judge_by_record
from ciview.causes.infrastructure import blame_runners, blame_wording
from ciview.causes.mass_failures import blame_mass_failures
from ciview.causes.outages import blame_outages
from ciview.causes.same_code import with_proofs, with_tested_ranks
from ciview.causes.shapes import BREAKAGES, FAILURES
from ciview.clusters.user_rules import SIGNED
from ciview.timeline.outcomes import Outcomes
from ciview.timeline.shapes import RUN

__all__ = ["CAUSES", "DECISIVE_FIRST", "Causes", "find_causes"]

_CASE = ["job_id", "series", "cluster"]  # Attempts that failed alike in one job are judged together.
_JUDGED = ["cause", "evidence", "evidence_url", "proven", "follows_runner"]


@dataclass(frozen=True)
class Causes:
    """shapes.py declares the frames."""

    failures: pl.DataFrame
    breakages: pl.DataFrame


def find_causes(tests: pl.DataFrame, jobs: pl.DataFrame, outcomes: Outcomes) -> Causes:
    """`tests` and `jobs` are the failed ones, with their signatures."""
    tests = tests.with_columns(derived=False)
    cases = blame_mass_failures(blame_outages(blame_wording(_cases(tests, outcomes)), outcomes), outcomes)
    tests, test_breakages = _judged(tests, cases, outcomes)

    jobs = _with_their_tests(jobs, tests)
    roll_ups = _roll_ups(jobs, outcomes)
    jobs = jobs.join(roll_ups, "job_id", how="anti")
    cases = blame_outages(blame_wording(_cases(jobs, outcomes)), outcomes)
    jobs, job_breakages = _judged(jobs.drop(_JUDGED), cases, outcomes, len(test_breakages))
    failures = pl.concat([tests, jobs, _with_their_jobs(roll_ups, jobs)], how="diagonal")
    return Causes(_in_order(failures, outcomes), BREAKAGES.of(pl.concat([test_breakages, job_breakages])))


def _in_order(failures: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """With the facts of their jobs and the names of their series."""
    of_job = (*RUN, "workflow", "commit", "branch", "pr", "trunk", "position", "time", "job", "runner", "url")
    failures = failures.join(outcomes.jobs.select("job_id", *of_job), "job_id").join(outcomes.named, "series")
    failures = failures.with_columns(url=pl.coalesce("own_url", "url"))
    return FAILURES.of(failures.sort("time", "position", *RUN, "job", "job_id", "series", "attempt", "excerpt"))


def _cases(failed: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    unknown = {name: FAILURES.schema[name] for name in ("cause", "evidence", "evidence_url", "proven", "passed_at")}
    unknown["follows_runner"] = pl.Boolean()
    failed = failed.with_columns(
        pl.lit(None, dtype).alias(name) for name, dtype in unknown.items() if name not in failed
    )
    cases = failed.group_by(_CASE).agg(
        pl.col("execution", "title", "headline", "bland", "infrastructure", "stated_cause", "derived", *unknown).min(),
        attempts=pl.len(),
    )
    ran = outcomes.jobs.select("job_id", "job", "runner", job_size=pl.col("tests_passed") + pl.col("tests_failed"))
    cases = cases.join(with_tested_ranks(outcomes.executions).drop("url"), "execution").join(ran, "job_id")
    cases = cases.join(outcomes.series.select("series", "test", "of_jobs"), "series").sort(
        "series", "execution", *_CASE
    )
    stated = pl.col("stated_cause")
    cases = with_error_kinds(with_proofs(cases, outcomes))
    return decide(cases, stated.is_not_null(), stated, pl.lit("ciview.toml gives its cluster this cause."))


def _judged(
    failed: pl.DataFrame, cases: pl.DataFrame, outcomes: Outcomes, first_breakage: int = 0
) -> tuple[pl.DataFrame, pl.DataFrame]:
    cases, breakages = blame_breakages(blame_runners(cases, outcomes), outcomes, first_breakage)
    cases = judge_by_record(cases, outcomes)
    return failed.join(cases.select(*_CASE, *_JUDGED, "breakage"), _CASE), breakages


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
        *SIGNED.schema,
        cause=pl.when(decided).then("cause"),
        evidence=pl.when(decided).then(pl.format("{}: {}", subject, "evidence")),
        evidence_url=pl.when(decided).then("evidence_url"),
        proven=pl.when(decided).then("proven"),
        follows_runner=pl.when(decided).then("follows_runner"),
        derived=True,
    ).with_columns(infrastructure=pl.lit(None, pl.String))
    # A lost runner explains a job whatever its tests did.
    own = jobs.filter(pl.col("infrastructure").is_null()).drop(SIGNED.schema.keys() - {"headline", "excerpt"})
    quoted = (pl.when("has_log").then(f"{name}_own").otherwise(name).alias(name) for name in ("headline", "excerpt"))
    summed = summed.join(own, "job_id", suffix="_own").with_columns(quoted).drop("headline_own", "excerpt_own")
    alone = jobs.join(summed, "job_id", how="anti").with_columns(derived=False)
    return pl.concat([alone, summed], how="diagonal")


def _roll_ups(jobs: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Each failure of a job that only rolls up others, once for each of those that failed."""
    failed = outcomes.jobs.filter(status="failed")
    others = failed.filter("gating").select(*RUN, other="job_id", other_job="job")
    onlookers = failed.filter(~pl.col("gating"), pl.col("may_fail").ne_missing(True)).select("job_id", *RUN)
    silent = jobs.filter("bland", ~pl.col("derived")).select("job_id", "series", "execution", "attempt")
    return silent.join(onlookers, "job_id").join(others, RUN).drop(RUN)


def _with_their_jobs(roll_ups: pl.DataFrame, jobs: pl.DataFrame) -> pl.DataFrame:
    theirs = roll_ups.join(jobs.select(*SIGNED.schema, *_JUDGED, other="job_id"), "other")
    leading = theirs.sort(pl.col("cause").cast(DECISIVE_FIRST), "other_job", "other").unique("job_id", keep="first")
    evidence = pl.format("It rolls up the job {}, which failed. {}", "other_job", "evidence")
    return leading.with_columns(evidence=evidence, derived=True).drop("other", "other_job")
