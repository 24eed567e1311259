"""Breakages as episodes: where each began and ended."""

from __future__ import annotations

from typing import Literal

import numpy as np
import polars as pl

from ciview.causes.changes import Changes
from ciview.timeline.outcomes import Outcomes

_SOON = 20  # Commits.
_EDGES = ("good_execution", "bad_execution", "fix_execution")


def episodes_of(cases: pl.DataFrame, outcomes: Outcomes) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The cases with their `breakage`, and the breakages' edges."""
    broken = cases.filter(cause="breakage").filter(
        pl.col("stated_cause").is_null() | pl.col("breakage_streak").is_not_null()
    )
    broken = _within_wandering(broken.with_columns(explanation=_explanation()))
    found = [
        _by_commit(broken.filter(explanation="breakage"), cases),
        _in_time(broken.filter(explanation="external"), outcomes),
        _wandering(broken.filter(explanation="wandering"), cases, outcomes),
    ]
    episodes = pl.concat(found, how="diagonal_relaxed").sort("series", "bad_execution", "explanation")
    episodes = episodes.with_columns(breakage=pl.int_range(pl.len()))
    members = episodes.select("case", "breakage", "explanation").explode("case").drop_nulls("case")
    return cases.drop("breakage").join(members, "case", how="left", maintain_order="left"), episodes.drop("case")


def _explanation() -> pl.Expr:
    """One for all of a streak, so that an episode is never told twice."""
    by_commit, external = pl.col("breakage"), pl.col("external")
    wanders = pl.col("wandering").max().over("wandering_streak") > by_commit.max().over("wandering_streak")
    outside = (external > by_commit).any().over("breakage_streak") & pl.col("external_streak").is_not_null()
    return (
        pl.when(wanders & pl.col("wandering_streak").is_not_null()).then(pl.lit("wandering"))
        .when(pl.col("breakage_streak").is_null() | outside).then(pl.lit("external"))
        .otherwise(pl.lit("breakage"))
    )  # fmt: skip


def _within_wandering(broken: pl.DataFrame) -> pl.DataFrame:
    """A test that a wandering failure already holds down, and that fails in other words meanwhile, is part of it."""
    streak, position, wanders = pl.col("wandering_streak"), pl.col("position"), pl.col("explanation") == "wandering"
    broken = broken.sort("case").with_columns(
        holder=pl.when(wanders).then(streak),
        held_until=pl.when(wanders).then(position.filter(wanders).max().over(streak)),
    )
    broken = broken.with_columns(pl.col("holder", "held_until").forward_fill().over("series", "good"))
    held = (pl.col("explanation") == "breakage") & (position <= pl.col("held_until")).fill_null(False)
    within = pl.when(held.all().over("breakage_streak"))
    return broken.with_columns(
        wandering_streak=within.then("holder").otherwise(streak),
        explanation=within.then(pl.lit("wandering")).otherwise("explanation"),
    )


def _commonest(column: str) -> pl.Expr:
    return pl.col(column).mode().min()


def _by_commit(broken: pl.DataFrame, cases: pl.DataFrame) -> pl.DataFrame:
    """A series' streaks between the same two passes are one episode, whatever their words."""
    onsets = cases.select("good", "fix", breakage_onset="case")
    broken = broken.drop("good", "fix").join(onsets, "breakage_onset").sort(~pl.col("trunk"), "execution")
    on_trunk = pl.col("execution").filter("trunk")
    episodes = broken.group_by("series", "good", "fix").agg(
        "case",
        _commonest("cluster"),
        pl.col("explanation").first(),
        bad_execution=pl.col("execution").first(),
        last=on_trunk.max(),
        commits=pl.col("position").filter("trunk").n_unique().clip(1),
        external=pl.col("breakage_blameless").first(),
    )
    # A usual flake just after the repair is not part of the breakage.
    flakes = cases.filter("trunk", pl.col("fix") >= 0, cause="flake").select(
        "series", "good", "code_start", "execution"
    )
    after = episodes.join(flakes, ["series", "good"]).filter(pl.col("code_start") > pl.col("last"))
    after = after.group_by("series", "good").agg(flaked_at=pl.col("execution").min())
    return episodes.join(after, ["series", "good"], how="left").with_columns(
        good_execution=pl.col("good").replace(-1, None),
        fix_execution=pl.coalesce("flaked_at", pl.col("fix").replace(-1, None)),
    )


