import pytest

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
    assert (view.jobs_of().height, view.jobs_of("nonesuch").height) == (2, 0)
    assert not view.waste_verdict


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


def test_without_durations_nothing_is_measured(ci):
    load(ci, trunk("a", "..F."))
    view = time_view(ci)
    assert all(str(each).startswith("Not measured: ") for each in (view.wait_verdict, view.spend_verdict))
    assert not any((view.wait_parts, view.holdup_advice, view.shard_balance, view.waste_verdict, view.step_news))
    assert all(each.is_empty() for each in (view.spend(), view.waits, view.weeks, view.holdups, view.jobs_of()))
    assert ci.summary().tail(2)["value"].count() == 0
