"""The tables as Parquet: written out, read in place, and merged into a database."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

import duckdb

from ciview.errors import CiviewError
from ciview.store import job_matching, loads
from ciview.store.database import Connection, writing
from ciview.store.facts import BY_FACT, TEXT_COLUMNS, texts_in_use
from ciview.store.versions import STORE_FOLDER, attach_export, quoted

_DERIVED = ("placements", "shadowed")
_BY_MONTH = {"results": "started_at", "measurements": "measured_at"}


def write_export(connection: Connection, tables: Iterable[str], projects: list[str], folder: Path) -> None:
    """The public tables that the connection defines, and the store's own."""
    connection.execute("set memory_limit = '2GB'; set preserve_insertion_order = false")
    try:
        for table in tables:
            if time := _BY_MONTH.get(table):
                rows = f"select *, coalesce(strftime({time}, '%Y-%m'), 'unknown') as month from {table}"
                _write_table(connection, rows, folder / table, "month")
            else:
                _write_table(connection, f"from {table}", folder / table)
        _write_store(connection, projects, folder / STORE_FOLDER)
    except duckdb.IOException as error:  # The same error for the file that it writes as for the one that it reads.
        if cause := re.search(rf'{re.escape(folder.name)}[^"]*": ([^"\n]+)', str(error)):
            raise CiviewError(f"cannot write {folder.parent}: {cause[1]}") from None
        raise


def _write_store(connection: Connection, projects: list[str], folder: Path) -> None:
    """These projects' rows, a folder a table. Results are partitioned by month."""
    connection.execute("create temp table chosen as select unnest(?) as project", [projects])
    own = "where project in (from chosen)"
    of_documents = f"where document_id in (select document_id from store.documents {own})"
    of_facts = f"where fact_id in (select fact_id from store.facts {own})"
    conditions = {"meta": "", **dict.fromkeys(("loads", "documents", "facts"), own), **dict.fromkeys(BY_FACT, of_facts)}
    conditions |= dict.fromkeys(("load_documents", "document_facts"), of_documents)
    conditions |= {name: f"where id in ({texts_in_use(name, of_facts)})" for name in ("names", "texts")}
    for table, condition in conditions.items():
        if table == "results":
            months = "select fact_id, coalesce(strftime(time, '%Y-%m'), 'unknown') as month from store.jobs"
            _write_table(
                connection, f"from store.results join ({months}) using (fact_id) {condition}", folder / table, "month"
            )
        else:
            _write_table(connection, f"from store.{table} {condition}", folder / table)


def _write_table(connection: Connection, query: str, folder: Path, *partitions: str) -> None:
    """The partition columns are in the folders' names only. A table with no rows still gets a file."""
    folder.mkdir(parents=True)
    if partitions:
        by = ", ".join(partitions)
        connection.execute(
            f"copy ({query}) to {quoted(folder)} (format parquet, compression zstd, partition_by ({by}))"
        )
        query = f"select * exclude ({by}) from ({query}) limit 0"
    if not any(folder.iterdir()):
        connection.execute(f"copy ({query}) to {quoted(folder / 'data_0.parquet')} (format parquet, compression zstd)")


def merge(export: Path, database: Path, projects: dict[str, str], source: str) -> tuple[int | None, job_matching.Tally]:
    """Add an export's facts, each of its projects under the name that `projects` gives it, as a load of its own."""
    load_id, added = None, job_matching.Tally()
    with writing(database) as connection, attach_export(connection, export, "export"):
        for theirs, ours in projects.items():
            load_id = loads.begin(connection, ours, source, datetime.now(UTC))
            for name, value in (("theirs", theirs), ("ours", ours), ("load", load_id)):
                connection.execute(f"set variable {name} = ?", [value])
            connection.execute(Path(__file__).with_name("merging.sql").read_text(encoding="utf-8"))
            _merge_rows(connection)
            added += job_matching.place_stored(connection, ours)
    return load_id, added


def _merge_rows(connection: Connection) -> None:
    for dictionary in ("names", "texts"):
        connection.execute(
            f"""insert into store.{dictionary}
                select (select coalesce(max(id), 0) from store.{dictionary}) + row_number() over (order by id),
                       digest, text
                from export.{dictionary} anti join store.{dictionary} using (digest) order by id;
                create or replace temp table {dictionary}_ids as
                select theirs.id as theirs, ours.id as ours
                from export.{dictionary} theirs join store.{dictionary} ours using (digest)"""
        )
    for table in (table for table in BY_FACT if table not in _DERIVED):
        texts = TEXT_COLUMNS.get(table, {})
        ids = ["fact_ids.ours as fact_id", *(f'"{column}".ours as {column}_id' for column in texts)]
        joins = (
            f'left join {home}_ids "{column}" on "{column}".theirs = {column}_id' for column, home in texts.items()
        )
        connection.execute(
            f"""insert into store.{table} by name select incoming.* replace ({", ".join(ids)})
                from export.{table} incoming join fact_ids on fact_ids.theirs = fact_id and is_new {" ".join(joins)}"""
        )
