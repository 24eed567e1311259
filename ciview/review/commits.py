"""How each commit, and each build of it, fared."""

from __future__ import annotations

import polars as pl

from ciview.causes import CAUSES, DECISIVE_FIRST, Causes
from ciview.causes.shapes import FAILURES_BY_CAUSE
from ciview.flakiness.builds import BUILDS, Builds
from ciview.frames import Scope, text, view
from ciview.timeline.shapes import COMMITS, WORST_FIRST
from ciview.timeline.timeline import Timeline


@view(
    "a build: all runs of one commit and one trigger",
    *BUILDS.pick("time commit branch pr event trunk status first_try_green outcome failed_jobs url"),
    terminal="time commit outcome status branch pr failed_jobs",
)
def builds(causes: Causes, builds: Builds, scope: Scope) -> pl.DataFrame:
    """Each build, the newest first: green, or the cause that lost its first try.

    `config` keeps those that ran it; `test` and `owner`, those in which such a series failed. The status and the
    outcome are still the whole build's.
    """
    found = builds.within(scope)
    if scope.names_series:
        failed = _failures(causes, scope).select("job_id").join(builds.jobs, "job_id")
        found = found.join(failed, "build", how="semi", maintain_order="left")
    return found.reverse()


def _failures(causes: Causes, scope: Scope) -> pl.DataFrame:
    return scope.at_any_time.narrow(causes.failures).filter(~pl.col("derived"))


@view(
    "a tested commit",
    "commit branch pr trunk",
    *COMMITS.pick("time subject author"),
    *BUILDS.pick("status first_try_green outcome"),
    *FAILURES_BY_CAUSE,
    "position",
    text("url", "The commit's page"),
    terminal="commit time status first_try_green subject breakage flake infrastructure change unknown branch",
)
def commits(timeline: Timeline, causes: Causes, builds: Builds, scope: Scope) -> pl.DataFrame:
    """Each tested commit, the newest first: its status, whether it was green at its first try, and its failures.

    `config` keeps those that ran it; `test` and `owner`, those at which such a series failed.
    """
    trunk_first = (~pl.col("trunk"), "time", "branch")
    runs = scope.of_runs.narrow(timeline.runs).drop_nulls("commit").sort(trunk_first)
    tested = runs.group_by("commit").agg(pl.col("branch", "pr").first())
    # A pull request's builds say nothing of how its commit did on trunk.
    own = builds.within(scope).filter(pl.col("trunk") == pl.col("trunk").any().over("commit_key"))
    fared = own.group_by("commit").agg(
        pl.col("status").cast(WORST_FIRST).min().cast(pl.String),
        pl.col("first_try_green").min(),
        outcome=pl.col("outcome").replace("green", None).cast(DECISIVE_FIRST).min().cast(pl.String),
    )
    failures = _failures(causes, scope)
    if scope.config is not None:
        tested = tested.join(scope.of_jobs.at_any_time.narrow(builds.jobs), "commit", how="semi")
    if scope.names_series:
        tested = tested.join(failures, "commit", how="semi")
    by_cause = failures.group_by("commit").agg((pl.col("cause") == cause).sum().alias(cause) for cause in CAUSES)
    return (
        timeline.commits.join(tested, "commit")
        .join(fared, "commit", how="left")
        .join(by_cause, "commit", how="left")
        .with_columns(
            pl.col(CAUSES).fill_null(0),
            outcome=pl.when("first_try_green").then(pl.lit("green")).otherwise("outcome"),
        )
        .sort("position", descending=True)
    )
