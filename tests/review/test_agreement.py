"""Numbers that one page shows twice, or two pages once each, agree: on the demo, and on sparse histories."""

import random
import re

import polars as pl
import pytest

from ciview import charts
from ciview.history import History
from ciview.report.readable import readable
from ciview.views import VIEWS
from tests.histories import load, result

SPARSE = {"twice a week": 84, "nightly": 24}


def sparse(hours):
    """Flakes, a bad runner and a breakage whose words change. A build's second job begins hours after its first."""
    chance, rows = random.Random(hours), []
    for n in range(60):
        runner = chance.choice("pqrs")
        marks = {
            "flaky": chance.choice("F....."),
            "disk": "D" if runner == "p" else ".",
            "broken": "." if n < 50 else "K" if n < 56 else "T",
        }
        for test, mark in marks.items():
            late = test != "disk"
            where = {"job": "late" if late else "early", "runner": "z" if late else runner}
            rows.append(result(test, mark, n, hours * n + 9 * late, **where))
    return rows


@pytest.fixture(scope="module", params=["demo", *SPARSE])
def history(request, tmp_path_factory):
    if request.param == "demo":
        return History(request.getfixturevalue("home") / "data/demo/demo.duckdb")
    ci = History(tmp_path_factory.mktemp("sparse") / "ci.duckdb")
    load(ci, sparse(SPARSE[request.param]))
    return ci


@pytest.fixture(scope="module", params=["7d", "12w"])
def review(request, history):
    return history.review(request.param)


def test_a_fix_and_its_breakage_have_one_start_and_todays_message(history, review):
    fixes = history.fixes(**review.period).filter(cause="breakage")
    assert fixes.select("title", "first_seen").rows() == review.broken.select("title", "started_at").rows()
    newest = history.failures(test=review.broken["test"].item()).filter("trunk").row(0, named=True)
    assert fixes["cluster"].to_list() == [newest["cluster"]]


def test_the_bars_and_their_sentence_cover_the_same_builds(review):
    bars = charts.build_bars(review.trunk_builds).data
    green, whole = map(int, re.search(r"first try in (\d+) of (\d+)", str(review.verdict)).groups())
    assert (bars.filter(outcome="green")["builds"].sum(), bars["builds"].sum()) == (green, whole)
    assert review.period_summary.select("part", "whole").row(0) == (green, whole)
    assert sum(map(int, re.findall(r"(\d+) to ", str(review.verdict)))) == whole - green


def test_no_row_loses_more_builds_than_the_page(history, review):
    lost = review.builds.filter(~pl.col("first_try_green")).height
    assert review.period_summary.filter(figure="builds lost")["value"].item() == lost
    for view in ("fixes", "flakiness", "clusters", "breakages", "costs"):
        assert 0 < getattr(history, view)(**review.period)["builds_lost"].max() <= lost, view
    fixes = history.fixes(**review.period)
    assert (fixes["builds_won_back"] <= fixes["builds_lost"]).all()
    assert fixes["builds_won_back"].sum() <= lost


def test_a_cause_loses_only_builds_that_it_hit(history, review):
    costs = history.costs(**review.period)
    assert (costs["builds_lost"] <= costs["builds_hit"]).all()
    by_cause = review.period_summary.drop_nulls("cause").select("cause", "value")
    assert dict(costs.select("cause", "builds_lost").rows()) == dict(by_cause.rows())


def test_a_rate_shows_its_own_counts_and_labels_its_interval(review):
    shown = readable(review.flaky, VIEWS["flakiness"].shape)["flake rate (95% interval)"]
    assert len(shown)
    for cell in shown:
        rate, part, whole = map(float, re.fullmatch(r"([\d.]+)% \(.+ to .+\), (\d+) of (\d+)", cell).groups())
        assert rate == pytest.approx(100 * part / whole, abs=0.5)


def test_the_runners_that_fixes_blame_are_the_suspects(history):
    blamed = history.fixes(since="12w")["fix"].str.extract(r"^runner (.+?): ").drop_nulls()
    assert len(blamed)
    assert set(blamed) == set(history.runners(since="12w").filter("suspect", kind="runner")["runner"])


@pytest.mark.parametrize("column", ["flaky_from", "first_flake_commit"])
def test_a_test_first_flaked_at_a_commit_at_which_it_failed(history, column):
    named = history.flakiness().filter(level="test").select("test", "config", commit=column).drop_nulls()
    assert named.height
    assert named.join(history.failures().filter(cause="flake"), named.columns, how="anti").is_empty()
