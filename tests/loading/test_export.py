import shutil
import subprocess
import sys

import duckdb
import pytest

import ciview
from ciview import UsageError
from ciview.history import History
from ciview.store import versions
from tests.histories import load, trunk
from tests.store.test_loading import assert_same, everything, mixed_inputs, results, tables


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("it's [odd]")
    ci = History(folder / "ci.duckdb")
    for path, fields in mixed_inputs(folder):
        ci.load(path, **fields)
    ci.export(folder / "export")
    return ci, folder / "export"


@pytest.fixture(scope="module")
def expected(exported):
    return everything(exported[0])


def test_an_export_round_trips_and_can_be_undone(exported, expected, ci):
    _, folder = exported
    load(ci, trunk("already here", "."))  # So that the ids differ.
    summary = ci.load(folder)
    ci.undo(1)
    assert_same(expected, everything(ci))
    assert (ci.load(folder).results, summary.refused) == (0, [])
    for load_id in ci.loads()["id"]:
        ci.undo(load_id)
    assert results(ci) == 0


def test_an_export_in_an_archive_knows_the_files_that_it_came_from(exported, ci, tmp_path):
    original, folder = exported
    ci.load(shutil.make_archive(tmp_path / "export", "zip", folder))
    assert_same(tables(original), tables(ci))
    assert ci.load(folder.parent / "late.csv").files_known == 1


def test_an_export_is_read_in_place(exported, expected):
    _, folder = exported
    assert_same(expected, everything(ciview.open(folder)))
    with pytest.raises(UsageError, match="only be read"):
        ciview.open(folder).undo(1)


def test_other_tools_find_readable_tables(exported, monkeypatch):
    original, folder = exported
    monkeypatch.chdir(folder)
    query = "select test, status, count(*) from {} group by all order by all"
    assert (
        duckdb.execute(query.format("'results/month=2026-03/*.parquet'")).fetchall()
        == original.sql(query.format("results")).rows()
    )


def test_an_older_export_is_upgraded(exported, ci, tmp_path, monkeypatch):
    original, folder = exported
    expected = results(original)
    (tmp_path / "next.sql").write_text("alter table store.results add column novelty integer default 7")
    monkeypatch.setattr(versions, "MIGRATIONS", (*versions.MIGRATIONS, tmp_path / "next.sql"))
    assert ci.load(folder).results == expected
    assert ci.sql("select distinct novelty from store.results").item() == 7


def test_one_project_is_exported_without_the_others(tmp_path):
    for project in ("ours", "theirs"):
        load(History(tmp_path / "ci.duckdb", project=project), trunk(f"{project}_test", ".K"))
    History(tmp_path / "ci.duckdb", project="ours").export(tmp_path / "out")
    copy = History(tmp_path / "copy.duckdb")
    copy.load(tmp_path / "out")
    assert copy.sql("select distinct project, test from results").rows() == [("ours", "ours_test")]
    assert ciview.open(tmp_path / "out").sql("select text from store.names").rows() == [("ours_test",)]


def test_only_an_earlier_export_is_overwritten(ci, tmp_path):
    load(ci, trunk("a", "."))
    ci.export(tmp_path / "out")
    load(ci, trunk("b", "."))
    ci.export(tmp_path / "out")
    assert results(ciview.open(tmp_path / "out")) == 2
    (tmp_path / "mine" / "results").mkdir(parents=True)
    with pytest.raises(UsageError, match="overwrite"):
        ci.export(tmp_path / "mine")


KILLED_BEFORE_THE_STORE = """
import os, signal, sys
import ciview, ciview.store.parquet

ciview.store.parquet._write_store = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
ciview.open(sys.argv[1]).export(sys.argv[2])
"""


def test_what_a_killed_export_leaves_is_not_loaded_and_the_next_removes_it(ci, tmp_path):
    load(ci, trunk("a", ".F"))
    out, copy = tmp_path / "out", History(tmp_path / "copy.duckdb")
    subprocess.run([sys.executable, "-c", KILLED_BEFORE_THE_STORE, ci.path, out])
    (left,) = out.iterdir()
    assert "found no report" in copy.load(out).refused[0].cause
    ci.export(out)
    assert not left.exists()
    assert copy.load(out).results == 2
