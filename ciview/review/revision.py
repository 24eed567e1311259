"""The commit that a question is about, named by its hash or by its pull request."""

from __future__ import annotations

from dataclasses import dataclass

import polars as pl

from ciview.errors import UsageError
from ciview.text.figures import short_commit
from ciview.timeline.commit_order import in_full
from ciview.timeline.timeline import Timeline


@dataclass(frozen=True)
class Revision:
    project: str
    commit: str
    pr: int | None
    branch: str | None
    base: str | None
    trunk: bool
    subject: str | None
    url: str | None
    runs: tuple[str, ...]
    jobs: int
    measured: bool  # It has benchmark values.
    caveat: str | None  # What stands in for a missing base.


def revision_of(timeline: Timeline, commit: str | None, pr: int | None) -> Revision:
    """A pull request stands for its last pushed commit. A late re-run of an older one changes nothing."""
    if commit is None and pr is None:
        raise UsageError("name a commit (--commit SHA) or a pull request (--pr N)")
    runs = timeline.runs.drop_nulls("commit")
    if pr is not None:
        runs = runs.filter(pr=pr)
        if runs.is_empty():
            raise UsageError(f"there is no run of pull request {pr} that names its commit; load or pull it first")
    if commit is None:
        pushed = (
            runs.filter(pl.col("in_merge_queue") == pl.col("in_merge_queue").min())
            .group_by("commit")
            .agg(pl.col("time").min())
        )
        commit = pushed.join(timeline.commits.select("commit", "position"), "commit").sort("time", "position")[-1, 0]
    commit = in_full(str(commit), set(runs["commit"]))
    own = timeline.runs.filter(pl.col("commit") == commit)
    own = (
        own.filter(pl.col("pr").is_null() | (pl.col("pr") == pr), ~pl.col("trunk") | (pl.col("pr") == pr))
        if pr
        else own
    )
    trunk = bool(own["trunk"].any())
    # A pull request's runs say nothing of how its commit did on trunk.
    own = own.filter(trunk=trunk)
    pr, branch, base = own.select(pl.col("pr", "branch", "base").drop_nulls().last()).row(0)
    subject, url = timeline.commits.filter(commit=commit).select("subject", "url").row(0)
    names = tuple(own["run"].unique(maintain_order=True))
    jobs = timeline.jobs.filter(pl.col("run").is_in(names)).height
    caveat = None if trunk or not jobs else _caveat(timeline, base)
    measured = commit in timeline.measurements["commit"]
    return Revision(
        timeline.store.project, commit, pr, branch, base, trunk, subject, url, names, jobs, measured, caveat
    )


def _caveat(timeline: Timeline, base: str | None) -> str | None:
    tested = timeline.jobs.filter("trunk", pl.col("status").is_in(["passed", "failed"]))["commit"]
    if tested.is_empty():
        return "No run is on trunk, so there is no base to compare with."
    if base is None:
        return "The merge base is not known, so the nearest trunk commits stand in."
    if base not in tested:
        return f"The merge base {short_commit(base)} has no run on trunk, so the nearest trunk commits stand in."
    return None
