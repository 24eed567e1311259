"""The options that every command takes."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from ciview.history import History

Db = Annotated[
    Path | None, Option(metavar="FILE", help="The database. Default: $CIVIEW_DB, else the nearest data/ci.duckdb.")
]
Project = Annotated[str | None, Option(metavar="NAME", help="Needed only when the database holds several.")]
SettingsFile = Annotated[
    Path | None, Option("--settings", metavar="FILE", help="Default: the nearest ciview.toml above the database.")
]
Since = Annotated[str | None, Option(metavar="WHEN", help="A date, a time, or a span back from the newest run: 14d.")]
Until = Annotated[str | None, Option(metavar="WHEN", help="The same. Nothing later is used.")]


def history(db: Path | None, project: str | None, settings: Path | None) -> History:
    from ciview.history import History

    return History(db, project=project, settings=settings)
