"""A plain table of commits, and the tables that it must not be taken for."""

import json

import polars as pl
import pytest

from ciview.formats import tables
from ciview.formats.tables import containers
from tests.formats.reports.reading import saved

ROWS = [
    {"commit": "m", "parent": "b", "time": "2026-03-02T10:00:00Z", "subject": "Merge", "path": "src/cart.py"},
    {"commit": "b", "parent": "a", "time": "2026-03-01T10:00:00Z", "subject": "Explain", "path": "README.md"},
    {"commit": "m", "parent": "a2", "time": None, "subject": None, "path": "[id].tsx"},
    {"commit": "a", "parent": None, "time": "2026-02-01T10:00:00Z", "subject": "Begin", "path": None},
]
CHANGED = [("b", "README.md"), ("m", "[id].tsx"), ("m", "src/cart.py")]
JUNIT = '<testsuite><testcase name="a"/></testsuite>'


def changed(ci):
    return ci.sql("select commit, path from changed_files order by all").rows()


@pytest.mark.parametrize("container", ["csv", "json", "ndjson", "parquet"])
def test_rows_of_one_commit_are_gathered_across_chunks(ci, tmp_path, monkeypatch, container):
    monkeypatch.setattr(containers, "_JSON_ROWS", 2)
    monkeypatch.setattr(containers, "_PARQUET_ROWS", 2)
    getattr(pl.DataFrame(ROWS), f"write_{container}")(table := tmp_path / f"commits.{container}")
    summary = ci.load(table)
    assert "3 commits, 3 changed files" in str(summary)
    assert (summary.warnings, changed(ci)) == ([], CHANGED)
    merge = next(commit for batch in tables.read(table) for commit in batch.commits)
    assert (merge.parents, merge.subject, merge.committed_at.day) == (("b", "a2"), "Merge", 2)
    assert (ci.load(table).files_known, changed(ci)) == (1, CHANGED)


def test_a_cell_may_list_parents_or_paths(tmp_path):
    rows = [{"sha": "m", "parents": "b a", "message": "Merge\n\nWhy", "files": ["y", "x"], "lines": 3}]
    batches = list(tables.read(saved(tmp_path, json.dumps(rows), "log.json")))
    (commit,) = (commit for batch in batches for commit in batch.commits)
    assert (commit.parents, commit.subject, commit.paths) == (("b", "a"), "Merge", ("x", "y"))
    assert "lines" in batches[0].warnings[0]


@pytest.mark.parametrize("listed", ["path,commit\none,abc", "path,commit\none/a.xml,abc", "path,commit,run\nx,abc,1"])
def test_a_manifest_is_no_table_of_commits(ci, tmp_path, listed):
    saved(tmp_path / "in", JUNIT, "one/a.xml")
    manifest = saved(tmp_path / "in", listed + "\n", "list.csv")
    summary = ci.load(tmp_path / "in")
    assert (summary.results, summary.passed_over, summary.refused, changed(ci)) == (1, [str(manifest)], [], [])
    assert len(ci.load(manifest).refused) == 1


def test_commits_and_paths_alone_are_read_beside_reports(ci, tmp_path):
    saved(tmp_path / "in", JUNIT, "one/a.xml")
    saved(tmp_path / "in", "commit,path\nabc,src/cart.py\n", "list.csv")
    saved(tmp_path / "in", '{"commit": "abc", "date": "last Tuesday"}', "build.json")
    assert (ci.load(tmp_path / "in").refused, changed(ci)) == ([], [("abc", "src/cart.py")])


def test_results_keep_their_paths_and_authors(ci, tmp_path):
    summary = ci.load(saved(tmp_path, "commit,author,path,test,status\nabc,Ada,t.py,a,passed\n", "t.csv"))
    assert (summary.results, summary.commits, changed(ci)) == (1, 0, [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("commit,parent\na,b\n,c\n", "row 3 has no commit"), ("commit,time\na,0.5\n", "durations"),
     ("commit,time,speed\na,2026-03-01,3\n", "found no header")],
)  # fmt: skip
def test_what_is_wrong_is_named(ci, tmp_path, text, cause):
    assert cause in ci.load(saved(tmp_path, text, "t.csv")).refused[0].cause