def _in_time(broken: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    episodes = broken.sort("time_rank").group_by("series", "external_streak").agg(
        "case",
        _commonest("cluster"),
        pl.col("explanation").first(),
        bad_execution=pl.col("execution").first(),
        last_rank=pl.col("time_rank").last(),
        commits=pl.col("code").n_unique(),
        external=pl.col("tests_trunk").first() | pl.col("refuted").any(),
    )  # fmt: skip
    ranks, first = outcomes.by_execution("time_rank"), outcomes.passed.layout.first
    telling = outcomes.passed & outcomes.where(pl.col("trunk") | ~pl.col("tests_trunk"))

    def next_pass(series: int, after: int) -> int | None:
        passes = np.flatnonzero(telling.row(series)) + first[series]
        later = passes[ranks[passes] > after]
        return int(later[ranks[later].argmin()]) if len(later) else None

    fixes = [next_pass(*row) for row in episodes.select("series", "last_rank").iter_rows()]
    return episodes.with_columns(fix_execution=pl.Series(fixes, dtype=pl.Int64))


def _wandering(broken: pl.DataFrame, cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """It is the job that is broken, from the last commit without this failure to the next."""
    members = broken.group_by("wandering_streak").agg("case", pl.col("explanation").first())
    own = cases.filter(~pl.col("wandering_follows")).drop("series")
    own = own.join(outcomes.jobs.select("job_id", "series"), "job_id").sort("execution")
    edges = own.group_by("wandering_streak").agg(
        pl.col("series", "cluster", "code_start").first(),
        pl.col("code_stop").last(),
        bad_execution=pl.col("execution").first(),
        commits=pl.col("position").n_unique(),
        external=pl.lit(False),
    )
    episodes = members.join(edges, "wandering_streak")
    tested = outcomes.where(pl.col("trunk") & (pl.col("has_results") | pl.col("green")))
    return episodes.with_columns(
        good_execution=pl.Series(tested.previous(episodes["series"], episodes["code_start"])).replace(-1, None),
        fix_execution=pl.Series(tested.next(episodes["series"], episodes["code_stop"])).replace(-1, None),
    )


def with_jobs_episodes(
    jobs: pl.DataFrame, tests: pl.DataFrame, episodes: pl.DataFrame, outcomes: Outcomes
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A job is broken while any of its tests is. `jobs` sum up `tests`, and have the `breakage` of one of them."""
    own = jobs.filter(cause="breakage").select("job_id", "execution", of_job="series")
    pairs = own.join(tests.select("job_id", "breakage").drop_nulls().unique(), "job_id")
    parts = episodes.filter(pl.col("explanation") != "wandering").join(
        pairs.group_by("of_job", "breakage").agg(last_failed=pl.col("execution").max()), "breakage"
    )
    # A test that is taken out never passes again, but its job does.
    passed = outcomes.passed & outcomes.where(pl.col("trunk") | ~pl.col("tests_trunk"))
    passes_again = pl.Series(passed.next(parts["of_job"], parts["last_failed"] + 1)).replace(-1, None)
    parts = parts.with_columns(pl.col("fix_execution").fill_null(passes_again))
    stop = pl.col("fix_execution").fill_null(np.iinfo(np.int64).max)
    apart = (pl.col("bad_execution") >= stop.cum_max().shift().over("of_job")).fill_null(True)
    parts = parts.sort("of_job", "bad_execution", "breakage").with_columns(whole=apart.cum_sum() + episodes.height - 1)
    wholes = parts.group_by(breakage="whole").agg(
        pl.col("cluster", "explanation", "external", "good_execution", "bad_execution").first(),
        pl.col("commits").max(),
        series=pl.col("of_job").first(),
        fix_execution=pl.col("fix_execution").get(stop.arg_max()),
    )
    whole_of = parts.select("breakage", "whole", series="of_job")
    jobs = jobs.join(whole_of, ["series", "breakage"], how="left")
    jobs = jobs.with_columns(breakage=pl.coalesce("whole", "breakage")).drop("whole")
    seen = jobs.group_by("breakage").agg(_commonest("cluster"))
    return jobs, pl.concat([episodes, wholes.drop("cluster").join(seen, "breakage")], how="diagonal_relaxed")


def with_edges(episodes: pl.DataFrame, cases: pl.DataFrame, outcomes: Outcomes, changes: Changes) -> pl.DataFrame:
    """With the commits and times of its edges. `*_key` names a commit, or the run where there is none."""
    good, bad, fix = (
        outcomes.of_executions(episodes[edge], "commit_key", "commit", "position", "time", "url") for edge in _EDGES
    )
    blames = ~pl.col("external") & (pl.col("explanation") != "external")
    return episodes.with_columns(
        last_good=pl.when(blames).then(good["commit"]),
        first_bad=pl.when(blames).then(bad["commit"]),
        fixed_by=fix["commit"],
        open=pl.col("fix_execution").is_null(),
        started_at=bad["time"],
        ended_at=fix["time"],
        good_position=pl.when(blames).then(good["position"]),
        bad_position=bad["position"],
        url=bad["url"],
        failed_before=pl.when(blames).then(_nearest_alike(episodes, good["position"], "backward", cases, outcomes)),
        came_back=_nearest_alike(episodes, fix["position"], "forward", cases, outcomes),
        reverted_by=pl.when(blames).then(changes.revert(good["position"], bad["position"], fix["position"])),
        good_key=good["commit_key"],
        bad_key=bad["commit_key"],
        fix_key=fix["commit_key"],
        good_assumed=outcomes.is_assumed(episodes["series"], episodes["good_execution"]),
        fix_assumed=outcomes.is_assumed(episodes["series"], episodes["fix_execution"]),
    )


def _nearest_alike(
    episodes: pl.DataFrame,
    position: pl.Series,
    direction: Literal["backward", "forward"],
    cases: pl.DataFrame,
    outcomes: Outcomes,
) -> pl.Series:
    """The nearest trunk commit to each `position`, if it is near, on which the episode's config failed alike."""
    edges = episodes.select("series", "cluster", position=position).join(
        outcomes.series.select("series", "config"), "series", maintain_order="left"
    )
    # A bland message is alike only within one test.
    is_bland = pl.col("cluster").is_in(cases.filter("bland")["cluster"].unique().implode())
    within = pl.when(is_bland).then("series").otherwise(-1)
    edges = edges.with_columns(within=within).with_row_index().drop_nulls("position").sort("position")
    alike = cases.filter("trunk", ~(pl.col("bland") & pl.col("of_jobs")))
    alike = alike.select("config", "cluster", "position", "commit_key", within=within)
    found = edges.join_asof(
        alike.sort("position"),
        on="position",
        by=["config", "cluster", "within"],
        strategy=direction,
        tolerance=_SOON,
        check_sortedness=False,
    )
    return pl.repeat(None, episodes.height, dtype=pl.String, eager=True).scatter(found["index"], found["commit_key"])
