"""The public tables as DuckDB sees them: views over frames, and for `results` over the store's narrow rows."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from ciview.store.database import Connection, reading
from ciview.store.reads import sql

_EXTRA_COLUMNS = """
    select distinct case when suite is not null then 'measurements' when rows > 0 then 'results' else 'jobs' end,
           extra_columns
    from store.jobs where extra_columns is not null"""


@contextmanager
def defined(path: Path, frames: Mapping[str, pl.DataFrame], names: pl.DataFrame) -> Iterator[Connection]:
    """A read-only connection on which these frames are tables.

    Results are too many for a frame: theirs gives the job of each `fact_id`, and `names` the name of each `test_id`.
    """
    with reading(path, own_engine=True) as connection:
        connection.register("_names", names.to_arrow())
        for name, frame in frames.items():
            _define(connection, name, frame)
        yield connection


def _define(connection: Connection, name: str, frame: pl.DataFrame) -> None:
    connection.register(f"_{name}", frame.to_arrow())
    source = f"({sql('results')})" if name == "results" else f"_{name}"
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
