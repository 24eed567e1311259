"""Infrastructure failures that are known by their wording, or by following one runner."""

from __future__ import annotations

import polars as pl

from ciview.analysis.causes.evidence import decide
from ciview.analysis.outcomes import Outcomes
from ciview.analysis.statistics import chance_of_excess

_OWN_FAULT_STEPS = 5
_FEWEST_COMMITS = 3
_TIMES_AS_OFTEN = 5
_CHANCE = 1e-4  # Every runner is tried with every cluster, so only very small chances count.


def blame_wording(cases: pl.DataFrame) -> pl.DataFrame:
    """A test that alone fails so, commit after commit, is itself at fault, whatever its message says."""
    step = pl.when("trunk").then("step")
    spells = cases.with_columns(spell=step - step.rank("dense").over("series"))
    persists = step.drop_nulls().n_unique().over("series", "spell") >= _OWN_FAULT_STEPS
    spells = spells.with_columns(alone=persists & (pl.len().over("job_id") < pl.col("job_size") / 2))
    own_fault = spells.select(pl.col("alone").any().over("series", "cluster") & ~pl.col("of_jobs")).to_series()
    evidence = pl.format("Its message is a known sign of trouble with the machines: {}.", "infrastructure")
    return decide(cases, pl.col("infrastructure").is_not_null() & ~own_fault, "infrastructure", evidence)


def blame_runners(cases: pl.DataFrame, outcomes: Outcomes) -> pl.DataFrame:
    """Compare each runner with its peers: the same jobs, over the time in which it failed in that way."""
    suspects = (
        cases.filter(pl.col("cause").is_null() | (pl.col("cause") == "infrastructure"), pl.col("runner").is_not_null())
        .group_by("cluster", "runner")
        .agg(commits=pl.col("code").n_unique(), start=pl.col("order").min(), end=pl.col("order").max())
        .filter(pl.col("commits") >= _FEWEST_COMMITS)
    )
    hits = cases.join(suspects, "cluster", how="semi").select("cluster", "runner", "job_id", "job", "trunk").unique()
    ran = outcomes.jobs.filter(pl.col("status").is_in(["passed", "failed"])).select(
        "job_id", "job", "slot", on="runner"
    )
    ran = ran.drop_nulls("on").join(outcomes.slots.select("slot", "order", "trunk"), "slot")
    own = pl.col("on") == pl.col("runner")
    rates = (
        suspects.lazy()
        .join(hits.lazy().drop("job_id").unique(), ["cluster", "runner"])
        .join(ran.lazy(), ["job", "trunk"])
        .filter(pl.col("order").is_between("start", "end"))
        .join(hits.lazy().select("cluster", "job_id", hit=True), ["cluster", "job_id"], how="left")
        .group_by("cluster", "runner")
        .agg(
            hits=(own & pl.col("hit")).sum(),
            jobs=own.sum(),
            peer_hits=(~own & pl.col("hit")).sum(),
            peer_jobs=(~own).sum(),
        )
        .filter(pl.col("hits") / pl.col("jobs") > _TIMES_AS_OFTEN * (pl.col("peer_hits") + 0.5) / pl.col("peer_jobs"))
        .collect(engine="streaming")
    )
    sentence = "It follows the runner {}: {} of its {} such jobs failed in this way, against {} of {} on other runners."
    guilty = rates.filter(chance_of_excess(*rates.select("hits", "jobs", "peer_hits", "peer_jobs")) < _CHANCE).select(
        "cluster", "runner", finding=pl.format(sentence, "runner", "hits", "jobs", "peer_hits", "peer_jobs")
    )
    cases = cases.join(guilty, ["cluster", "runner"], how="left", maintain_order="left")
    adds_to = (pl.col("cause") == "infrastructure") & ~pl.col("evidence").str.contains("It follows the runner")
    cases = cases.with_columns(
        evidence=pl.when(adds_to)
        .then(pl.concat_str("evidence", "finding", separator=" ", ignore_nulls=True))
        .otherwise("evidence")
    )
    return decide(cases, pl.col("finding").is_not_null(), "infrastructure", pl.col("finding")).drop("finding")
