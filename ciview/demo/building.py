"""A simulated history, written as files and loaded as any other would be."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ciview.demo.inputs import MANIFEST, input_files, settings_file
from ciview.demo.project import simulate
from ciview.demo.scenario import read_scenario
from ciview.demo.world import World
from ciview.errors import CiviewError
from ciview.history import History
from ciview.settings import FILE_NAME

_DATABASE = "demo.duckdb"
_INPUTS = "inputs"
_SIGNATURE = "# Written by `ciview demo`, which replaces this file, inputs/ and demo.duckdb.\n"


def build(folder: Path, seed: int | None = None) -> Path:
    """Simulate the shipped scenario into `folder`, and give the path of its database."""
    return build_world(simulate(read_scenario(), seed), folder)


def build_world(world: World, folder: Path) -> Path:
    """All is made aside and moved in, so that a reader meets the old database or the new one."""
    try:
        _refuse_to_replace_others(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".demo-") as scratch:
            aside = Path(scratch)
            _write(world, aside)
            _load(aside)
            (aside / FILE_NAME).replace(folder / FILE_NAME)
            if (folder / _INPUTS).exists():
                (folder / _INPUTS).replace(aside / "replaced")
            (aside / _INPUTS).replace(folder / _INPUTS)
            (folder / f"{_DATABASE}.wal").unlink(missing_ok=True)  # It would be replayed into the new file.
            (aside / _DATABASE).replace(folder / _DATABASE)
    except OSError as error:
        raise CiviewError(f"cannot write the demo to {folder}: {error.strerror or error}") from error
    return folder / _DATABASE


def _refuse_to_replace_others(folder: Path) -> None:
    settings = folder / FILE_NAME
    if settings.is_file() and settings.read_bytes().startswith(_SIGNATURE.strip().encode()):
        return
    for name in (FILE_NAME, _INPUTS, _DATABASE):
        if (folder / name).exists():
            raise CiviewError(
                f"{folder / name} was not written by the demo, which would replace it; use another folder"
            )


def _write(world: World, folder: Path) -> None:
    (folder / FILE_NAME).write_bytes((_SIGNATURE + settings_file(world.scenario)).encode())
    made = set()
    for name, text in input_files(world):
        path = folder / _INPUTS / name
        if path.parent not in made:
            path.parent.mkdir(parents=True, exist_ok=True)
            made.add(path.parent)
        path.write_bytes(text.encode())


def _load(folder: Path) -> None:
    summary = History(folder / _DATABASE).load(folder / _INPUTS, manifest=folder / _INPUTS / MANIFEST)
    problems = [f"{refusal.name}: {refusal.cause}" for refusal in summary.refused]
    problems += [f"{name}: no reader knows it" for name in summary.passed_over]
    if problems:
        raise CiviewError(f"the demo could not load its own files: {problems[0]}")
