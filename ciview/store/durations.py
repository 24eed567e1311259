"""The time that tests took, summed in the store, since results are too many for a frame."""

from __future__ import annotations

import polars as pl

from ciview.frames import Shape, integer, number
from ciview.store.database import Store, reading

TEST_SECONDS = Shape(
    "a group of tests in a group of jobs",
    integer("job_group", "The jobs' number, as it was given"),
    integer("test_group", "The tests' number, as it was given"),
    number("seconds", "The time that they took"),
    integer("times", "Their attempts that have a duration"),
)

_QUERY = """
    select job_group, test_group, sum(duration_s) as seconds, count(*) as times
    from store.results
    anti join store.shadowed
        on (shadowed.fact_id, name_id, shadowed.attempt) = (results.fact_id, test_id, results.attempt)
    join job_groups using (fact_id) join test_groups using (test_id)
    where status <> 'skipped' and duration_s is not null
    group by all"""


def seconds_of_tests(store: Store, job_groups: pl.DataFrame, test_groups: pl.DataFrame) -> pl.DataFrame:
    """The frames give each `fact_id` its `job_group`, and each `test_id` its `test_group`."""
    with reading(store.path) as connection:
        connection.register("job_groups", job_groups.to_arrow())
        connection.register("test_groups", test_groups.to_arrow())
        return TEST_SECONDS.of(pl.DataFrame(connection.sql(_QUERY).pl()))
