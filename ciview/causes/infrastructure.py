"""Infrastructure failures that are known by their wording, or by following one runner."""

from __future__ import annotations

import polars as pl

from ciview.causes.evidence import decide, streak_of
from ciview.frames.statistics import chance_of_excess
from ciview.timeline.outcomes import Outcomes

_OWN_FAULT_COMMITS = 5
_FEWEST_COMMITS = 3
_PEERS = ("job", "trunk")
_TIMES_AS_OFTEN = 5
_CHANCE = 1e-4  # Every runner is tried with every cluster, so only very small chances count.


def blame_wording(cases: pl.DataFrame) -> pl.DataFrame:
    """A test that alone fails so, commit after commit, is itself at fault, whatever its message says."""
    nth_tested = pl.when("trunk").then("nth_tested")
    streaks = cases.with_columns(streak=streak_of(nth_tested, "series"))
    persists = nth_tested.drop_nulls().n_unique().over("series", "streak") >= _OWN_FAULT_COMMITS
    streaks = streaks.with_columns(alone=persists & (pl.len().over("job_id") < pl.col("job_size") / 2))
    own_fault = streaks.select(pl.col("alone").any().over("series", "cluster") & ~pl.col("of_jobs")).to_series()
    evidence = pl.format("Its message is a known sign of trouble with the machines: {}.", "infrastructure")
    return decide(cases, pl.col("infrastructure").is_not_null() & ~own_fault, "infrastructure", evidence)


def blame_runners(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Compare each runner with its peers: the same jobs, over the time in which it failed in that way."""
    suspects = (
        cases.filter(pl.col("cause").is_null() | (pl.col("cause") == "infrastructure"), pl.col("runner").is_not_null())
        .group_by("cluster", "runner")
        .agg(commits=pl.col("code").n_unique(), start=pl.col("time_rank").min(), end=pl.col("time_rank").max())
        .filter(pl.col("commits") >= _FEWEST_COMMITS)
    )
    ran = outcomes.jobs.filter(pl.col("status").is_in(["passed", "failed"])).select(
        "job_id", "job", "execution", "runner"
    )
    ran = ran.drop_nulls("runner").join(outcomes.executions.select("execution", "time_rank", "trunk"), "execution")
    hits = cases.join(suspects, "cluster", how="semi").select("cluster", "job_id").unique().join(ran, "job_id")
    asked = suspects.join(hits.select("cluster", "runner", *_PEERS).unique(), ["cluster", "runner"])
    counts = asked.select(
        "cluster",
        "runner",
        hits=_count_between(asked, hits, "cluster", "runner", *_PEERS),
        jobs=_count_between(asked, ran, "runner", *_PEERS),
        peer_hits=_count_between(asked, hits, "cluster", *_PEERS),
        peer_jobs=_count_between(asked, ran, *_PEERS),
    )
    rates = (
        counts.group_by("cluster", "runner")
        .sum()
        .with_columns(pl.col("peer_hits") - pl.col("hits"), pl.col("peer_jobs") - pl.col("jobs"))
        .filter(pl.col("hits") / pl.col("jobs") > _TIMES_AS_OFTEN * (pl.col("peer_hits") + 0.5) / pl.col("peer_jobs"))
    )
    sentence = "It follows the runner {}: {} of its {} such jobs failed in this way, against {} of {} on other runners."
    guilty = rates.filter(chance_of_excess(*rates.select("hits", "jobs", "peer_hits", "peer_jobs")) < _CHANCE).select(
        "cluster", "runner", finding=pl.format(sentence, "runner", "hits", "jobs", "peer_hits", "peer_jobs")
    )
    cases = cases.join(guilty, ["cluster", "runner"], how="left", maintain_order="left")
    # What another, sound runner did to the same code is not this one's doing.
    elsewhere = pl.col("finding").is_null() & pl.col("runner").is_not_null()
    alike = (pl.coalesce("test", "config"), "code", "cluster")
    cases = cases.with_columns(finding=pl.when(~elsewhere.any().over(alike)).then("finding"))
    # A job may quote this finding already, from its tests.
    adds_to = (pl.col("cause") == "infrastructure") & pl.col("follows_runner").ne_missing(True)
    cases = cases.with_columns(
        evidence=pl.when(adds_to)
        .then(pl.concat_str("evidence", "finding", separator=" ", ignore_nulls=True))
        .otherwise("evidence"),
        follows_runner=pl.col("follows_runner").fill_null(False)
        | (pl.col("finding").is_not_null() & (adds_to | pl.col("cause").is_null())),
    )
    return decide(cases, pl.col("finding").is_not_null(), "infrastructure", pl.col("finding")).drop("finding")


def _count_between(asked: pl.DataFrame, events: pl.DataFrame, *keys: str) -> pl.Series:
    """For each row, the events with its keys from its `start` to its `end`. Pairing them all would be quadratic."""
    width = events.select(pl.col("time_rank").max().fill_null(0) + 1).item()
    groups = events.select(keys).unique().with_columns(base=pl.int_range(pl.len()) * width)
    line = events.join(groups, keys).select(pl.col("base") + pl.col("time_rank")).to_series().sort()
    asked = asked.join(groups, keys, how="left", maintain_order="left")
    start, stop = (asked["base"] + edge.clip(upper_bound=width) for edge in (asked["start"], asked["end"] + 1))
    return line.search_sorted(stop).cast(pl.Int64) - line.search_sorted(start)
