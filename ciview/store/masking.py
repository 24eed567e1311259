"""Masking the secrets in a stored history: those that the version which loaded it did not know."""

from __future__ import annotations

from pathlib import Path

import polars as pl

from ciview.store.database import Connection, writing
from ciview.store.facts import cleaned
from ciview.store.loads import leave_no_trace

# Each table's key, and its columns of text. A column is masked as a load masks the one named after its colon.
_TEXTS = {
    "names": ("id", "text:test"),
    "texts": ("id", "text:log"),
    "logs": ("fact_id", "log"),
    "jobs": ("fact_id", "job config workflow suite message url extra steps annotations"),
    "runs": ("fact_id", "workflow url annotations"),
    "commits": ("fact_id", "subject url"),
    "pull_requests": ("fact_id", "title url"),
    "documents": ("document_id", "name"),
    "loads": ("load_id", "source"),
}
_ROWS_AT_ONCE = 2_000  # A log may have 400,000 characters.


def mask(path: Path) -> int:
    """Mask every project in the file. Gives the number of texts that changed."""
    with writing(path) as connection:
        changed = sum(
            _mask_column(connection, table, key, *column.split(":"))
            for table, (key, columns) in _TEXTS.items()
            for column in columns.split()
        )
    leave_no_trace(path)
    return changed


def _mask_column(connection: Connection, table: str, key: str, column: str, like: str | None = None) -> int:
    rows = connection.execute(f"select {key}, {column} from store.{table} where {column} is not null")
    masked = {
        row: new
        for some in iter(lambda: rows.fetchmany(_ROWS_AT_ONCE), [])
        for row, old in some
        if (new := cleaned(like or column, old)) != old
    }
    if masked:
        schema = connection.sql(f"select {key}, {column} from store.{table} limit 0").pl().schema
        connection.register("masked", pl.DataFrame([list(masked), list(masked.values())], schema, orient="col"))
        connection.execute(
            f"update store.{table} set {column} = masked.{column} from masked where masked.{key} = {table}.{key}"
        )
    return len(masked)
