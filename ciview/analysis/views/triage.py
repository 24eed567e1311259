"""What is not green on one commit, sorted into what the commit must answer for and what it need not."""

from __future__ import annotations

from collections.abc import Iterable

import polars as pl

from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope, matches
from ciview.analysis.views.excuses import with_categories
from ciview.analysis.views.revision import Revision
from ciview.errors import UsageError

# The most pressing first.
CATEGORIES = ("new", "unknown", "cancelled", "pending", "broken_trunk", "flaky", "infrastructure", "unstable")
BLOCKING = ("new", "unknown")
UNRELATED = ("broken_trunk", "flaky", "infrastructure", "unstable")

_urgency = pl.col("category").cast(pl.Enum(CATEGORIES))
_COLUMNS = (
    *("level", "job", "test", "category", "evidence", "headline", "excerpt", "url", "witness_url", "config", "owner"),
    *("cluster", "commit", "compared_with", "run", "run_attempt", "derived", "job_id"),
)


def triage(findings: Findings, revision: Revision, scope: Scope) -> pl.DataFrame:
    """`derived` marks a job that only sums up its tests, with their most pressing category, or other jobs."""
    tries = _tries(findings.outcomes.jobs.filter(pl.col("run").is_in(revision.runs)))
    failed = _standing(with_categories(_failures(tries, findings), findings))
    rows = pl.concat([failed, _unfinished(tries), _silent_runs(findings, revision)], how="diagonal_relaxed")
    rows = rows.join(tries.select("job_id", "gating", "may_fail", "missing"), "job_id", how="left")
    rows = _with_unstable(
        rows.with_columns(pl.col("derived").fill_null(False)), findings.snapshot.settings.policy.unstable
    )
    rows = _narrowed(_summed_up(rows).select(_COLUMNS), findings, revision, scope)
    return rows.sort("derived", _urgency, "job", "test", "run", "job_id")


def _narrowed(rows: pl.DataFrame, findings: Findings, revision: Revision, scope: Scope) -> pl.DataFrame:
    if scope == Scope():
        return rows
    of_revision = pl.col("run").is_in(revision.runs)
    workflows = findings.snapshot.runs.filter(of_revision).group_by("run").agg(pl.col("workflow").max())
    rows = scope.narrow(rows.join(workflows, "run", how="left")).drop("workflow")
    if rows.is_empty() and revision.jobs:  # A misspelt name must not open a gate.
        configs = findings.outcomes.jobs.filter(of_revision).select("workflow", "config").unique()
        if scope.narrow(configs.join(findings.named, "config")).is_empty():
            raise UsageError("no job or test of this commit matches the workflow, config, test and owner given")
    # A job's summing-up speaks for other tests too.
    return rows.filter(~pl.col("derived")) if scope.names_series else rows


def blocks(triage: pl.DataFrame, revision: Revision) -> bool:
    """Whether a gate should stay shut. A commit with no job has shown nothing."""
    return not revision.jobs or bool(triage["category"].is_in(BLOCKING).any())


def listed_in(patterns: Iterable[str], *columns: str) -> pl.Expr:
    """Whether a pattern of ciview.toml names the row."""
    named = (matches(pl.col(column), pattern).fill_null(False) for pattern in patterns for column in columns)
    return pl.any_horizontal(pl.repeat(False, pl.len()), *named)


def _tries(jobs: pl.DataFrame) -> pl.DataFrame:
    """The executions of each job (a `lane`) since it last passed, in order."""
    # Runs that ciview only assumed may be two platforms, so neither replaces the other.
    lane = pl.struct("workflow", "event", "config", "job", "twin", pl.when("run_is_assumed").then("run"))
    status, turn = pl.col("status"), pl.col("turn")
    jobs = (
        jobs.filter(status != "skipped")
        .sort(pl.col("time").min().over("run"), "run", "run_attempt", "job_attempt")
        .with_columns(lane=pl.col("job_id").first().over(lane), turn=pl.int_range(pl.len()))
    )
    # A cancelled try undoes nothing.
    jobs = jobs.filter((status != "cancelled") | ~status.is_in(["passed", "failed"]).any().over("lane"))
    jobs = jobs.filter(turn >= turn.filter(status == "passed").max().over("lane").fill_null(0))
    last = turn == turn.max().over("lane")
    jobs = jobs.with_columns(last=last, failed_before=(status == "failed").any().over("lane"))
    # A passing try that is followed by others has had its say.
    return jobs.filter(last | ((status != "passed") & (status.last().over("lane") != "pending")))


def _failures(tries: pl.DataFrame, findings: Findings) -> pl.DataFrame:
    """Those that no later try of their job has passed. A re-run that dies before it reaches a test clears nothing."""
    failures = findings.causes.failures.filter(pl.col("passed_at").is_null())
    failures = failures.join(tries.select("job_id", "lane", "turn", "last"), "job_id")
    later = failures.select("lane", "series", "turn").unique().join(tries.select("lane", "slot", at="turn"), "lane")
    later = later.filter(pl.col("at") > pl.col("turn"))
    passed = later.filter(pl.Series(findings.outcomes.passed.has(later["series"], later["slot"])))
    return failures.join(passed, ["lane", "series", "turn"], how="anti")


