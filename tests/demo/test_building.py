"""What a build writes, and what it leaves alone."""

from dataclasses import replace
from datetime import timedelta

import pytest

from ciview.demo import build, building, read_scenario
from ciview.errors import CiviewError
from ciview.history import History
from ciview.settings import settings_for


@pytest.fixture(autouse=True)
def _short_scenario(monkeypatch):
    scenario = read_scenario()
    monkeypatch.setattr(building, "read_scenario", lambda: replace(scenario, start=scenario.end - timedelta(days=3)))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_build_replaces_the_last_one_and_nothing_else(tmp_path):
    fresh, used = tmp_path / "fresh", tmp_path / "used"
    build(used, seed=2)
    (used / "notes.txt").write_text("mine")
    databases = [build(folder, seed=3) for folder in (fresh, used)]

    assert sorted(path.name for path in used.iterdir()) == ["ciview.toml", "demo.duckdb", "inputs", "notes.txt"]
    assert contents(used / "inputs") == contents(fresh / "inputs")
    first, second = (History(database).failures() for database in databases)
    assert first.height and first.equals(second)
    settings = settings_for(databases[1])
    assert settings.simulated and settings.title and settings.owners and settings.prices


def test_a_failed_build_leaves_the_last_one(tmp_path, monkeypatch):
    build(tmp_path)
    before = contents(tmp_path)
    monkeypatch.setattr(building, "input_files", lambda world: [("manifest.csv", "path,run\nx,1\n"), ("x", "?")])
    with pytest.raises(CiviewError, match="could not load its own files"):
        build(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("name", ["ciview.toml", "demo.duckdb", "inputs/results.xml"])
def test_a_users_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(CiviewError, match="was not written by the demo"):
        build(tmp_path)
    assert list(contents(tmp_path).values()) == [b"mine"]
