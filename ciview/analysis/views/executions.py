"""Every execution of some series, passing ones too: what grids and rates over time are drawn from."""

from __future__ import annotations

import numpy as np
import polars as pl

from ciview.analysis.causes import DECISIVE_FIRST
from ciview.analysis.findings import Findings
from ciview.analysis.scope import Scope

_OF_SLOT = ("run", "run_attempt", "workflow", "commit", "branch", "pr", "trunk", "position", "time")


def executions(findings: Findings, scope: Scope, wanted: pl.DataFrame) -> pl.DataFrame:
    """In the order of `wanted`, then of commits. `outcome` is passed, skipped, or the cause of the first failure."""
    outcomes, names = findings.outcomes, ["test", "config"]
    series = wanted.select(pl.col(names).cast(pl.String)).unique(maintain_order=True)
    series = series.join(findings.named, names, nulls_equal=True, maintain_order="left")
    failures = findings.causes.failures.join(series, "series", how="semi")
    present = outcomes.passed | outcomes.skipped | outcomes.bits(failures)
    slots = [
        (np.flatnonzero(present.row(number)) + present.layout.first[number]).tolist() for number in series["series"]
    ]
    rows = series.with_columns(slot=pl.Series(slots, dtype=pl.List(pl.Int64))).explode("slot")
    first = failures.sort("attempt", pl.col("cause").cast(DECISIVE_FIRST), maintain_order=True).unique(
        ["series", "slot"], keep="first"
    )
    rows = rows.join(outcomes.slots.select("slot", *_OF_SLOT, slot_url="url"), "slot", maintain_order="left")
    rows = rows.join(
        first.select("series", "slot", "cause", "headline", "url"),
        ["series", "slot"],
        how="left",
        maintain_order="left",
    )
    passed = pl.Series(outcomes.passed.has(rows["series"], rows["slot"]))
    clean = pl.when(passed).then(pl.lit("passed")).otherwise(pl.lit("skipped"))
    rows = rows.with_columns(outcome=pl.coalesce("cause", clean), url=pl.coalesce("url", "slot_url"))
    return scope.narrow(rows).select("level", *names, *_OF_SLOT, "outcome", "headline", "url")
