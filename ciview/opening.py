"""`ciview.open`."""

from __future__ import annotations

import os
import sys
from functools import lru_cache
from pathlib import Path
from typing import Any

from ciview.history import History, Place
from ciview.settings import default_database, home_of

_DEMO = Path("data/demo")


def open(
    path: Place | None = None, *, project: str | None = None, settings: Place | None = None, spark: object = None
) -> History:
    """The history in a database file: by default $CIVIEW_DB, else the nearest data/ci.duckdb.

    The file need not exist until it is read: `load` and `pull` make it. A notebook that names no database and finds
    none gets the simulated demo, and says so. `path` may also be the folder of an export, and then a `spark` session
    takes over the scan of all results.
    """
    if spark is not None:
        return History(path, project=project, settings=settings, spark=spark)
    if path is None:  # `ciview lab` and `ciview report` pass their options on in this way.
        project = project or os.environ.get("CIVIEW_PROJECT") or None
        settings = settings or os.environ.get("CIVIEW_SETTINGS")
    unnamed = path is None and not os.environ.get("CIVIEW_DB")
    database = Path(path or default_database()).expanduser().absolute()
    if unnamed and not database.exists() and "ipykernel" in sys.modules:
        print(f"There is no database at {database}, so this shows the simulated demo.", file=sys.stderr)
        return _StandIn(database)
    return _shared(database, project, Path(settings).absolute() if settings else None)


def demo_folder() -> Path:
    """The nearest data/demo upwards that holds a demo; else that of this folder."""
    here = Path.cwd()
    built = (folder / _DEMO for folder in (here, *here.parents) if (folder / _DEMO / "demo.duckdb").exists())
    return next(built, home_of(here) / _DEMO)


def demo_database() -> Path:
    """The demo's database, which is built if it is not there."""
    from ciview import demo

    found = demo_folder() / "demo.duckdb"
    return found if found.exists() else demo.build(demo_folder())


@lru_cache(maxsize=2)
def _shared(path: Path, project: str | None, settings: Path | None) -> History:
    """Running a notebook again need not analyse everything again."""
    return History(path, project=project, settings=settings)


class _StandIn(History):
    """Shows the demo until it is given real data, which goes to the user's own database."""

    def __init__(self, own: Path) -> None:
        super().__init__(demo_database())
        self._own = own

    def load(self, *paths: Any, **options: Any) -> Any:
        super().__init__(self._own)
        return super().load(*paths, **options)

    def pull(self, *source: Any, **options: Any) -> Any:
        super().__init__(self._own)
        return super().pull(*source, **options)
