"""What a runner is to blame for, and how its jobs would fare on its peers."""

from __future__ import annotations

import numpy as np
import polars as pl

from ciview.frames.statistics import chance_of_excess
from ciview.timeline.clock import HAS_RESULT
from ciview.timing.replay.draws import Draws
from ciview.timing.replay.record import Record

_BY_CHANCE = 0.05  # Without such a test, every runner with some bad luck would seem worth draining.


def jobs_by_config(record: Record, runners: tuple[str, ...]) -> pl.DataFrame:
    """For each config that these runners served: their `own` jobs, their `peers`' and how many of those `passed`."""
    own = pl.col("runner").is_in(runners)
    tries = record.tries.filter(record.reach.admits(), "gating", HAS_RESULT)
    counts = tries.drop_nulls("runner").group_by("config")
    return counts.agg(own=own.sum(), peers=(~own).sum(), passed=(~own & (pl.col("status") == "passed")).sum()).filter(
        pl.col("own") > 0
    )


def excess_share(record: Record, runners: tuple[str, ...], draws: int, random: np.random.Generator) -> Draws:
    """For each fault, the chance that it would not have happened on a peer: the attributable fraction.

    A cluster that follows the runners is set against the peers by itself, and their other machine failures together.
    """
    configs = jobs_by_config(record, runners)
    served = record.jobs.join(configs, "config", how="semi").drop_nulls("runner")["job"]
    own, cluster = pl.col("runner").is_in(runners).fill_null(False), pl.col("cluster")
    follows = cluster.is_in(record.faults.filter(own, "follows_runner")["cluster"].implode())
    counts = pl.col("reached") & pl.col("job").is_in(served.implode()) & (follows | (pl.col("kind") != "flake"))
    faults = record.faults.select(
        "job", own=own, group=pl.when(counts).then(pl.when(follows).then(cluster).otherwise(pl.lit("")))
    )
    shares = np.zeros((faults.height, draws))
    own_jobs, peer_jobs = int(configs["own"].sum()), int(configs["peers"].sum())
    for group in faults.filter("own")["group"].drop_nulls().unique().sort():
        own_hits, peer_hits = (faults.filter(group=group, own=mine)["job"].n_unique() for mine in (True, False))
        if chance_of_excess([own_hits], [own_jobs], [peer_hits], [peer_jobs])[0] < _BY_CHANCE:
            own_rate = random.gamma(own_hits + 0.5, size=draws) / own_jobs
            peers_rate = random.gamma(peer_hits + 0.5, size=draws) / peer_jobs
            shares[(faults["group"].eq_missing(group) & faults["own"]).to_numpy()] = 1 - peers_rate / own_rate
    return shares


def peers_chance(record: Record, runners: tuple[str, ...]) -> Draws:
    """For each failed job, the share of its config's jobs that pass on the peers, but for real failures."""
    flaked = record.jobs.filter(~pl.col("runner").is_in(runners)).group_by("config").agg(pl.col("transient").sum())
    configs = jobs_by_config(record, runners).join(flaked, "config", how="left").fill_null(0)
    chances = configs.select("config", chance=(pl.col("passed") / (pl.col("passed") + pl.col("transient"))).round(6))
    return record.jobs.join(chances, "config", how="left", maintain_order="left").select("chance").to_numpy()
