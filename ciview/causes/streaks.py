"""The streaks that an explanation may cover. Each function gives their members: a `case` and its `streak`."""

from __future__ import annotations

import polars as pl

from ciview.causes.cases import ALIKE
from ciview.timeline.outcomes import Outcomes

_FEWEST_WANDERED = 3  # Tests.
_STALE_PASSES = 2

_unrefuted = ~pl.col("refuted") & ~pl.col("ambiguous")


def by_commit(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Alike failures between two of trunk's passes, with the branches that are built on those commits."""
    cases = cases.filter(_unrefuted)
    trunk = _numbered(cases.filter("trunk"), *ALIKE, "good")
    streaks = trunk.select(*ALIKE, "good", "streak").unique()
    branches = cases.filter(~pl.col("trunk"))
    # A pull request may be tested merged into trunk as it then was, whatever its base.
    tips = outcomes.executions.select(
        "execution",
        tip=pl.when("trunk").then("execution").cum_max().forward_fill().over("config", order_by="time_rank"),
    )
    merged = branches.filter("merge_tested").join(tips.drop_nulls(), "execution")
    on_trunk = outcomes.passed & outcomes.where("trunk")
    merged = merged.with_columns(
        good=pl.Series(on_trunk.previous(merged["series"], merged["tip"] + 1)),
        position=outcomes.of_executions(merged["tip"], "position").to_series(),
    )
    based = pl.concat([branches, merged.drop("tip")])
    good_position = outcomes.of_executions(based["good"], "position").to_series().fill_null(-2)
    based = based.filter(pl.col("position") > good_position).join(streaks, [*ALIKE, "good"])
    seen = based.group_by("case").agg(pl.col("streak").min())
    # A branch that was seen in a breakage stays in it while it fails alike.
    stays = pl.col("streak").forward_fill().over(*ALIKE, "topic_branch", order_by="time_rank")
    inherited = branches.join(seen, "case", how="left").select("case", stays).drop_nulls()
    return pl.concat([trunk.select("case", "streak"), inherited])


def by_branch(cases: pl.DataFrame) -> pl.DataFrame:
    """Alike failures on one topic branch, with no pass there between them."""
    cases = cases.filter(_unrefuted, ~pl.col("trunk"))
    return _numbered(cases, *ALIKE, "topic_branch", "passes_on_branch").select("case", "streak")


def by_time(cases: pl.DataFrame) -> pl.DataFrame:
    """Alike failures, on any branch, with no pass between them in time, but for the few that it `spared`."""
    # With no trunk to go by, a branch on an old base may pass in the middle of a breakage.
    ends = pl.col("passes_so_far").diff() > pl.when("tests_trunk").then(0).otherwise(_STALE_PASSES)
    cases = cases.filter(~pl.col("retried"), ~pl.col("ambiguous")).sort("time_rank", "case")
    cases = _numbered(cases.with_columns(turn=ends.fill_null(False).cum_sum().over(ALIKE)), *ALIKE, "turn")
    # A branch that fails just before trunk does may be what broke it, and then it is no witness.
    leads = pl.col("time_rank") < pl.col("time_rank").filter("trunk", "tests_trunk").min().over("streak")
    alone = pl.col("topic_branch").filter("leads").n_unique().over("streak") == 1
    cases = cases.with_columns(leads=(leads & _unrefuted).fill_null(False))
    cases = cases.with_columns(apart=pl.col("leads") & alone & ~pl.col("network"))
    spared = (pl.col("passes_so_far").max() - pl.col("passes_so_far").min()).over("streak")
    return _numbered(cases, "streak", "apart").select("case", "streak", spared=spared)


def wandering(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """One cluster in a config's consecutive trunk commits, each time in other tests. Also how many it `spared`."""
    tested = outcomes.executions.filter("trunk", pl.col("has_results") | pl.col("green"))
    tested = tested.select("execution", nth=pl.col("position").rank("dense").over("config").cast(pl.Int64))
    cases = cases.filter(_unrefuted, ~pl.col("bland"), ~pl.col("of_jobs")).join(tested, "execution").sort("nth")
    cases = cases.with_columns(turn=(pl.col("nth").diff() > 2).fill_null(False).cum_sum().over("config", "cluster"))
    cases = _numbered(cases, "config", "cluster", "turn").with_columns(commits=pl.col("nth").n_unique().over("streak"))
    longest = pl.col("own").max().over("streak")
    cases = cases.with_columns(own=pl.col("nth").n_unique().over("streak", "series"))
    tests = pl.col("series").n_unique().over("streak")
    cases = cases.filter(longest < pl.col("commits"), pl.min_horizontal(tests, "commits") >= _FEWEST_WANDERED)
    spanned = (pl.col("nth").max() - pl.col("nth").min() + 1).over("streak")
    return cases.select("case", "streak", spared=spanned - pl.col("commits"))


def followers(wandering: pl.DataFrame, cases: pl.DataFrame) -> pl.DataFrame:
    """Trunk's alike failures, in any config, on the commits that those streaks span. The longest takes each."""
    position = pl.col("position")
    spans = wandering.join(cases, "case")
    spans = spans.group_by("streak", "cluster").agg(first=position.min(), last=position.max(), hits=position.n_unique())
    alike = cases.filter(_unrefuted, "trunk", ~pl.col("of_jobs")).select("case", "cluster", "position")
    inside = alike.join(spans, "cluster").filter(position.is_between("first", "last"))
    return inside.sort(-pl.col("hits").cast(pl.Int64), "streak").unique("case", keep="first").select("case", "streak")


def _numbered(cases: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """A streak's number is that of its first case."""
    return cases.with_columns(streak=pl.col("case").min().over(keys))
