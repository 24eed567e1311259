from datetime import timedelta

import polars as pl
import pytest

from ciview.history import History
from tests.histories import START, load, result, sha, trunk

FLAKY = "..F...F..F" * 3


def daily(test, marks, **fields):
    """One mark a day, from Monday 2 March."""
    return [result(test, mark, day, 24 * day, **fields) for day, mark in enumerate(marks) if mark != " "]


def history(folder, *rows):
    ci = History(folder / "ci.duckdb")
    load(ci, *rows)
    return ci


@pytest.fixture(scope="module")
def ci(tmp_path_factory):
    """120 days. Builds fall on the edges of weeks and quarters."""
    folder = tmp_path_factory.mktemp("trends")
    (folder / "ciview.toml").write_text(
        '[owners]\nbroke = "ann bob"\nmended = "ann"\nnew = "bob"\ncalm = "cy"\n'
        '[[decisions]]\ntest = "new"\naction = "quarantined"\ndate = 2026-06-25\n'
    )
    return history(
        folder,
        daily("mended", FLAKY.ljust(120, ".")),
        daily("gone", FLAKY.replace("F", "X") + "..."),
        daily("broke", ("." * 58 + "T" * 6).ljust(120, ".")),
        daily("new", FLAKY.replace("F", "K").rjust(120, ".")),
        daily("calm", "." * 120),
    )


@pytest.fixture(scope="module")
def view(ci):
    return ci.long_view()


def test_weeks_and_quarters_each_cover_everything_once(view):
    periods = pl.concat([view.quarters, view.weeks])
    assert periods.filter(period="quarter").select("name", "trunk_builds", "green_builds", "red_hours").rows() == [
        ("2026 Q2", 90, 75, 14 * 24),
        ("2026 Q1", 30, 21, 9 * 24),
    ]
    totals = periods.group_by("period").agg(pl.col("builds", "builds_lost", "red_hours", "repairs").sum().round(3))
    assert totals.drop("period").unique().rows() == [(120, 24, 23 * 24, 18)]
    assert (
        periods.select((100 * pl.col("green_builds") / pl.col("trunk_builds") - pl.col("green_pct")).abs().max()).item()
        < 1e-6
    )


def test_the_newest_week_is_the_weekly_reviews(ci, view):
    week = view.weeks.row(0, named=True)
    assert [week["green_pct"], week["red_hours"]] == pytest.approx(ci.summary()["value"].head(2).to_list())


def test_a_window_cuts_its_oldest_week_short(ci):
    view = ci.long_view("10d")
    assert view.weeks.select("days", "builds").rows() == [(7, 8), (3, 3)]
    assert "This covers 10 days: too little for a trend" in str(view.verdict)
    assert str(view.flaky_balance).endswith("which leaves 1 open.")


def test_a_repair_runs_from_the_first_red_build_to_the_next_green_one(ci):
    repairs = ci.repairs()
    columns = ("last_good", "first_bad", "fixed_by", "red_builds", "repair_hours")
    assert repairs.filter(cause="breakage").select(columns).rows() == [(sha(57), sha(58), sha(64), 6, 6 * 24)]
    assert repairs.filter("open")["started_at"].item() == ci.trunk()["since"].item()
    assert ci.repairs(since=START + timedelta(days=62))["cause"][-1] == "breakage"


def test_a_stretch_with_an_unseen_start_or_end_has_no_time_to_repair(tmp_path):
    ci = history(tmp_path, daily("a", "K" * 15 + "." * 12 + "TTT"))
    assert ci.repairs().select("from_the_start", "open", "red_hours", "repair_hours").rows() == [
        (False, True, 48, None),
        (True, False, 15 * 24, None),
    ]
    assert "in 80% of its builds, against 0% in the 2 before: better." in str(ci.long_view().verdict)


def test_a_test_that_stops_running_is_not_fixed(ci, view):
    spells = ci.flaky_spells()
    assert dict(spells.select("test", "outcome").rows()) == {
        "mended": "fixed",
        "gone": "stopped_running",
        "new": "open",
    }
    assert spells.filter(test="gone")["closed_at"].item() == START + timedelta(days=32)
    assert spells.filter(test="mended")["closed_at"].item() == ci.flakiness(test="mended")["fixed_at"].item()
    assert str(view.flaky_balance) == (
        "3 opened and 2 closed, which leaves 1 open. Of those closed: 1 fixed and 1 no longer run."
    )


def test_a_relapse_is_a_new_spell(tmp_path):
    ci = history(tmp_path, trunk("a", FLAKY + "." * 100 + FLAKY))
    assert ci.flaky_spells()["outcome"].to_list() == ["open", "came_back"]


def test_the_scorecard_counts_for_each_owner(ci):
    columns = ("owner", "tests", "builds_lost", "previous_builds_lost", "flaky", "flaky_opened", "quarantined")
    assert ci.scorecard(since="50d").select(columns).rows() == [
        ("bob", 2, 9, 6, 1, 1, 1),
        ("ann", 2, 0, 10, 0, 0, 0),
        ("cy", 1, 0, 0, 0, 0, 0),
        ("none", 0, 0, 4, 0, 0, 0),
    ]
    whole = ci.scorecard(owner="ann")  # The history does not reach back over the 13 weeks before.
    assert whole.select("longest_broken_hours", "previous_builds_lost").rows() == [(6 * 24, None)]


def test_the_verdict_says_when_there_is_too_little(tmp_path):
    ci = history(tmp_path, daily("a", ".      " * 6))
    assert "In the whole history trunk was green at first try in 6 of 6 builds." in str(ci.review().verdict)
    view = ci.long_view()
    assert str(view.verdict) == "Trunk had 3 builds in the last 2 weeks and 2 in the 2 before: too few to compare."
    assert view.scorecard.is_empty()  # Nothing has an owner.


def test_where_trunk_is_never_green_single_breakages_show_the_repairs(tmp_path):
    view = history(tmp_path, daily("always", "K" * 40), daily("b", "." * 15 + "T" * 6 + "." * 19)).long_view()
    assert (
        str(view.trunk_repairs) == "Trunk has been red ever since the history began on 2 Mar 2026, through 40 builds."
    )
    assert "Not one of trunk's 29 builds in the last 4 weeks was green" in str(view.verdict)
    assert str(view.breakage_repairs) == (
        "Breakages with a known start were repaired once, too few to give a typical time. 1 breakage is still open."
    )


def test_it_says_when_reports_have_stopped(tmp_path):
    jobs = [{name: value for name, value in row.items() if name != "test"} for row in daily(None, " " * 30 + FLAKY * 2)]
    ci = history(tmp_path, daily("a", FLAKY))
    load(ci, jobs)
    assert "No job has left a test report since the week to 3 Apr 2026" in str(ci.long_view().flaky_balance)
