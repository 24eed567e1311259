"""Annotations, grouped as failures are."""

from __future__ import annotations

from collections.abc import Sequence

import polars as pl

from ciview.clusters.user_rules import with_clusters
from ciview.frames import Scope, integer, text, time, view
from ciview.frames.statistics import commonest
from ciview.settings import ClusterRule
from ciview.timeline.timeline import Timeline

SEVERITIES = ("error", "warning", "notice")


@view(
    "the annotations of one severity and cluster",
    "severity cluster title",
    integer("annotations", "How many there are"),
    integer("jobs", "Their jobs"),
    integer("runs", "Their runs"),
    time("first_seen", "When the first came"),
    time("last_seen", "When the newest came"),
    text("message", "The newest's text"),
    text("url", "Its job's page"),
    terminal="title severity annotations jobs last_seen cluster",
)
def warnings(timeline: Timeline, cluster_rules: Sequence[ClusterRule], scope: Scope) -> pl.DataFrame:
    """Annotations by cluster, errors first. `test` and `owner` keep the configs that run such a series."""
    notes = scope.narrow_jobs(timeline.annotations).sort("time", "run", "job", "message")
    return (
        with_clusters(notes, cluster_rules)
        .group_by("severity", "cluster")
        .agg(
            commonest("title"),
            pl.col("message", "url").last(),
            annotations=pl.len(),
            jobs=pl.col("job_id").drop_nulls().n_unique(),
            runs=pl.col("run").n_unique(),
            first_seen=pl.col("time").min(),
            last_seen=pl.col("time").max(),
        )
        .sort(pl.col("severity").cast(pl.Enum(SEVERITIES)), "annotations", "cluster", descending=[False, True, False])
    )
