"""How each commit, and each build of it, fared."""

from __future__ import annotations

import polars as pl

from ciview.analysis.causes import CAUSES, DECISIVE_FIRST
from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope
from ciview.analysis.snapshot import WORST_FIRST


def builds(findings: Findings, scope: Scope) -> pl.DataFrame:
    """Those with a job in scope, the newest first. `outcome` is green, or the cause that lost its first try.

    With a test or an owner, those in which such a series failed.
    """
    found = builds_in(findings, scope)
    if scope.names_series:
        failed = _failures(findings, scope).select("job_id").join(findings.builds.jobs, "job_id")
        found = found.join(failed, "build", how="semi", maintain_order="left")
    return found.reverse().select(
        "time", "commit", "branch", "pr", "event", "trunk", "status", "first_try_green", "outcome", "failed_jobs", "url"
    )  # fmt: skip


def builds_in(findings: Findings, scope: Scope) -> pl.DataFrame:
    jobs = scope.narrow(findings.builds.jobs, time=None)
    return scope.narrow(findings.builds.builds).join(jobs, "build", how="semi", maintain_order="left")


def _failures(findings: Findings, scope: Scope) -> pl.DataFrame:
    return scope.narrow(findings.causes.failures, time=None).filter(~pl.col("derived"))


def commits(findings: Findings, scope: Scope) -> pl.DataFrame:
    """The tested commits, the newest first, with their failures by cause.

    With a config, those that ran it; with a test or an owner, those at which such a series failed.
    """
    trunk_first = (~pl.col("trunk"), "time", "branch")
    runs = scope.narrow(findings.snapshot.runs).drop_nulls("commit").sort(trunk_first)
    tested = runs.group_by("commit").agg(pl.col("branch", "pr").first())
    # A pull request's builds say nothing of how its commit did on trunk.
    own = builds_in(findings, scope).filter(pl.col("trunk") == pl.col("trunk").any().over("point"))
    fared = own.group_by("commit").agg(
        pl.col("status").cast(WORST_FIRST).min().cast(pl.String),
        pl.col("first_try_green").min(),
        outcome=pl.col("outcome").replace("green", None).cast(DECISIVE_FIRST).min().cast(pl.String),
    )
    failures = _failures(findings, scope)
    if scope.config is not None:
        tested = tested.join(scope.narrow(findings.builds.jobs, time=None), "commit", how="semi")
    if scope.names_series:
        tested = tested.join(failures, "commit", how="semi")
    by_cause = failures.group_by("commit").agg((pl.col("cause") == cause).sum().alias(cause) for cause in CAUSES)
    return (
        findings.snapshot.commits.join(tested, "commit")
        .join(fared, "commit", how="left")
        .join(by_cause, "commit", how="left")
        .with_columns(
            pl.col(CAUSES).fill_null(0).cast(pl.Int64),
            outcome=pl.when("first_try_green").then(pl.lit("green")).otherwise("outcome"),
        )
        .sort("position", descending=True)
        .select(
            "commit",
            "branch",
            "pr",
            "trunk",
            "time",
            "subject",
            "author",
            "status",
            "first_try_green",
            "outcome",
            *CAUSES,
            "position",
            "url",
        )
    )
