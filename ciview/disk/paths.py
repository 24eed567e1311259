"""Where the database, the settings, the demo and the shipped notebooks are."""

from __future__ import annotations

import os
from pathlib import Path

Place = str | os.PathLike[str]

SETTINGS_FILE = "ciview.toml"
EXPORT_MARKER = "ciview-export.json"
UNFINISHED_EXPORT = ".ciview-export-"  # How the folder that an export is written in begins. A killed one leaves it.
DEMO_DATABASE = "demo.duckdb"

_DEFAULT_DATABASE = Path("data/ci.duckdb")
_DEMO_FOLDER = Path("data/demo")
_PACKAGE = Path(__file__).parents[1]
# A wheel holds what ships in the package (see pyproject.toml); a checkout, beside it.
_SHIPPED = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent

NOTEBOOKS = _SHIPPED / "notebooks"
DEMO_SCENARIO = _SHIPPED / "data" / "demo.toml"


def default_database() -> Path:
    return Path(os.environ.get("CIVIEW_DB") or own_database())


def own_database() -> Path:
    """data/ci.duckdb of the nearest folder upwards that has it or a ciview.toml, else of this one."""
    here = Path.cwd()
    homes = (f for f in (here, *here.parents) if (f / _DEFAULT_DATABASE).exists() or (f / SETTINGS_FILE).exists())
    return next(homes, home_of(here)) / _DEFAULT_DATABASE


def home_of(folder: Path) -> Path:
    """A notebook runs in notebooks/, which stands beside data/."""
    return folder.parent if folder.name == "notebooks" else folder


def demo_folder() -> Path:
    """The nearest data/demo upwards that holds a demo; else that of this folder."""
    here = Path.cwd()
    built = (
        folder / _DEMO_FOLDER for folder in (here, *here.parents) if (folder / _DEMO_FOLDER / DEMO_DATABASE).exists()
    )
    return next(built, home_of(here) / _DEMO_FOLDER)


def database_path(named: Place | None) -> Path:
    return Path(named or default_database()).expanduser().absolute()
