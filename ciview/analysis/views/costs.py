"""What each cause cost."""

from __future__ import annotations

import polars as pl

from ciview.analysis.causes import CAUSES
from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope
from ciview.analysis.views.commits import builds_in


def costs(findings: Findings, scope: Scope) -> pl.DataFrame:
    """A lost build counts under one cause, so `builds_lost` adds up; `builds_hit` counts it under each that it had."""
    failures = scope.narrow(findings.causes.failures).filter(~pl.col("derived"))
    blockers = scope.narrow(findings.builds.blockers)
    harm = blockers.group_by("cause").agg(
        builds_hit=pl.col("build").n_unique(),
        prs_blocked=pl.col("pr").drop_nulls().n_unique(),
        ejections=pl.col("build").filter("queued").n_unique(),
        rerun_hours=pl.col("rerun_s").sum() / 3600,
        rerun_cost=pl.col("rerun_cost").sum(),
    )
    found = pl.DataFrame({"cause": CAUSES})
    builds = builds_in(findings, scope)
    if scope.names_series:
        builds = builds.join(blockers, left_on=["build", "outcome"], right_on=["build", "cause"], how="semi")
    lost = builds.group_by(cause="outcome").len("builds_lost")
    for more in (lost, failures.group_by("cause").len("failures"), harm):
        found = found.join(more, "cause", how="left", maintain_order="left")
    found = found.fill_null(0).with_columns(pl.col(pl.UInt32).cast(pl.Int64))
    return findings.builds.as_measured(found).sort("builds_lost", descending=True, maintain_order=True)
