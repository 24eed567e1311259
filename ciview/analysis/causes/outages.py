"""Many unrelated tests failing at once: an outage, unless it follows the commit."""

from __future__ import annotations

from datetime import timedelta

import polars as pl

from ciview.analysis.causes.evidence import CODE_ERROR, NETWORK_ERROR, decide
from ciview.analysis.outcomes import Outcomes

_BURST = ["job_id", "way"]
_ANY_WAY = "*"
_FEW = 5
_TIMES_THE_USUAL = 4
_AT_ONCE = timedelta(hours=3)


def blame_outages(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Also adds `in_burst`, which the later rules take as a sign that a failure is no flake."""
    cases = cases.with_row_index("row")
    open_cases = _with_families(cases.filter(pl.col("cause").is_null()), outcomes)
    members = _members(open_cases)
    bursts = _judged(_described(members, outcomes), cases)
    found = (
        members.select("row", *_BURST)
        .join(bursts, _BURST)
        .select("row", burst_cause="cause", burst_evidence="evidence", in_burst=True)
    )
    cases = cases.join(found, "row", how="left", maintain_order="left").with_columns(
        in_burst=pl.col("in_burst").fill_null(False) | pl.col("row").is_in(_lasting(open_cases).implode())
    )
    cases = decide(cases, pl.col("burst_cause").is_not_null(), pl.col("burst_cause"), pl.col("burst_evidence"))
    # The tail of a cascade may be too short to show as one, but it has the same message.
    outages = cases.filter(pl.col("burst_cause") == "infrastructure", ~pl.col("bland"))
    known = outages.filter(pl.col("series").n_unique().over("job_id", "cluster") >= _FEW)["cluster"].implode()
    tests = pl.col("series").n_unique().over("job_id", "cluster")
    echo = pl.col("cluster").is_in(known) & (tests >= 3) & (pl.col("repeats") == 1) & pl.col("passed_at").is_null()
    evidence = pl.format("{} tests of this job failed at once, with the message of another outage.", tests)
    return decide(cases, echo, "infrastructure", evidence).drop("row", "burst_cause", "burst_evidence")


def _with_families(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Also `inherited`: a branch that starts from this trunk commit failed alike."""
    slots = dict(outcomes.slots["config"].value_counts().iter_rows())
    return cases.with_columns(
        family=pl.col("test").str.replace(r"\[.*\]$", "").str.replace(r"(?:::| > | › |[./])[^:>›./]*$", ""),
        config_slots=pl.col("config").replace_strict(slots, default=1),
        inherited=pl.col("trunk")
        & (~pl.col("trunk") & ~pl.col("passed_later")).any().over("series", "cluster", "step"),
    )


def _members(cases: pl.DataFrame) -> pl.DataFrame:
    """The cases that are part of a burst at one commit: in one way, or else in many."""
    sudden = cases.join(_carried(cases), "row", how="anti")
    alike = _in_bursts(sudden.with_columns(way="cluster"), least=10, share=0.05)
    rest = sudden.join(alike, "row", how="anti").with_columns(way=pl.lit(_ANY_WAY))
    return pl.concat([alike, _in_bursts(rest, least=20, share=0.25)])


def _lasting(cases: pl.DataFrame) -> pl.Series:
    """The rows of trunk's streaks that began in a burst."""
    streak, step = ["series", "cluster", "streak"], pl.col("step")
    cases = cases.filter("trunk", ~pl.col("passed_later"))
    cases = cases.with_columns(streak=step - step.rank("dense").over("series", "cluster"), way="cluster")
    onsets = _in_bursts(cases.filter(step == step.min().over(streak)), least=10, share=0.05)
    return cases.join(onsets, streak, how="semi")["row"]


def _carried(cases: pl.DataFrame) -> pl.DataFrame:
    """The cases that trunk's neighbouring commits share, and that no later pass refutes."""
    unrefuted = cases.filter(~pl.col("passed_later"))
    on_trunk = unrefuted.filter("trunk").select("series", "cluster", near="step").unique()
    step, merged_into = pl.col("step"), pl.when("merge_tested").then("step_now")
    near = pl.when("trunk").then(pl.concat_list(step - 1, step + 1)).otherwise(pl.concat_list(step, merged_into))
    asked = unrefuted.select("row", "series", "cluster", near=near).explode("near")
    return asked.join(on_trunk, ["series", "cluster", "near"], how="semi").select("row")


def _in_bursts(cases: pl.DataFrame, *, least: int, share: float) -> pl.DataFrame:
    tests = pl.col("series").n_unique().over(_BURST)
    of_job = pl.col("attempts").sum().over(_BURST) / pl.col("job_size")
    unrelated = pl.col("family").n_unique().over(_BURST) >= 3
    usual = (pl.len().over("config", "way") - pl.len().over(_BURST)) / pl.col("config_slots")
    return cases.filter(
        (
            unrelated
            & (
                ((tests >= least) & (of_job >= share))
                | ((tests >= least / 2) & (of_job >= 5 * share))
                | (tests >= 20 * least)
            )
        )
        | ((tests >= 5 * least) & (of_job >= 0.25)),
        tests >= _TIMES_THE_USUAL * usual,
    )


def _described(members: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    on_trunk = outcomes.passed & outcomes.where("trunk")
    next_pass = outcomes.of_slots(on_trunk.next(members["series"], members["code_stop"]), "step").to_series()
    bursts = members.with_columns(recovers=next_pass == members["step"] + 1).group_by(_BURST).agg(
        pl.col("config", "party", "trunk", "time").first(),
        tests=pl.col("series").n_unique(),
        bland=pl.col("bland").any() | (pl.col("way").first() == _ANY_WAY),
        code_error=pl.col("title").str.contains(CODE_ERROR).mean() >= 0.5,
        network_error=pl.col("headline").str.contains(NETWORK_ERROR).mean() >= 0.5,
        refuted=pl.col("proof").is_not_null().mean() >= 0.5,
        repeated=((pl.col("repeats") > 1) | (pl.col("on_its_branch") > 1) | pl.col("inherited")).mean() >= 0.5,
        recovers=pl.col("recovers").fill_null(False).mean() >= 0.5,
    )  # fmt: skip
    timed = bursts.drop_nulls("time").sort("time")
    around = timed.rolling("time", period=2 * _AT_ONCE, offset=-_AT_ONCE, group_by="way", closed="both")
    together = around.agg(parties_at_once=pl.col("party").n_unique()).unique(["way", "time"])
    return bursts.join(together, ["way", "time"], how="left")


def _judged(bursts: pl.DataFrame, cases: pl.DataFrame) -> pl.DataFrame:
    """A burst left with no cause follows the commit, and the rules for breakages and changes take it."""
    bursts = bursts.with_columns(cause=pl.lit(None, pl.String), evidence=pl.lit(None, pl.String))
    how = pl.when(pl.col("way") == _ANY_WAY).then(pl.lit("at once")).otherwise(pl.lit("at once in this way"))

    def rule(fits: pl.Expr, cause: str, because: str) -> None:
        nonlocal bursts
        evidence = pl.format(f"{{}} tests of this job failed {{}}, {because}.", "tests", how)
        bursts = decide(bursts, fits & ~pl.col("code_error"), cause, evidence)

    once = ~pl.col("repeated")
    rule(pl.col("refuted"), "infrastructure", "and passed on the same code in another attempt")
    rule(pl.col("parties_at_once") >= 3, "infrastructure", "as did jobs of other branches within three hours")
    rule(
        once & pl.col("trunk") & pl.col("recovers"), "infrastructure", "in no other job, and passed on the next commit"
    )
    rule(
        pl.col("network_error") & pl.col("trunk") & pl.col("recovers"),
        "infrastructure",
        "on the network, and passed on the next commit",
    )
    known = {*bursts.filter(~pl.col("bland"), cause="infrastructure")["way"]}
    rule(once & pl.col("way").is_in(list(known)), "infrastructure", "with the message of another outage")
    several_configs = cases["config"].n_unique() > 1
    rule(
        once & ~pl.col("trunk") & several_configs,
        "unknown",
        "in no other job; a re-run would tell an outage from a change",
    )
    return bursts
