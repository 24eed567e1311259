"""A simulated history, written as files and loaded as any other would be."""

from __future__ import annotations

import tempfile
from pathlib import Path

from ciview.demo.inputs import MANIFEST, input_files, settings_file
from ciview.demo.project import simulate
from ciview.demo.scenario import read_scenario
from ciview.demo.world import World
from ciview.disk.paths import DEMO_DATABASE, SETTINGS_FILE, demo_folder
from ciview.errors import CiviewError
from ciview.loading.load import load, request_for
from ciview.store.database import choose_project

_INPUTS = "inputs"
_SIGNATURE = "# Written by `ciview demo`, which replaces this file, inputs/ and demo.duckdb.\n"


def build(folder: Path, seed: int | None = None) -> Path:
    """Simulate the shipped scenario into `folder`, and give the path of its database."""
    return build_world(simulate(read_scenario(), seed), folder)


def demo_database() -> Path:
    """The demo's database, which is built if it is not there."""
    found = demo_folder() / DEMO_DATABASE
    return found if found.exists() else build(demo_folder())


def build_world(world: World, folder: Path) -> Path:
    """All is made aside and moved in, so that a reader meets the old database or the new one."""
    try:
        _refuse_to_replace_others(folder)
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".demo-") as scratch:
            aside = Path(scratch)
            _write(world, aside)
            _load(aside)
            (aside / SETTINGS_FILE).replace(folder / SETTINGS_FILE)
            if (folder / _INPUTS).exists():
                (folder / _INPUTS).replace(aside / "replaced")
            (aside / _INPUTS).replace(folder / _INPUTS)
            (folder / f"{DEMO_DATABASE}.wal").unlink(missing_ok=True)  # It would be replayed into the new file.
            (aside / DEMO_DATABASE).replace(folder / DEMO_DATABASE)
    except OSError as error:
        raise CiviewError(f"cannot write the demo to {folder}: {error.strerror or error}") from error
    return folder / DEMO_DATABASE


def _refuse_to_replace_others(folder: Path) -> None:
    settings = folder / SETTINGS_FILE
    if settings.is_file() and settings.read_bytes().startswith(_SIGNATURE.strip().encode()):
        return
    for name in (SETTINGS_FILE, _INPUTS, DEMO_DATABASE):
        if (folder / name).exists():
            raise CiviewError(
                f"{folder / name} was not written by the demo, which would replace it; use another folder"
            )


def _write(world: World, folder: Path) -> None:
    (folder / SETTINGS_FILE).write_bytes((_SIGNATURE + settings_file(world.scenario)).encode())
    made = set()
    for name, text in input_files(world):
        path = folder / _INPUTS / name
        if path.parent not in made:
            path.parent.mkdir(parents=True, exist_ok=True)
            made.add(path.parent)
        path.write_bytes(text.encode())


def _load(folder: Path) -> None:
    request = request_for([folder / _INPUTS], manifest=folder / _INPUTS / MANIFEST)
    summary = load(choose_project(folder / DEMO_DATABASE, None, may_be_new=True), request)
    problems = [f"{refusal.name}: {refusal.cause}" for refusal in summary.refused]
    problems += [f"{name}: no reader knows it" for name in summary.passed_over]
    if problems:
        raise CiviewError(f"the demo could not load its own files: {problems[0]}")
