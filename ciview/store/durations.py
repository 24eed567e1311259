"""The time that tests took, summed in the store, since results are too many for a frame."""

from __future__ import annotations

import polars as pl

from ciview.frames import Shape, integer, number
from ciview.store.database import Store
from ciview.store.reads import _query, sql

TEST_SECONDS = Shape(
    "a group of tests in a group of jobs",
    integer("job_group", "The jobs' number, as it was given"),
    integer("test_group", "The tests' number, as it was given"),
    number("seconds", "The time that they took"),
    integer("times", "Their attempts that have a duration"),
)


def seconds_of_tests(store: Store, job_groups: pl.DataFrame, test_groups: pl.DataFrame) -> pl.DataFrame:
    """The frames give each `fact_id` its `job_group`, and each `test_id` its `test_group`."""
    return TEST_SECONDS.of(_query(store, sql("test_seconds"), job_groups=job_groups, test_groups=test_groups))
