import polars as pl
import pytest

from ciview import UsageError
from ciview.review.time_view import TimeView
from tests.histories import load, sha, trunk
from tests.timing.jobs import DAY, configure, github_run, job


def time_view(ci, since=None, **filters):
    return TimeView(ci.window(since), filters, ci._view)


@pytest.fixture
def fortnight(ci):
    """Two builds a day, whose first shard takes 20 minutes and then 30; and a nightly one, which nobody waits for."""
    configure(ci, '[prices]\n"*" = 2\n')
    rows = [job("nightly", 10 * DAY, 300, commit=99, event="schedule")]
    for n in range(29):
        start = n * DAY // 2
        rows += [job("test 1/2", start, 20 if n < 14 else 30, commit=n), job("test 2/2", start, 10, commit=n)]
    load(ci, rows)
    return ci


def test_the_sentences_give_the_week_against_the_one_before(fortnight):
    view = time_view(fortnight)
    assert "30m 0s over 15 builds, against 20m 0s the week before" in str(view.wait_verdict)
    assert str(view.spend_verdict) == (
        "This week jobs took 15.0 h, costing 30.00; the week before they took 7.0 h, costing 14.00."
    )
    assert view.weeks.select("builds", "median_s", "p90_s").rows() == [(14, 1200, 1200), (15, 1800, 1800)]
    assert view.holdups.select("config", "ended_last", "saving_s").rows() == [("test", 15, 1200)]
    assert "from 10m 0s to 30m 0s. Even ones would end 10m 0s sooner" in str(view.shard_balance)
    assert view.jobs_of(sha(20)[:8]).select("job", "on_path").rows() == [("test 1/2", True), ("test 2/2", False)]
    assert view.jobs_of().height == 2
    assert not any((view.waste_verdict, view.narrowing))


def test_an_unknown_build_is_refused(fortnight):
    with pytest.raises(UsageError, match="no build of this window matches 'nonesuch'"):
        time_view(fortnight).jobs_of("nonesuch")


def test_a_config_narrows_all_but_the_waits_and_the_timeline(fortnight):
    load(fortnight, job("lint", 14 * DAY, 1, commit=28))
    view = time_view(fortnight, config="lint")
    assert (set(view.jobs["config"]), view.holdups.height, view.jobs_of().height) == ({"lint"}, 0, 3)
    assert "30m 0s over 1 build that ran the config lint" in str(view.wait_verdict)
    assert str(view.spend_verdict) == "This week jobs of the config lint took 1.0 min, costing 0.03."
    assert "whole builds" in str(view.narrowing)


def test_an_owner_has_a_share_of_the_hours_but_not_of_the_wait(fortnight):
    configure(fortnight, '[owners]\nnightly = "ann"\n')
    view = time_view(fortnight, owner="ann")
    assert str(view.spend_verdict) == "This week ann's share of jobs took 5.0 h."
    assert "15 builds in the whole project" in str(view.wait_verdict)


def test_a_price_that_matches_nothing_is_told(fortnight):
    configure(fortnight, "[prices]\nnonesuch = 2\n")
    assert "No price matches these jobs" in str(time_view(fortnight).spend_verdict)
    assert fortnight.summary().tail(1).select("value", "detail").row(0) == (None, "no price matches 31 jobs")


def test_hours_that_are_not_held_do_not_pass_for_a_saving(ci):
    load(
        ci,
        [job(name, 60 + n * DAY, None if name == "b" and n > 7 else 60, commit=n) for n in range(16) for name in "ab"],
    )
    github_run(ci, 99, 12 * DAY, 12 * DAY + 60)
    missing = "8 jobs with no duration and 1 run with no jobs held"
    assert str(time_view(ci).spend_verdict).endswith(f"That leaves out {missing} this week.")
    details = dict(ci.summary().select("figure", "detail").rows())
    assert details["machine time"] == f"in 8 jobs; leaves out {missing}"
    assert details["median wait"] == "not known for this window's 8 builds"


