"""Breakages as they stand today. `breakages` and `fixes` both tell them from here, so that they agree."""

from __future__ import annotations

import polars as pl

from ciview.causes import Causes
from ciview.frames.statistics import commonest


def breakages_today(causes: Causes, verdicts: pl.DataFrame) -> pl.DataFrame:
    """`causes.breakages`, with `title`, `bland`, `last_seen` and `stopped`. An open one has its newest cluster.

    It is `stopped`, and not open, once its test is taken out. A whole job that stops may only be stuck, so gets time.
    """
    own = causes.failures.drop_nulls("breakage")
    newest = own.filter(pl.col("trunk") == pl.col("trunk").any().over("breakage")).filter(
        pl.col("job_id") == pl.col("job_id").last().over("breakage")
    )
    latest = newest.group_by("breakage").agg(latest=commonest("cluster"))
    words = own.group_by("breakage", "cluster").agg(pl.col("title").min(), pl.col("bland").all())
    runs_on = verdicts.select("series", runs_on=(pl.col("verdict") != "retired") | pl.col("idle"))
    return (
        causes.breakages.join(latest, "breakage")
        .join(runs_on, "series")
        .with_columns(
            cluster=pl.when("open").then("latest").otherwise("cluster"),
            open=pl.col("open") & pl.col("runs_on"),
            stopped=pl.col("open") & ~pl.col("runs_on"),
        )
        .join(words, ["breakage", "cluster"])
        .join(own.group_by("breakage").agg(last_seen=pl.col("time").max()), "breakage")
        .drop("latest", "runs_on")
    )
