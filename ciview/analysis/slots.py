"""Executions of configs, in commit order. The shards of a config share a slot; a re-run has its own."""

from __future__ import annotations

import polars as pl

from ciview.analysis.bits import WORD
from ciview.analysis.snapshot import RUN, Snapshot

SLOT = ["config", *RUN, "job_attempt"]


def slots_of(snapshot: Snapshot) -> pl.DataFrame:
    """One row per slot.

    `code` is equal where the same code was tested, and those slots are adjacent, from `code_start` to `code_stop`.
    `position` is the trunk commit that it is, or that it is based on; `step` counts only those that the config tested.
    `party` is the pull request or branch, null on trunk. `order` is the slot's rank in time.
    """
    facts = (
        "commit",
        "point",
        "position",
        "branch",
        "pr",
        "base",
        "workflow",
        "event",
        "trunk",
        "queued",
        "run_is_assumed",
    )
    slots = snapshot.jobs.group_by(SLOT).agg(
        pl.col(*facts).first(),
        pl.col("time").min(),
        pl.col("url").min(),
        in_known_order=(
            pl.col("time").is_not_null() | pl.col("sequence").is_not_null() | ~pl.col("run_is_assumed")
        ).any(),
        has_results=(pl.col("tests_passed") + pl.col("tests_failed") + pl.col("tests_skipped") > 0).any(),
        green=pl.col("status").is_in(["passed", "skipped"]).all() & (pl.col("status") == "passed").any(),
    )
    slots = _with_stand_ins(slots, snapshot).sort("time", "position", *SLOT).with_columns(order=pl.int_range(pl.len()))
    merge_tested = (pl.col("event") == "pull_request").fill_null(False) | pl.col("queued")
    # A pull request is tested merged into its target, which moves: only the same base shows the same code.
    tested_on = pl.when("run_is_assumed").then("run").when("trunk").then(pl.lit("")).when(pl.col("pr").is_not_null())
    slots = slots.with_columns(
        code=pl.concat_str("point", tested_on.then(pl.coalesce("base", "run")).otherwise(pl.lit("")), separator=" "),
        party=pl.when(~pl.col("trunk")).then(pl.coalesce("#" + pl.col("pr").cast(pl.String), "branch", "point")),
        merge_tested=merge_tested & ~pl.col("trunk"),
    )
    return _numbered(_anchored(slots, snapshot))


def _with_stand_ins(slots: pl.DataFrame, snapshot: Snapshot) -> pl.DataFrame:
    """Where a config never runs on trunk, a merged pull request's last commit stands in."""
    merged = snapshot.pull_requests.filter(outcome="merged")["pr"].to_list()
    is_last = pl.col("position") == pl.col("position").max().over("pr")
    stands_in = ~pl.col("trunk").any().over("config") & pl.col("pr").is_in(merged) & is_last
    return slots.with_columns(
        trunk=pl.col("trunk") | stands_in.fill_null(False), tests_trunk=pl.col("trunk").any().over("config")
    )


def _anchored(slots: pl.DataFrame, snapshot: Snapshot) -> pl.DataFrame:
    """A branch's place is its base; with no base, the newest trunk commit when it ran."""
    bases = snapshot.commits.filter("trunk").select(base="commit", base_position="position")
    tip = pl.when("trunk").then("position").cum_max().forward_fill()
    fallback = pl.when(pl.col("trunk").any()).then(tip.fill_null(-1)).otherwise("position")
    slots = slots.join(bases, "base", how="left", maintain_order="left").with_columns(tip=fallback)
    anchor = pl.when("trunk").then("position").otherwise(pl.coalesce("base_position", "tip"))
    return slots.with_columns(
        position=pl.coalesce(pl.when("trunk").then("position").min().over("code"), anchor.min().over("code")),
        base_known=pl.col("base_position").is_not_null(),
    ).drop("base_position")


def _numbered(slots: pl.DataFrame) -> pl.DataFrame:
    code = ("config", "code")
    slots = slots.sort(
        "config", "position", ~pl.col("trunk").any().over(code), pl.col("order").min().over(code), "order"
    )
    widths = slots.group_by("config", maintain_order=True).agg(width=(pl.len().cast(pl.Int64) // WORD + 1) * WORD)
    firsts = widths.select("config", first=pl.col("width").cum_sum() - pl.col("width"))
    slots = slots.join(firsts, "config", maintain_order="left").with_columns(
        slot=pl.col("first") + pl.int_range(pl.len()).over("config"),
        step=pl.when("trunk").then("position").rank("dense").cast(pl.Int64).forward_fill().fill_null(0).over("config"),
    )
    step_now = pl.when("trunk").then("step").cum_max().forward_fill().over("config", order_by="order")
    return slots.with_columns(
        code_start=pl.col("slot").min().over(code), code_stop=pl.col("slot").max().over(code) + 1, step_now=step_now
    )