def test_small_amounts_are_in_minutes_and_an_idle_week_is_no_comparison(ci):
    load(ci, job("a", 0, 5), job("a", 20 * DAY, 10, "failed", 1), job("b", 20 * DAY, 12, commit=1))
    view = time_view(ci)
    assert str(view.spend_verdict) == "This week jobs took 22 min."
    assert str(view.waste_verdict).startswith("2.0 min (9.1%) bought nothing: 2.0 min on jobs that ran on")


def test_a_re_run_that_is_not_held_is_told_in_a_whole_sentence(ci):
    github_run(ci, 1, 0, 30, [("a", 5, "failure", {"x": 25})], conclusion="failure")
    github_run(ci, 1, 40, 70, attempt=2)
    view = time_view(ci)
    assert str(view.waste_verdict).startswith("No time is known to have been wasted, but that leaves out the re-runs")
    assert view.jobs_of(sha(1)).select("started", "ended").rows() == [(5, 30)]
    assert "took 1h 10m 0s. Minutes count from its trigger. It ended with a re-run" in str(
        view.timeline_caption(sha(1))
    )


def test_a_first_try_that_is_not_held_is_told(ci):
    load(ci, job("a", 0, 5), job("b", 30, 10, run_attempt=2), job("c", 40, 10, run_attempt=2))
    view = time_view(ci)
    assert "In 1 build a job was re-run whose first try is not held" in str(view.wait_parts)
    assert str(view.waste_verdict).endswith("That leaves out 1 job of re-runs that may not have run before.")


def test_tests_say_which_jobs_they_cover(ci):
    load(ci, [job("unit", n, 60, "passed" if n else "failed", n) for n in range(4)])
    load(ci, {key: value for key, value in job("unit", 0, 1, "failed", test="t").items() if key != "queued_s"})
    view = time_view(ci)
    assert "1 of 4 jobs (25%). No job that passed left any." in str(view.test_coverage)
    assert view.tests.select("test", pl.col("total_s").round()).rows() == [("t", 60)]
    assert "previous_hours" not in view.tests.columns


def test_the_summary_ends_with_the_same_figures(fortnight):
    rows = fortnight.summary().tail(3)
    assert rows.select("figure", "value", "previous").rows() == [
        ("median wait", 30, 20),
        ("machine time", 15, 7),
        ("cost of machine time", 30, 14),
    ]
    assert fortnight.summary(since="8d").filter(figure="machine time")["previous"].item() is None


def test_shards_that_take_turns_at_being_slow_are_in_balance(ci):
    load(ci, [job(f"t {k + 1}/2", 60 * n, 10 + 10 * ((n + k) % 2), commit=n) for n in range(6) for k in range(2)])
    assert str(time_view(ci).shard_balance) == "No config's shards are out of balance."


def test_a_step_that_grew_is_named_and_one_that_hung_once_is_not(ci):
    for n, day in enumerate((0, 2, 4, 9, 11, 14)):
        steps = {"compile": 10 if day < 7 else 18, "test": 100 if day == 11 else 5}
        github_run(ci, n + 1, day * DAY, day * DAY + 200, [("build", day * DAY, "success", steps)])
    assert str(time_view(ci).step_news) == "The step compile of build went from 10m 0s to 18m 0s on average."
    assert time_view(ci).no_slower_steps.startswith("No step grew")
    assert time_view(ci, "2d").no_slower_steps.startswith("Not measured")


def test_without_durations_nothing_is_measured(ci):
    load(ci, trunk("a", "..F."))
    view = time_view(ci)
    assert all(str(each).startswith("Not measured: ") for each in (view.wait_verdict, view.spend_verdict))
    assert not any((view.wait_parts, view.holdup_advice, view.shard_balance, view.waste_verdict, view.step_news))
    assert all(each.is_empty() for each in (view.spend(), view.waits, view.weeks, view.holdups, view.jobs_of()))
    assert ci.summary().tail(2)["value"].count() == 0
