"""Outages in time: for some hours most jobs fail in one way, on whatever commit, and then no more."""

from __future__ import annotations

from datetime import timedelta

import polars as pl

from ciview.causes.evidence import decide, when
from ciview.causes.same_code import passes_at
from ciview.records import TIME
from ciview.timeline.outcomes import Outcomes

_OUTAGE = ["cluster", "outage"]
_LONGEST_GAP = timedelta(hours=3)
_LONGEST = timedelta(hours=12)  # What lasts longer is an external breakage.
_MOST = 0.6


def blame_outages(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    time = pl.col("time")
    members = (
        cases.filter(
            pl.col("cause").is_null() & ~pl.col("bland") & ~pl.col("derived") & pl.col("passed_at").is_null(),
            time.is_not_null() & ~pl.col("code_error"),
        )
        .sort("time")
        .with_row_index("row")
    )
    members = members.with_columns(outage=(time.diff() > _LONGEST_GAP).fill_null(False).cum_sum().over("cluster"))
    suspects = members.filter("trunk", "network_error")
    lone = suspects.filter(*(passes_at(suspects, outcomes, next_commit=side) for side in (False, True)))
    members = members.with_columns(between_passes=pl.col("row").is_in(lone["row"].implode()))
    outages = members.group_by(_OUTAGE).agg(
        pl.col("config").unique(),
        jobs=pl.col("job_id").n_unique(),
        executions=pl.col("execution").n_unique(),
        unrelated=pl.coalesce("test", "config").str.replace(r"\[.*\]$", "").n_unique(),
        codes=pl.col("code").n_unique(),
        branches=pl.col("topic_branch").n_unique(),
        passed=pl.col("job_id").filter("passed_later").n_unique(),
        whole_jobs=pl.col("of_jobs").all(),
        network_error=pl.col("network_error").all(),
        on_trunk=pl.col("trunk").all(),
        one_commit=pl.col("between_passes").all(),
        start=time.min(),
        end=time.max(),
    )
    # A bad commit that is soon reverted fails the branches on it too, but not on the network, and no re-run passes.
    spread = (pl.col("branches") >= 2) & (pl.col("network_error") | (pl.col("passed") > 0))
    is_over = pl.col("end") < pl.lit(outcomes.executions.select(time.filter("trunk").max()).item(), TIME)
    spread |= pl.col("on_trunk") & pl.col("whole_jobs") & pl.col("network_error") & is_over
    spread |= pl.col("one_commit")
    refuted = (pl.col("passed") >= pl.col("jobs") / 4) & (pl.col("whole_jobs") | (pl.col("codes") >= 2))
    outages = outages.filter(
        pl.col("jobs") >= 4, pl.col("unrelated") >= 3, pl.col("end") - pl.col("start") <= _LONGEST, spread | refuted
    )
    meanwhile = outages.explode("config").join(outcomes.executions.select("config", "time"), "config")
    exposed = meanwhile.filter(time.is_between("start", "end")).group_by(_OUTAGE).len("exposed")
    again = pl.when(pl.col("passed") > 0).then(pl.format(", and {} of them passed when run again", "passed"))
    between_passes = pl.lit("on the network, and the commits on both sides passed")
    extent = pl.when("one_commit").then(between_passes).otherwise(pl.lit("whatever their commit"))
    words = pl.format("Between {} and {}, {} jobs failed in this way, {}", when("start"), when("end"), "jobs", extent)
    found = outages.join(exposed, _OUTAGE).filter(pl.col("executions") >= _MOST * pl.col("exposed"))
    found = found.select(*_OUTAGE, finding=pl.concat_str(words, again, pl.lit("."), ignore_nulls=True))
    found = members.select("job_id", "series", *_OUTAGE).join(found, _OUTAGE).drop("outage")
    cases = cases.join(found, ["job_id", "series", "cluster"], how="left", maintain_order="left")
    return decide(cases, pl.col("finding").is_not_null(), "infrastructure", pl.col("finding")).drop("finding")
