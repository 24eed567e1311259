"""`export`: the tables as Parquet, for other tools, for Spark, and for `ciview load` to read back."""

from __future__ import annotations

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import duckdb

from ciview.analysis.snapshot import Snapshot
from ciview.analysis.tables import TABLES, defined
from ciview.disk.paths import EXPORT_MARKER, UNFINISHED_EXPORT
from ciview.errors import CiviewError, UsageError
from ciview.store.parquet import write_store, write_table
from ciview.store.versions import MIGRATIONS, STORE_FOLDER

_BY_MONTH = {"results": "started_at", "measurements": "measured_at"}


def export(snapshots: Sequence[Snapshot], folder: Path) -> None:
    """Write it aside and move it in, so that the folder holds a whole export or the one before."""
    folder = folder.absolute()
    ours = {EXPORT_MARKER, STORE_FOLDER, *TABLES}
    if folder.exists():
        clashing = not folder.is_dir() or any((folder / name).exists() for name in ours)
        if clashing and not (folder / EXPORT_MARKER).is_file():
            raise UsageError(f"{folder} holds files that an export would overwrite; name another folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for abandoned in folder.glob(f"{UNFINISHED_EXPORT}*"):
            shutil.rmtree(abandoned)
        with tempfile.TemporaryDirectory(dir=folder, prefix=UNFINISHED_EXPORT) as scratch:
            fresh = Path(scratch)
            _write(snapshots, fresh)
            for name in sorted(ours, key=lambda name: name == EXPORT_MARKER):
                if (folder / name).exists():
                    (folder / name).rename(fresh / f"old-{name}")
                (fresh / name).rename(folder / name)
    except OSError as error:
        raise CiviewError(f"cannot write {folder}: {error.strerror or error}") from None


def _write(snapshots: Sequence[Snapshot], folder: Path) -> None:
    projects = [snapshot.store.project for snapshot in snapshots]
    with defined(snapshots, TABLES) as connection, _blaming_the_folder(folder):
        connection.execute("set memory_limit = '2GB'; set preserve_insertion_order = false")
        for table in TABLES:
            if time := _BY_MONTH.get(table):
                rows = f"select *, coalesce(strftime({time}, '%Y-%m'), 'unknown') as month from {table}"
                write_table(connection, rows, folder / table, "month")
            else:
                write_table(connection, f"from {table}", folder / table)
        write_store(connection, projects, folder / STORE_FOLDER)
    about = {"ciview_export": True, "format_version": len(MIGRATIONS), "projects": projects}
    (folder / EXPORT_MARKER).write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")


@contextmanager
def _blaming_the_folder(scratch: Path) -> Iterator[None]:
    """DuckDB raises the same error for the file that it writes as for the database that it reads."""
    try:
        yield
    except duckdb.IOException as error:
        if cause := re.search(rf'{re.escape(scratch.name)}[^"]*": ([^"\n]+)', str(error)):
            raise CiviewError(f"cannot write {scratch.parent}: {cause[1]}") from None
        raise
