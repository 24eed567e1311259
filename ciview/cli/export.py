"""`ciview export`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument

from ciview.cli.options import Db, Project, SettingsFile, history
from ciview.cli.terminal import say


def export(
    folder: Annotated[Path, Argument(metavar="DIR", help="An earlier export there is replaced.")],
    db: Db = None,
    project: Project = None,
    settings: SettingsFile = None,
) -> None:
    """Write every table as Parquet, which `ciview load` reads back."""
    history(db, project, settings).export(folder)
    say(f"Wrote {folder}")
