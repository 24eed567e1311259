"""When a job was queued, began and ended. Each is null where the history does not say."""

from __future__ import annotations

import polars as pl

# `time` differs where it is only the run's, or where the job's own lies in the future.
STARTED = pl.when(pl.col("started_at") == pl.col("time")).then("started_at")
ENDED = STARTED + pl.duration(microseconds=(pl.col("duration_s") * 1e6).cast(pl.Int64, strict=False))
QUEUED = STARTED - pl.duration(microseconds=(pl.col("queued_s") * 1e6).cast(pl.Int64, strict=False))

CLOCK_SKEW_S = 2  # A job may seem to be queued this long before the one that it waited for ended.
HAS_RESULT = pl.col("status").is_in(["passed", "failed"])


def seconds(start: str | pl.Expr, end: str | pl.Expr) -> pl.Expr:
    start, end = (pl.col(each) if isinstance(each, str) else each for each in (start, end))
    return (end - start).dt.total_microseconds() / 1e6
