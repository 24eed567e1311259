"""Format versions. An older file or export is read through an upgraded scratch copy, so that reading never writes."""

from __future__ import annotations

import glob
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from ciview.errors import CiviewError
from ciview.store.job_matching import place_again

MIGRATIONS = tuple(sorted(Path(__file__).with_name("migrations").glob("*.sql")))
STORE_FOLDER = "store"  # Within an export.
CONFIG: dict[str, str | bool | int | float | list[str]] = {"autoinstall_known_extensions": False}


def version_of(connection: DuckDBPyConnection, path: Path, schema: str = "store") -> int:
    try:
        version = int(connection.execute(f"select format_version from {schema}.meta").fetchall()[0][0])
    except (duckdb.CatalogException, duckdb.BinderException, IndexError):
        raise CiviewError(f"{path} is a DuckDB file, but not a ciview database") from None
    if version > len(MIGRATIONS):
        raise CiviewError(
            f"{path} was written by a newer ciview (format {version}; this one reads up to {len(MIGRATIONS)}). "
            "Upgrade ciview to open it"
        )
    return version


def is_current(connection: DuckDBPyConnection, path: Path) -> bool:
    return version_of(connection, path) == len(MIGRATIONS)


def migrate(connection: DuckDBPyConnection, version: int, target: int | None = None) -> None:
    for number, script in enumerate(MIGRATIONS[version:target], version + 1):
        connection.execute(script.read_text(encoding="utf-8"))
        connection.execute("update store.meta set format_version = ?", [number])
    if 0 < version < len(MIGRATIONS):
        place_again(connection)


@lru_cache(maxsize=1)
def upgraded_copy(path: Path, _modified: int) -> tempfile.TemporaryDirectory[str]:
    folder = tempfile.TemporaryDirectory(prefix="ciview-")
    for part in (path, path.with_name(f"{path.name}.wal")):
        if part.exists():
            shutil.copyfile(part, Path(folder.name, part.name))
    with closing(duckdb.connect(Path(folder.name, path.name), config=CONFIG)) as connection:
        migrate(connection, version_of(connection, path))
    return folder


@contextmanager
def attach_export(connection: DuckDBPyConnection, export: Path, schema: str) -> Iterator[None]:
    """Show an export's own tables in a schema. Those of an older version are upgraded in a scratch file first."""
    tables = export / STORE_FOLDER
    if not (tables / "meta").is_dir():
        raise CiviewError(f"{export} is not a whole export: it lacks {STORE_FOLDER}/meta")
    _show_folders(connection, tables, schema)
    if (version := version_of(connection, export, schema)) < len(MIGRATIONS):
        _show_folders(connection, Path(_upgraded(tables, version, tables.stat().st_mtime_ns).name), schema)
    yield
    connection.execute(f"drop schema {schema} cascade")


def _show_folders(connection: DuckDBPyConnection, tables: Path, schema: str) -> None:
    connection.execute(f"drop schema if exists {schema} cascade; create schema {schema}")
    for folder in sorted(tables.iterdir()):
        if folder.is_dir() and folder.name.isidentifier():
            connection.execute(f"create view {schema}.{folder.name} as from {_parquet_in(folder)}")


def _parquet_in(folder: Path) -> str:
    return f"read_parquet({quoted(glob.escape(str(folder)) + '/**/*.parquet')}, hive_partitioning = false)"


@lru_cache(maxsize=1)
def _upgraded(tables: Path, version: int, _modified: int) -> tempfile.TemporaryDirectory[str]:
    scratch = tempfile.TemporaryDirectory(prefix="ciview-")
    with closing(duckdb.connect(Path(scratch.name, "upgraded.duckdb"), config=CONFIG)) as connection:
        listing = "select table_name from duckdb_tables() where schema_name = 'store'"
        migrate(connection, 0, version)
        for (table,) in connection.execute(listing).fetchall():
            connection.execute(
                f"delete from store.{table}; insert into store.{table} from {_parquet_in(tables / table)}"
            )
        migrate(connection, version)
        for (table,) in connection.execute(listing).fetchall():
            Path(scratch.name, table).mkdir()
            connection.execute(f"copy store.{table} to {quoted(Path(scratch.name, table, 'data.parquet'))}")
    return scratch


def quoted(text: object) -> str:
    """As an SQL literal, where a parameter is not allowed."""
    return "'" + str(text).replace("'", "''") + "'"