def _standing(failures: pl.DataFrame) -> pl.DataFrame:
    """One failure for each series and job: its last, unless an earlier one was the commit's own doing."""
    failures = failures.filter(pl.col("last") | ~pl.col("derived"))
    own_doing = pl.col("category") == "new"
    return failures.sort(own_doing, "turn", "attempt", "cluster").unique(["lane", "series"], keep="last")


def _unfinished(tries: pl.DataFrame) -> pl.DataFrame:
    evidence = (
        pl.when(status="cancelled").then(pl.lit("It was cancelled, so it shows nothing."))
        .when("failed_before").then(pl.lit("It failed, and is running again."))
        .otherwise(pl.lit("It had not finished when it was last pulled or loaded."))
    )  # fmt: skip
    return tries.filter("last", pl.col("status").is_in(["cancelled", "pending"])).select(
        *("job", "config", "url", "commit", "run", "run_attempt", "job_id", "lane"),
        level=pl.when(pl.col("job_test").is_null()).then(pl.lit("job")).otherwise(pl.lit("test")),
        test="job_test",
        category="status",
        evidence=evidence,
    )


def _silent_runs(findings: Findings, revision: Revision) -> pl.DataFrame:
    """Runs that are not green though no job's last try says so, such as one whose workflow file is invalid."""
    runs = findings.snapshot.runs.filter(pl.col("run").is_in(revision.runs))
    runs = runs.sort(pl.col("time").min().over("run"), "run", "run_attempt").unique(["workflow", "event"], keep="last")
    jobs = findings.outcomes.jobs.join(runs, "run", how="semi").filter(pl.col("status") != "skipped")
    jobs = jobs.sort("run_attempt", "job_attempt").unique(["run", "job", "config", "twin"], keep="last")
    pending, red = pl.col("status") == "pending", pl.col("status").is_in(["failed", "cancelled"])
    tolerated = (pl.col("status") == "failed") & pl.col("may_fail").eq_missing(True)
    waiting, stopped = (jobs.filter(kind)["run"].to_list() for kind in (pending, red & ~tolerated))
    silent = (pending | (red & ~pl.col("run").is_in(stopped))) & ~pl.col("run").is_in(waiting)
    return runs.filter(silent).select(
        *("url", "commit", "run", "run_attempt"),
        level=pl.lit("job"),
        job=pl.coalesce("workflow", pl.format("run {}", "run")),
        category=pl.col("status").replace("failed", "unknown"),
        evidence=pl.format("The run's status is {}, but none of its known jobs says why.", "status"),
    )


def _with_unstable(rows: pl.DataFrame, patterns: Iterable[str]) -> pl.DataFrame:
    why = pl.when(pl.col("category") != "pending").then(
        pl.when(listed_in(patterns, "test", "job", "config")).then(pl.lit("ciview.toml lists it as unstable."))
        .when(~pl.col("gating"), "may_fail").then(pl.lit("Its job is allowed to fail."))
        .when(~pl.col("gating")).then(pl.lit("Its job gates nothing: a bot's, a roll-up, or so ruled in ciview.toml."))
    )  # fmt: skip
    return rows.with_columns(
        category=pl.when(why.is_null()).then("category").otherwise(pl.lit("unstable")),
        evidence=pl.coalesce(why, "evidence"),
    )


def _summed_up(rows: pl.DataFrame) -> pl.DataFrame:
    tests = rows.filter(~pl.col("derived")).sort(_urgency, "test").group_by("lane").agg(
        worst=pl.col("category").first(), its_evidence=pl.col("evidence").first(), red_tests=pl.len()
    )  # fmt: skip
    rows = rows.join(tests, "lane", how="left")
    sums_up = pl.col("derived") & pl.col("worst").is_not_null()
    rolls_up = pl.col("derived") & pl.col("worst").is_null() & pl.col("gating").eq_missing(False)
    subject = pl.when(red_tests=1).then(pl.lit("Its one failed test"))
    subject_or_many = subject.otherwise(pl.format("The most pressing of its {} failed tests", "red_tests"))
    # Excusing the tests that are known does not excuse those whose results were lost.
    unread = pl.col("worst").is_in(UNRELATED) & pl.col("missing").str.contains("(?i)report|artifact")
    unread = (sums_up & unread & (pl.col("category") != "unstable")).fill_null(False)
    return rows.with_columns(
        derived=(sums_up & ~unread) | rolls_up,
        category=pl.when(unread).then(pl.lit("unknown")).when(sums_up).then("worst").otherwise("category"),
        evidence=pl.when(unread)
        .then(pl.format("Its known failures are excused, but some results are missing: {}", "missing"))
        .when(sums_up)
        .then(pl.format("{}: {}", subject_or_many, "its_evidence"))
        .otherwise("evidence"),
    )
