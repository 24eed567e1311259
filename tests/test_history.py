"""Opening a history, and what it says of a load."""

import sys

import ciview
from ciview.history import History
from tests.histories import load, trunk, write_table


def test_a_notebook_with_no_database_yet_loads_into_the_project_that_it_named(ci, tmp_path, monkeypatch):
    load(ci, trunk("simulated", "."))
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setattr("ciview.demo.demo_database", lambda: ci.path)
    opened = ciview.open(project="shop")
    assert opened.sql("select test from results").item() == "simulated"
    opened.load(write_table(tmp_path / "rows.csv", trunk("real", ".")))
    own = History(tmp_path / "own" / "data" / "ci.duckdb")
    assert own.sql("select project, test from results").rows() == [("shop", "real")]


def test_a_load_of_jobs_alone_counts_them(ci):
    summary = load(ci, [{"run": "1", "job": name, "status": "passed"} for name in ("lint", "build")])
    assert "1 run, 2 jobs, 0 results" in str(summary)
    assert ci.loads()["jobs"].to_list() == [2]


def test_a_notebook_that_was_opened_on_the_demo_loads_real_data_elsewhere(tmp_path, monkeypatch, capsys):
    demo = History(tmp_path / "demo" / "demo.duckdb")
    demo.path.parent.mkdir()
    load(demo, trunk("simulated", "."))
    demo.path.with_name("ciview.toml").write_text("simulated = true")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "ipykernel", sys)
    monkeypatch.setenv("CIVIEW_DB", str(demo.path))
    opened = ciview.open()
    opened.load(write_table(tmp_path / "rows.csv", trunk("real", ".")))
    assert [each.sql("select test from results").item() for each in (opened, demo)] == ["real", "simulated"]
    assert str(tmp_path / "data" / "ci.duckdb") in capsys.readouterr().err
