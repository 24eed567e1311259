"""What holds for every view in the list, on a simulated history in which none is empty."""

import inspect
import re
from pathlib import Path

import pytest

import ciview
from ciview.frames.view import FILTERS
from ciview.history import History
from ciview.report.reference import reference
from ciview.timeline.tables import TABLES
from ciview.views import VIEWS

ROOT = Path(__file__).parents[1]
FILTERED = [(name, each) for name, view in VIEWS.items() for each in view.filters if each != "until"]


@pytest.fixture(scope="module")
def history(home):
    return History(home / "data/demo/demo.duckdb")


@pytest.fixture(scope="module")
def ask(history):
    base, head = history.levels().filter(kind="benchmark")["commit"].unique(maintain_order=True).tail(2)
    arguments = {
        "compare": {"base": base, "head": head},
        "triage": {"commit": history.commits().filter(status="failed")["commit"][0]},
        "executions": {"series": history.flakiness().head(1)},
    }
    return lambda name, **filters: getattr(history, name)(**arguments.get(name, {}), **filters)


@pytest.mark.parametrize("name", VIEWS)
def test_a_view_has_rows_and_a_docstring_and_shows_its_own_columns(ask, name):
    view, frame = VIEWS[name], ask(name)
    assert frame.height
    assert set(view.shape.terminal) <= set(frame.columns)
    assert getattr(History, name).__doc__
    assert [*inspect.signature(getattr(History, name)).parameters][-len(view.filters) :] == [*view.filters]


@pytest.mark.parametrize(("name", "each"), FILTERED)
def test_a_filter_that_matches_nothing_leaves_nothing(ask, name, each):
    nothing = {each: "2100-01-01" if each == "since" else "nonesuch"}
    if name in ("compare", "triage"):
        with pytest.raises(ciview.UsageError, match="matches"):
            ask(name, **nothing)
    elif name == "summary":
        assert not ask(name, **nothing).filter(unit="%")["value"].count()
    elif name == "trunk":
        assert ask(name, **nothing)["state"].to_list() == ["unknown"]
    elif (name, each) == ("breakages", "since"):  # What is open is in every window.
        assert ask(name, **nothing)["open"].all()
    elif name == "costs":
        assert ask(name, **nothing)["failures"].sum() == ask(name, **nothing)["builds_lost"].sum() == 0
    elif (name, each) == ("untested", "since"):  # What stopped before the window is still untested in it.
        assert set(ask(name)["reason"]) - set(ask(name, **nothing)["reason"]) == {"no results"}
    else:
        assert ask(name, **nothing).is_empty()


@pytest.mark.parametrize("name", VIEWS)
def test_filters_that_match_everything_leave_something(ask, name):
    assert ask(name, **{each: "*" for each in VIEWS[name].filters if each in ("branch", "workflow", "config")}).height


def test_a_filter_that_a_view_does_not_take_is_refused(ask):
    refused = [(name, each) for name, view in VIEWS.items() for each in FILTERS if each not in view.filters]
    assert ("summary", "owner") in refused
    for name, each in refused:
        with pytest.raises(ciview.UsageError, match=f"{name} does not take {each}"):
            ask(name, **{each: "x"})
    assert ask("summary", owner=None).height
    with pytest.raises(TypeError, match=r"flakiness\(\) got an unexpected keyword argument 'sinse'"):
        ask("flakiness", sinse="7d")


def test_a_test_narrows_views_of_whole_jobs_to_the_configs_that_run_it(history):
    test = history.flakiness().filter(level="test")["test"][0]
    its_configs = set(history.flakiness(test=test)["config"])
    assert set(history.configs(test=test)["config"]) == its_configs < set(history.configs()["config"])


@pytest.mark.parametrize("name", TABLES)
def test_a_table_has_its_declared_columns(history, name):
    declared = {column: dtype for column, dtype in TABLES[name].shape.schema.items() if column != "extra"}
    assert dict(history.sql(f"select * exclude (project) from {name} limit 0").schema) == declared


def test_the_evidence_url_is_the_address_that_the_evidence_quotes(history):
    commits = history.commits().filter(status="failed")["commit"].head(8)
    for frame in (history.failures(), history.fixes(), history.breakages(), *map(history.triage, commits)):
        for evidence, url in frame.select("evidence", "evidence_url").unique().rows():
            assert re.findall(r"\((https://\S+)\)", evidence) == ([url] if url else [])


def test_the_manual_has_every_column_as_it_is_declared():
    written = (ROOT / "docs" / "columns.md").read_text(encoding="utf-8")
    assert written == reference(), "run: python -m ciview.report.reference > docs/columns.md"


def test_only_the_store_has_sql_on_its_tables():
    files = [path for kind in ("py", "sql") for path in (ROOT / "ciview").rglob(f"*.{kind}")]
    with_sql = [path for path in files if re.search(r"(?:from|join|into) store\.\w", path.read_text(encoding="utf-8"))]
    assert {path.relative_to(ROOT).parts[1] for path in with_sql} == {"store"}
