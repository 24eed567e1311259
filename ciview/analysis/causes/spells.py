"""Outages in time: for some hours most jobs fail in one way, on whatever commit, and then no more."""

from __future__ import annotations

from datetime import timedelta

import polars as pl

from ciview.analysis.causes.evidence import decide, when
from ciview.analysis.causes.proofs import passes_at
from ciview.analysis.outcomes import Outcomes
from ciview.records import TIME

_SPELL = ["cluster", "spell"]
_LONGEST_GAP = timedelta(hours=3)
_LONGEST = timedelta(hours=12)  # What lasts longer is an external breakage.
_MOST = 0.6


def blame_spells(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    time = pl.col("time")
    members = (
        cases.filter(
            pl.col("cause").is_null() & ~pl.col("bland") & ~pl.col("derived") & pl.col("passed_at").is_null(),
            time.is_not_null() & ~pl.col("code_error"),
        )
        .sort("time")
        .with_row_index("row")
    )
    members = members.with_columns(spell=(time.diff() > _LONGEST_GAP).fill_null(False).cum_sum().over("cluster"))
    suspects = members.filter("trunk", "network_error")
    blips = suspects.filter(*(passes_at(suspects, outcomes, next_commit=side) for side in (False, True)))
    members = members.with_columns(blip=pl.col("row").is_in(blips["row"].implode()))
    spells = members.group_by(_SPELL).agg(
        pl.col("config").unique(),
        jobs=pl.col("job_id").n_unique(),
        slots=pl.col("slot").n_unique(),
        unrelated=pl.coalesce("test", "config").str.replace(r"\[.*\]$", "").n_unique(),
        codes=pl.col("code").n_unique(),
        parties=pl.col("party").n_unique(),
        passed=pl.col("job_id").filter("passed_later").n_unique(),
        whole_jobs=pl.col("of_jobs").all(),
        network_error=pl.col("network_error").all(),
        on_trunk=pl.col("trunk").all(),
        one_commit=pl.col("blip").all(),
        start=time.min(),
        end=time.max(),
    )
    # A bad commit that is soon reverted fails the branches on it too, but not on the network, and no re-run passes.
    spread = (pl.col("parties") >= 2) & (pl.col("network_error") | (pl.col("passed") > 0))
    is_over = pl.col("end") < pl.lit(outcomes.slots.select(time.filter("trunk").max()).item(), TIME)
    spread |= pl.col("on_trunk") & pl.col("whole_jobs") & pl.col("network_error") & is_over
    spread |= pl.col("one_commit")
    refuted = (pl.col("passed") >= pl.col("jobs") / 4) & (pl.col("whole_jobs") | (pl.col("codes") >= 2))
    spells = spells.filter(
        pl.col("jobs") >= 4, pl.col("unrelated") >= 3, pl.col("end") - pl.col("start") <= _LONGEST, spread | refuted
    )
    meanwhile = spells.explode("config").join(outcomes.slots.select("config", "time"), "config")
    exposed = meanwhile.filter(time.is_between("start", "end")).group_by(_SPELL).len("exposed")
    again = pl.when(pl.col("passed") > 0).then(pl.format(", and {} of them passed when run again", "passed"))
    between_passes = pl.lit("on the network, and the commits on both sides passed")
    extent = pl.when("one_commit").then(between_passes).otherwise(pl.lit("whatever their commit"))
    words = pl.format("Between {} and {}, {} jobs failed in this way, {}", when("start"), when("end"), "jobs", extent)
    found = spells.join(exposed, _SPELL).filter(pl.col("slots") >= _MOST * pl.col("exposed"))
    found = found.select(*_SPELL, outage=pl.concat_str(words, again, pl.lit("."), ignore_nulls=True))
    found = members.select("job_id", "series", *_SPELL).join(found, _SPELL).drop("spell")
    cases = cases.join(found, ["job_id", "series", "cluster"], how="left", maintain_order="left")
    return decide(cases, pl.col("outage").is_not_null(), "infrastructure", pl.col("outage")).drop("outage")
