"""`export`: the tables as Parquet, for other tools, for Spark, and for `ciview load` to read back."""

from __future__ import annotations

import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

import polars as pl

from ciview.disk.paths import EXPORT_MARKER, UNFINISHED_EXPORT
from ciview.errors import CiviewError, UsageError
from ciview.store.parquet import write_export
from ciview.store.public_tables import defined
from ciview.store.versions import MIGRATIONS, STORE_FOLDER


def export(
    database: Path, projects: list[str], tables: Mapping[str, pl.DataFrame], names: pl.DataFrame, folder: Path
) -> None:
    """Write it aside and move it in, so that the folder holds a whole export or the one before."""
    folder = folder.absolute()
    ours = {EXPORT_MARKER, STORE_FOLDER, *tables}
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
            with defined(database, tables, names) as connection:
                write_export(connection, tables, projects, fresh)
            about = {"ciview_export": True, "format_version": len(MIGRATIONS), "projects": projects}
            (fresh / EXPORT_MARKER).write_text(json.dumps(about, indent=2) + "\n", encoding="utf-8")
            for name in sorted(ours, key=lambda name: name == EXPORT_MARKER):
                if (folder / name).exists():
                    (folder / name).rename(fresh / f"old-{name}")
                (fresh / name).rename(folder / name)
    except OSError as error:
        raise CiviewError(f"cannot write {folder}: {error.strerror or error}") from None
