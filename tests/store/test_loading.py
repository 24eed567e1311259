"""Twice is the same as once, in any order, and a load can be taken back."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from ciview import UsageError
from ciview.history import History
from ciview.store import writer
from ciview.store.database import one_batch
from ciview.views import IN_SQL
from tests.histories import junit, load, pull_request, result, sha, trunk, write_table

TABLES = ("runs", "jobs", "results", "measurements")


def tables(ci):
    with one_batch():  # Connecting takes longer than these queries.
        return {name: ci.sql(f"from {name} order by all") for name in TABLES}


def assert_same(first, second):
    for name in first:
        assert_frame_equal(first[name], second[name])


def results(ci):
    return ci.sql("select count(*) from results").item()


def test_a_growing_table_adds_only_its_new_rows(ci):
    rows = trunk("a", "..F.") + trunk("b", "....")
    assert load(ci, rows[:3], rows[4:6]).results == 5
    summary = load(ci, rows)
    assert (summary.runs, summary.results, results(ci)) == (1, 3, 8)
    assert load(ci, rows).files_known == 1


def test_repeats_within_one_table_are_all_kept(ci):
    row = {"benchmark": "sum", "commit": sha(1), "time": "2026-03-02T00:00:00Z", "suite": "cpu"}
    load(ci, [row | {"value": 1}, row | {"value": 2}])
    load(ci, [row | {"value": 1}, row | {"value": 2}, row | {"value": 3, "commit": sha(2)}])
    assert ci.sql("select value from measurements order by 1")["value"].to_list() == [1, 2, 3]


def test_two_runs_may_write_the_same_bytes(ci, tmp_path):
    for run in "12":
        junit(tmp_path / "in" / run / "unit.xml", {"a": "."})
    assert ci.load(tmp_path / "in", pattern="{run}/{job}.xml").results == 2


def test_a_report_is_known_by_its_content_not_its_path(ci, tmp_path):
    ci.load(junit(tmp_path / "first.xml", {"a": "."}), run="1")
    summary = ci.load(junit(tmp_path / "moved" / "second.xml", {"a": "."}), run="1")
    assert (summary.files_known, results(ci)) == (1, 1)


def test_a_finished_job_replaces_a_pending_one_in_either_order(tmp_path):
    claims = [{"run": "1", "job": "unit", "status": status} for status in ("pending", "failed")]
    for name, order in (("forwards", claims), ("backwards", claims[::-1])):
        ci = History(tmp_path / f"{name}.duckdb")
        for claim in order:
            load(ci, claim)
        assert ci.sql("select status from jobs").rows() == [("failed",)]


def test_inputs_that_disagree_are_reported_and_the_wrong_one_can_be_undone(ci):
    wrong = load(ci, trunk("a", "F"))
    assert "disagree on 1 row" in load(ci, trunk("a", ".")).warnings[0]
    ci.undo(wrong.id)
    assert ci.sql("select status from results").rows() == [("passed",)]


def test_undo_keeps_what_another_load_also_brought(ci, tmp_path):
    shared, own = junit(tmp_path / "shared.xml", {"a": "."}), junit(tmp_path / "own.xml", {"secret_name": "K"})
    mistake = ci.load(shared, own, run="1")
    ci.load(shared, run="1")
    assert ci.undo(mistake.id)["results"] == 1
    assert ci.sql("select test from results").rows() == [("suite::a",)]
    assert ci.sql("select text from store.names union all select text from store.texts").rows() == [("suite::a",)]
    assert ci.load(own, run="2").results == 1
    with pytest.raises(UsageError, match="no load"):
        ci.undo(mistake.id)


def test_undo_brings_back_the_rows_that_the_load_had_shadowed(ci):
    load(ci, trunk("a", ".F"))
    before = tables(ci)
    ci.undo(load(ci, trunk("a", ".F."), trunk("b", "...")).id)
    assert_same(before, tables(ci))


def test_projects_in_one_file_stay_apart(tmp_path):
    first, second = (History(tmp_path / "ci.duckdb", project=name) for name in ("first", "second"))
    load(first, trunk("a", ".."))
    load(second, trunk("a", "..."))
    assert (results(first), results(second)) == (2, 3)
    both = History(tmp_path / "ci.duckdb")
    assert both.sql("select project, sum(runs) from flakiness where test = 'a' group by 1 order by 1").rows() == [
        ("first", 2),
        ("second", 3),
    ]
    with pytest.raises(UsageError, match="first, second"):
        both.flakiness()
    first.undo(1)
    assert results(second) == 3


def test_other_columns_can_be_queried(ci):
    load(ci, result("a", ".", 0, memory_mb=512, python="3.10"), result("b", ".", 0, memory_mb=64, python="3.11"))
    assert ci.sql("select test, python from results where memory_mb > 100").rows() == [("a", "3.10")]


def test_each_row_keeps_its_own_time(ci):
    load(ci, result("a", ".", 0, hour=1), result("b", ".", 0, hour=2))
    assert ci.sql("select hour(started_at) from results order by test").to_series().to_list() == [1, 2]
    assert ci.sql("select hour(started_at) from jobs").rows() == [(1,)]


def test_a_table_that_goes_bad_after_a_batch_leaves_nothing(ci, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_BATCH_ROWS", 1)
    monkeypatch.setattr("ciview.formats.tables.containers._PARQUET_ROWS", 2)
    pl.DataFrame([*trunk("a", "........"), result("a", ".", 9, status="dubious")]).write_parquet(
        tmp_path / "bad.parquet"
    )
    summary = ci.load(write_table(tmp_path / "good.csv", trunk("b", "..")), tmp_path / "bad.parquet")
    assert "dubious" in summary.refused[0].cause
    assert ci.sql("select count(*) from store.results").item() == results(ci) == 2


def mixed_inputs(folder):
    """Overlapping tables, reports with and without a run, and benchmarks."""
    rows = [*trunk("a", "..F...KKKKKK..F..."), *trunk("b", ".F...F....F......."), pull_request("a", "K", 1, 7)]
    values = [{"benchmark": "sum", "commit": sha(n), "value": 1 + n // 9, "time": rows[n]["time"]} for n in range(18)]
    return [
        (write_table(folder / "early.csv", rows[:12] + rows[18:27]), {}),
        (write_table(folder / "late.csv", rows[8:]), {}),
        (write_table(folder / "some-values.csv", values[:12]), {}),
        (write_table(folder / "values.csv", values[6:]), {}),
        (junit(folder / "x" / "1.xml", {"c": ".", "d": "K"}, "2026-03-07T01:00:00"), {"commit": sha(30)}),
        (junit(folder / "x" / "2.xml", {"c": "F"}, "2026-03-07T02:00:00"), {"commit": sha(30)}),
        (junit(folder / "x" / "3.xml", {"e": "."}, "2026-03-07T03:00:00"), {"commit": sha(30)}),
    ]


def everything(ci):
    with one_batch():
        return tables(ci) | {name: getattr(ci, name)() for name in IN_SQL}


@pytest.fixture(scope="module")
def loaded_once(tmp_path_factory):
    folder = tmp_path_factory.mktemp("inputs")
    inputs, ci = mixed_inputs(folder), History(folder / "ci.duckdb")
    for path, fields in inputs:
        ci.load(path, **fields)
    return inputs, everything(ci)


def test_neither_order_nor_repetition_changes_any_view(tmp_path_factory, loaded_once):
    inputs, expected = loaded_once
    ci = History(tmp_path_factory.mktemp("again") / "ci.duckdb")
    for path, fields in (inputs[number] for number in (6, 4, 1, 3, 1, 0, 5, 4, 2)):
        ci.load(path, **fields)
    assert_same(expected, everything(ci))
