"""format-1.duckdb.xz was written by the first release. Never write it anew: every later one must open it whole."""

import lzma
from pathlib import Path

import duckdb

from tests.histories import load, trunk

HELD = {
    "select status, count(*), count(message), count(gpu) from results group by all order by all": [
        ("failed", 14, 14, 0),
        ("passed", 28, 0, 1),
    ],
    "select count(*), count(distinct run), count(pr) from runs": [(41, 41, 2)],
    "select job, runner, labels, duration_s, queued_s from jobs where run = '41'": [
        ("lint", "r1", ["small"], 12.5, 3.0)
    ],
    "select step, status, duration_s from steps": [("ruff", "failed", 2.0)],
    "select severity, message from annotations": [("warning", "old action")],
    "select log from logs": [("error: unused import",)],
    "select count(*), sum(value) from measurements": [(18, 27.0)],
    "select pr, outcome, target from pull_requests": [(7, "open", "main")],
    "select subject from commits where pr = 7": [("Tidy imports",)],
    "select test, commits from breakages where level = 'test'": [("a", 6)],
}


def held(ci):
    return {query: ci.sql(query).rows() for query in HELD}


def test_it_is_read_whole_and_takes_loads_and_undos(ci):
    ci.path.write_bytes(lzma.decompress(Path(__file__).with_name("format-1.duckdb.xz").read_bytes()))
    assert held(ci) == HELD
    again = load(ci, trunk("a", "..F"), trunk("new", "."))
    assert again.results == 1
    ci.undo(again.id)
    assert held(ci) == HELD


def test_lost_results_that_it_told_only_in_words_are_marked(ci):
    ci.path.write_bytes(lzma.decompress(Path(__file__).with_name("format-1.duckdb.xz").read_bytes()))
    for missing, lost in (("the log, which has expired", False), ("the end of its report", True)):
        with duckdb.connect(ci.path) as connection:
            connection.execute("update store.jobs set missing = ?", [missing])
            connection.execute("update store.meta set revision = uuid()")
        before = ci.path.read_bytes()
        assert set(ci.sql("select results_missing from jobs").to_series()) == {lost}
        assert ci.path.read_bytes() == before
