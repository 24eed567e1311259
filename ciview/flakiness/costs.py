"""What each cause cost."""

from __future__ import annotations

import polars as pl

from ciview.causes import CAUSES, Causes
from ciview.flakiness.builds import Builds, unheld_reruns
from ciview.frames import Scope, integer, view
from ciview.timeline.timeline import Timeline


@view(
    "a cause",
    "cause",
    integer("builds_lost", "Builds whose first try it lost. Each counts under one cause, so these add up"),
    integer("failures", "Its failures, less the jobs that only sum up others"),
    integer("builds_hit", "Lost builds that had such a failure, whatever else they had"),
    "prs_blocked ejections rerun_hours rerun_cost",
    terminal="cause builds_lost failures prs_blocked rerun_hours rerun_cost ejections",
)
def costs(timeline: Timeline, causes: Causes, builds: Builds, scope: Scope) -> pl.DataFrame:
    """What each cause cost: builds, pull requests, and machine time on re-runs.

    A filter counts a lost build only where it keeps a failure with the cause that lost it. A re-run of
    what is not known to have failed counts under `unknown`. Hours and cost are null if there were re-runs,
    but none of their jobs is held.
    """
    failures = scope.narrow(causes.failures).filter(~pl.col("derived"))
    harmed = builds.lost_in(scope).with_columns(lost=True)
    if not scope.names_series:
        unseen = scope.narrow(builds.unseen, "build_time").with_columns(cause=pl.lit("unknown"))
        harmed = pl.concat([harmed, unseen], how="diagonal")
    harm = harmed.group_by("cause").agg(
        builds_hit=pl.col("build").filter("lost").n_unique(),
        prs_blocked=pl.col("pr").filter("lost").drop_nulls().n_unique(),
        ejections=pl.col("build").filter("lost", "in_merge_queue").n_unique(),
        rerun_hours=pl.col("rerun_s").sum() / 3600,
        rerun_cost=pl.col("rerun_cost").sum(),
    )
    found = pl.DataFrame({"cause": CAUSES})
    within = builds.within(scope).join(harmed, left_on=["build", "outcome"], right_on=["build", "cause"], how="semi")
    lost = within.group_by(cause="outcome").len("builds_lost")
    for more in (lost, failures.group_by("cause").len("failures"), harm):
        found = found.join(more, "cause", how="left", maintain_order="left")
    found = builds.as_measured(found.fill_null(0))
    if not found["rerun_hours"].sum() and unheld_reruns(timeline, builds.jobs.join(harmed, "build", how="semi")).height:
        found = found.with_columns(rerun_hours=None, rerun_cost=None)
    return found.sort("builds_lost", descending=True, maintain_order=True)
