"""Many unrelated tests failing at once: an outage, unless it follows the commit."""

from __future__ import annotations

from datetime import timedelta

import polars as pl

from ciview.causes.evidence import decide, streak_of
from ciview.causes.same_code import passes_at
from ciview.timeline.outcomes import Outcomes

_BURST = ["job_id", "group"]
_ANY_CLUSTER = "*"
_FEW = 5
_TIMES_THE_USUAL = 4
_AT_ONCE = timedelta(hours=3)


def blame_mass_failures(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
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
    cause, evidence = pl.col("burst_cause"), pl.col("burst_evidence")
    cases = _blame_echoes(decide(cases, cause == "infrastructure", cause, evidence))
    return decide(cases, cause.is_not_null(), cause, evidence).drop("row", "burst_cause", "burst_evidence")


def _blame_echoes(cases: pl.DataFrame) -> pl.DataFrame:
    """The tail of a cascade may be too short to show as one, but it has the same message."""
    tests = pl.col("series").n_unique().over("job_id", "cluster")
    outages = cases.filter(pl.col("burst_cause") == "infrastructure", ~pl.col("bland")).filter(tests >= _FEW)
    once = (pl.col("repeats") == 1) & pl.col("passed_at").is_null()
    evidence = pl.format("{} tests of this job failed at once, with the message of another outage.", tests)
    echo = pl.col("cluster").is_in(outages["cluster"].implode()) & (tests >= 3) & once
    return decide(cases, echo, "infrastructure", evidence)


def _with_families(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Also `inherited`: a branch that starts from this trunk commit failed alike."""
    executions = dict(outcomes.executions["config"].value_counts().iter_rows())
    return cases.with_columns(
        family=pl.col("test").str.replace(r"\[.*\]$", "").str.replace(r"(?:::| > | › |[./])[^:>›./]*$", ""),
        config_executions=pl.col("config").replace_strict(executions, default=1),
        inherited=pl.col("trunk")
        & (~pl.col("trunk") & ~pl.col("passed_later")).any().over("series", "cluster", "nth_tested"),
    )


def _members(cases: pl.DataFrame) -> pl.DataFrame:
    """The cases that are part of a burst at one commit: in one way, or else in many."""
    sudden = cases.join(_carried(cases), "row", how="anti")
    alike = _in_bursts(sudden.with_columns(group="cluster"))
    rest = sudden.join(alike, "row", how="anti").with_columns(group=pl.lit(_ANY_CLUSTER))
    return pl.concat([alike, _in_bursts(rest, least=20, share=0.25)])


def _lasting(cases: pl.DataFrame) -> pl.Series:
    """The rows of trunk's streaks that began in a burst."""
    streak, nth_tested = ["series", "cluster", "streak"], pl.col("nth_tested")
    cases = cases.filter("trunk", ~pl.col("passed_later"))
    cases = cases.with_columns(streak=streak_of(nth_tested, "series", "cluster"), group="cluster")
    onsets = _in_bursts(cases.filter(nth_tested == nth_tested.min().over(streak)))
    return cases.join(onsets, streak, how="semi")["row"]


def _carried(cases: pl.DataFrame) -> pl.DataFrame:
    """The cases that trunk's neighbouring commits share, and that no later pass refutes."""
    unrefuted = cases.filter(~pl.col("passed_later"))
    on_trunk = unrefuted.filter("trunk").select("series", "cluster", near="nth_tested").unique()
    nth_tested, merged_into = pl.col("nth_tested"), pl.when("merge_tested").then("nth_at_the_time")
    near = (
        pl.when("trunk")
        .then(pl.concat_list(nth_tested - 1, nth_tested + 1))
        .otherwise(pl.concat_list(nth_tested, merged_into))
    )
    asked = unrefuted.select("row", "series", "cluster", near=near).explode("near")
    return asked.join(on_trunk, ["series", "cluster", "near"], how="semi").select("row")


def _in_bursts(cases: pl.DataFrame, *, least: int = 10, share: float = 0.05) -> pl.DataFrame:
    """At least so many tests and such a share of their job; less of one is made up for by more of the other."""
    usual = (pl.len().over("config", "group") - pl.len().over(_BURST)) / pl.col("config_executions")
    tests = pl.col("series").n_unique().over(_BURST)
    cases = cases.filter(tests >= least / 2, tests >= _TIMES_THE_USUAL * usual)
    of_job = pl.col("attempts").sum().over(_BURST) / pl.col("job_size")
    many = ((tests >= least) & (of_job >= share)) | (of_job >= 5 * share) | (tests >= 20 * least)
    unrelated = pl.col("family").n_unique().over(_BURST) >= 3
    massive = (tests >= 5 * least) & (of_job >= 0.25)
    return cases.filter((many & unrelated) | massive)


def _described(members: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    bursts = members.with_columns(recovers=passes_at(members, outcomes, next_commit=True)).group_by(_BURST).agg(
        pl.col("config", "topic_branch", "trunk", "time").first(),
        tests=pl.col("series").n_unique(),
        code_error=pl.col("code_error").mean() >= 0.5,
        network_error=pl.col("network_error").mean() >= 0.5,
        refuted=pl.col("proof").is_not_null().mean() >= 0.5,
        repeated=((pl.col("repeats") > 1) | (pl.col("on_its_branch") > 1) | pl.col("inherited")).mean() >= 0.5,
        recovers=pl.col("recovers").mean() >= 0.5,
        tried_again=(pl.col("on_its_branch") > 1).mean() >= 0.5,
    )  # fmt: skip
    timed = bursts.drop_nulls("time").sort("time")
    around = timed.rolling("time", period=2 * _AT_ONCE, offset=-_AT_ONCE, group_by="group", closed="both")
    together = around.agg(branches_at_once=pl.col("topic_branch").n_unique()).unique(["group", "time"])
    return bursts.join(together, ["group", "time"], how="left")


def _judged(bursts: pl.DataFrame, cases: pl.DataFrame) -> pl.DataFrame:
    """A burst left with no cause follows the commit, and the rules for breakages and changes take it."""
    bursts = bursts.with_columns(cause=pl.lit(None, pl.String), evidence=pl.lit(None, pl.String))
    how = pl.when(pl.col("group") == _ANY_CLUSTER).then(pl.lit("at once")).otherwise(pl.lit("at once in this way"))

    def rule(fits: pl.Expr, cause: str, because: str) -> None:
        nonlocal bursts
        evidence = pl.format(f"{{}} tests of this job failed {{}}, {because}.", "tests", how)
        bursts = decide(bursts, fits & ~pl.col("code_error"), cause, evidence)

    once = ~pl.col("repeated")
    rule(pl.col("refuted"), "infrastructure", "and passed on the same code in another attempt")
    rule(pl.col("branches_at_once") >= 3, "infrastructure", "as did jobs of other branches within three hours")
    rule(
        once & pl.col("trunk") & pl.col("recovers"), "infrastructure", "in no other job, and passed on the next commit"
    )
    rule(
        pl.col("network_error") & pl.col("trunk") & pl.col("recovers"),
        "infrastructure",
        "on the network, and passed on the next commit",
    )
    several_configs = cases["config"].n_unique() > 1
    rule(
        once & ~pl.col("trunk") & several_configs,
        "unknown",
        "in no other job; a re-run would tell an outage from a change",
    )
    rule(
        pl.col("network_error") & ~pl.col("trunk") & ~pl.col("tried_again"),
        "unknown",
        "on the network; a re-run would tell an outage from a change",
    )
    return bursts
