"""The tables of `ciview sql`: readable names and text over the store's narrow rows."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager

import polars as pl

from ciview.analysis.snapshot import RUN, Snapshot
from ciview.store.database import Connection, reading

FrameOf = Callable[[Snapshot], pl.DataFrame]

_JOB = ("job_id", *RUN, "workflow", "commit", "branch", "pr", "job", "job_attempt", "config", "runner")
_RESULTS = """
    select project, job_id, run, run_attempt, workflow, commit, branch, pr, job, job_attempt, config, runner,
           test, attempt, results.status::text as status, results.duration_s, messages.text as message,
           coalesce(claims.time + to_microseconds(coalesce(offset_us, 0)), holders.time) as started_at,
           coalesce(urls.text, holders.url) as url, extras.text as extra
    from store.results
    anti join store.shadowed
        on (shadowed.fact_id, name_id, shadowed.attempt) = (results.fact_id, test_id, results.attempt)
    join _results holders using (fact_id)
    join (select fact_id, time from store.jobs) claims using (fact_id)
    join _names using (test_id)
    left join store.texts messages on messages.id = message_id
    left join store.texts urls on urls.id = url_id
    left join store.texts extras on extras.id = extra_id"""
_EXTRA_COLUMNS = """
    select distinct case when suite is not null then 'measurements' when rows > 0 then 'results' else 'jobs' end,
           extra_columns
    from store.jobs where extra_columns is not null"""


def _runs(snapshot: Snapshot) -> pl.DataFrame:
    about = ("workflow", "event", "commit", "branch", "pr", "base", "trunk", "status", "started_at", "ended_at", "url")
    return snapshot.runs.select(*RUN, *about)


def _jobs(snapshot: Snapshot) -> pl.DataFrame:
    outcome = ("labels", "gating", "status", "started_at", "duration_s", "queued_s", "url", "reason", "message")
    return snapshot.jobs.select(*_JOB, *outcome, "missing", "dimensions", "extra", pl.col("^tests_.*$"))


def _holders(snapshot: Snapshot) -> pl.DataFrame:
    return snapshot.jobs.select(*_JOB, "time", "url", fact_id="fact_ids").explode("fact_id").drop_nulls("fact_id")


def _steps(snapshot: Snapshot) -> pl.DataFrame:
    steps = snapshot.jobs.drop_nulls("steps").select("job_id", *RUN, "job", "steps")
    numbered = steps.with_columns(number=pl.int_ranges(1, pl.col("steps").list.len() + 1))
    return numbered.explode("steps", "number").unnest("steps")


def annotations_of(snapshot: Snapshot) -> pl.DataFrame:
    of_jobs = snapshot.jobs.select("job_id", *RUN, "commit", "job", "config", "runner", "time", "url", "annotations")
    of_runs = snapshot.runs.select(*RUN, "commit", "time", "url", "annotations")
    both = pl.concat([of_jobs, of_runs], how="diagonal")
    return both.drop_nulls("annotations").explode("annotations").unnest("annotations")


def _logs(snapshot: Snapshot) -> pl.DataFrame:
    logged = snapshot.jobs.drop_nulls("log_id").select("job_id", *RUN, "job", fact_id="log_id")
    return snapshot.query("select * exclude (fact_id) from logged join store.logs using (fact_id)", logged=logged)


TABLES: dict[str, FrameOf] = {
    "runs": _runs,
    "jobs": _jobs,
    "steps": _steps,
    "results": _holders,
    "annotations": annotations_of,
    "logs": _logs,
    "measurements": lambda snapshot: snapshot.measurements.drop("position"),
    "pull_requests": lambda snapshot: snapshot.pull_requests,
}


@contextmanager
def defined(snapshots: Sequence[Snapshot], tables: Mapping[str, FrameOf]) -> Iterator[Connection]:
    """A read-only connection on which these tables exist, with the rows of all the snapshots' projects."""
    frames = {
        name: pl.concat(
            [frame_of(s).select(pl.lit(s.store.project).alias("project"), pl.all()) for s in snapshots],
            how="diagonal_relaxed",
        )
        for name, frame_of in tables.items()
    }
    names = snapshots[0].names if "results" in tables else None
    with reading(snapshots[0].store.path) as connection:
        if names is not None:
            connection.register("_names", names.to_arrow())
        for name, frame in frames.items():
            _define(connection, name, frame)
        yield connection


def _define(connection: Connection, name: str, frame: pl.DataFrame) -> None:
    connection.register(f"_{name}", frame.to_arrow())
    source = f"({_RESULTS})" if name == "results" else f"_{name}"
    taken = [column[0] for column in connection.execute(f"describe from {source}").fetchall()]
    extras = [
        f"try_cast(extra ->> '{key}' as {sql_type}) as \"{f'extra_{key}' if key in taken else key}\""
        for key, sql_type in _extra_columns(connection, name).items()
    ]
    everything = "* exclude (extra)" if "extra" in taken else "*"
    connection.execute(f"create temp view {name} as select {', '.join([everything, *extras])} from {source}")


def _extra_columns(connection: Connection, table: str) -> dict[str, str]:
    """The other columns that plain tables brought, each in the widest type that any of them needs."""
    widening = ("BIGINT", "DOUBLE", "VARCHAR")
    types: dict[str, str] = {}
    for owner, columns in connection.execute(_EXTRA_COLUMNS).fetchall():
        for key, sql_type in json.loads(columns).items():
            if owner == table and re.fullmatch(r"\w+", key):
                types[key] = max(sql_type, types.get(key, "BIGINT"), key=widening.index)
    return dict(sorted(types.items()))
