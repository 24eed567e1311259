"""How long an attempt of a test takes, which is what a retry would cost."""

from __future__ import annotations

import polars as pl

from ciview.frames import Shape
from ciview.store.database import Store
from ciview.store.reads import _query, sql
from ciview.store.shapes import NAMES

ATTEMPT_TIMES = Shape(
    "a test's failures in one job, or with no job its passes in one config",
    "job_id config",
    *NAMES.pick("test_id"),
    "duration_s",
)


def attempt_times(store: Store, holders: pl.DataFrame, test_ids: pl.Series) -> pl.DataFrame:
    """`holders` gives the `job_id` and `config` of each `fact_id`."""
    return ATTEMPT_TIMES.of(_query(store, sql("attempt_times"), holders=holders, wanted=test_ids.unique().to_frame()))
