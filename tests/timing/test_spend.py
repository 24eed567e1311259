import polars as pl
import pytest

import ciview
from tests.histories import load
from tests.timing.jobs import DAY, configure, github_run, job

WASTE = "wasted_hours rerun_hours timed_out_hours superseded_hours after_loss_hours"


def minutes(ci, columns, by="config", **filters):
    rows = ci.spend(by, **filters).with_columns((pl.col("^.*hours$") * 60).round(2))
    return {name: tuple(rest) for name, *rest in rows.select("name", *columns.split()).rows()}


def test_each_minute_is_wasted_in_one_way(ci):
    own = {"pr": 7, "branch": "topic"}
    load(
        ci,
        job("lint", 0, 10, "failed", **own),
        job("test", 0, 60, **own),
        job("docs", 0, 40, "cancelled", **own),
        job("lint", 40, 10, commit=1, **own),
        job("lint", 70, 10, "failed", run_attempt=2, **own),
    )
    assert minutes(ci, WASTE) == {"test": (50, 0, 0, 20, 30), "docs": (40, 0, 0, 40, 0), "lint": (10, 10, 0, 0, 0)}
    assert ci.spend()["rerun_hours"].sum() == ci.costs()["rerun_hours"].sum()


def test_a_newer_commit_of_trunk_supersedes_only_what_it_cancels(ci):
    load(ci, job("a", 0, 60), job("b", 0, 30, "cancelled"), job("a", 30, 5, commit=1), job("c", 30, 5, "cancelled", 1))
    assert minutes(ci, "wasted_hours superseded_hours") == {"a": (0, 0), "b": (30, 30), "c": (0, 0)}


def test_what_ran_beside_a_failure_that_a_re_run_mended_was_of_use(ci):
    load(ci, job("a", 0, 10, "failed"), job("b", 0, 60), job("a", 70, 10, run_attempt=2))
    github_run(ci, 1, 100, 160, [("a", 100, "failure", {"x": 10}), ("b", 100, "success", {"x": 60})], 1, "failure")
    github_run(ci, 1, 170, 180, attempt=2)
    assert ci.spend()["after_loss_hours"].sum() == 0


def test_re_runs_whose_jobs_are_not_held_did_not_cost_nothing(ci):
    configure(ci, '[prices]\n"*" = 2\n')
    github_run(ci, 1, 0, 30, [("a", 0, "failure", {"x": 30})], conclusion="failure")
    assert (ci.spend()["rerun_hours"].item(), set(ci.costs()["rerun_cost"])) == (0, {0})
    github_run(ci, 1, 40, 70, attempt=2)
    assert (ci.spend()["rerun_hours"].item(), set(ci.costs()["rerun_cost"])) == (None, {None})


@pytest.mark.parametrize("queued", [0, None])
def test_a_job_that_waited_for_a_re_run_is_not_known_to_have_run_before(ci, queued):
    again = {"run_attempt": 2, "queued": queued}
    load(
        ci, job("lint", 0, 5), job("build", 60, 10, **again), job("docs", 60, 20, **again), job("e2e", 70, 90, **again)
    )
    load(ci, job("slow start", 80, 3, run_attempt=2, queued=20))
    found = minutes(ci, "rerun_hours unsure_hours wasted_hours")
    assert (found["lint"], found["build"], found["slow start"]) == ((0, 0, 0), (10, 0, 10), (3, 0, 3))
    assert found["e2e"] == (90, 90, 0)
    on_reruns = ci.summary().filter(figure="machine time on re-runs")["value"][0]
    assert round(ci.costs()["rerun_hours"].sum(), 6) == on_reruns == 2.05


def test_copies_from_an_unknown_attempt_are_not_re_runs(ci):
    github_run(ci, 1, 60, 70, [("a", 0, "success", {"x": 30}), ("b", 60, "success", {"x": 10})], attempt=3)
    assert minutes(ci, "hours rerun_hours") == {"a": (30, 0), "b": (10, 10)}


def test_a_table_may_say_that_a_job_timed_out(ci):
    load(ci, job("a", 0, 60, "Timed out"), job("b", 0, 60, "failed"))
    load(ci, {key: value for key, value in job("b", 0, 1, "timeout", test="t").items() if key != "queued_s"})
    assert minutes(ci, "timed_out_hours") == {"a": (60,), "b": (0,)}


def test_waste_that_needs_start_times_is_null_without_them(ci):
    load(ci, job("a", 0, 10, "failed", time=None), job("a", 0, 10, run_attempt=2, time=None))
    assert minutes(ci, WASTE) == {"a": (None, 10, 0, None, None)}


def test_steps_have_the_waste_of_their_own_minutes(ci):
    jobs = [("a", 0, "timed_out", {"hang": 30}), ("b", 0, "success", {f"get {'a' * 40}": 20, "test": 40})]
    github_run(ci, 1, 0, 60, jobs, conclusion="failure")
    found = minutes(ci, "hours timed_out_hours after_loss_hours", "step")
    assert found == {"test": (40, 0, 30), "hang": (30, 30, 0), "get …": (20, 0, 0)}


def test_a_cost_is_null_without_a_price(ci):
    load(ci, job("a", 0, 60, "failed"), job("a", 70, 60, run_attempt=2), job("b", 0, 30))
    for prices, a, b in (("", None, None), ("[prices]\nnonesuch = 2\n", 120, 30)):
        configure(ci, prices)
        assert minutes(ci, "cost wasted_cost unpriced_hours") == {"a": (None, None, a), "b": (None, None, b)}
        assert ci.costs()["rerun_cost"].count() == ci.summary().filter(unit="money")["value"].count() == 0
    configure(ci, "[prices]\na = 2\n")
    assert minutes(ci, "cost wasted_cost unpriced_hours") == {"a": (4, 2, 0), "b": (None, None, 30)}
    assert minutes(ci, "cost unpriced_hours", "workflow") == {"none": (4, 30)}


def test_the_window_before_counts_only_where_the_history_covers_it(ci):
    load(
        ci, [job(name, day * DAY, 10 + day, commit=day) for name, day in (("old", 0), ("old", 3), ("a", 4), ("a", 14))]
    )
    load(ci, job("new", 13 * DAY, 5, commit=13), job("untimed", 13 * DAY, None, commit=13))
    columns = "hours previous_hours mean_s previous_mean_s"
    assert minutes(ci, columns, since="7d") == {
        "a": (24, 14, 24 * 60, 14 * 60),
        "new": (5, 0, 300, None),
        "old": (0, 23, None, 690),
        "untimed": (None, None, None, None),
    }
    assert minutes(ci, "previous_hours", since="7d", config="new") == {"new": (0,)}
    assert ci.spend(since="8d")["previous_hours"].count() == ci.spend()["previous_hours"].count() == 0


def test_owners_share_a_job_by_their_tests_time(ci):
    configure(ci, '[owners]\n"db*" = "ann"\n"ui*" = "bob"\nlint = "bob"\n')
    tests = [job("unit", 0, length, test=test) for test, length in (("db1", 10), ("db2", 20), ("ui1", 10))]
    load(ci, job("unit", 0, 60), job("lint", 0, 5), job("docs", 0, 2))
    load(ci, [{key: value for key, value in row.items() if key != "queued_s"} for row in tests])
    assert minutes(ci, "hours times", "owner") == {"ann": (45, 1), "bob": (20, 2), "none": (2, 1)}
    assert minutes(ci, "hours", "owner", owner="ann") == {"ann": (45,)}
    assert minutes(ci, "hours wasted_hours", "test", owner="ann") == {"db2": (20, None), "db1": (10, None)}


def test_a_runner_with_no_pool_keeps_its_name(ci):
    load(ci, [job("a", n, 1, commit=n, runner=runner) for n, runner in enumerate(["gpu-1", "gpu-1", "gpu-2", None])])
    assert minutes(ci, "times", "runner") == {"gpu-1": (2,), "gpu-2": (1,), "none": (1,)}


def test_an_unknown_grouping_is_refused(ci):
    load(ci, job("a", 0, 1))
    with pytest.raises(ciview.UsageError, match="cannot be by 'colour'; it can be by config, step"):
        ci.spend("colour")


@pytest.mark.parametrize("by", ["config", "step", "workflow", "runner", "owner"])
def test_totals_of_the_demo_equal_plain_sql(home, by):
    demo = ciview.History(home / "data/demo/demo.duckdb")
    spent = demo.spend(by)
    assert spent["hours"].sum() == pytest.approx(demo.sql("select sum(duration_s) / 3600 from jobs").item())
    assert spent["rerun_hours"].sum() == pytest.approx(demo.costs()["rerun_hours"].sum())
    assert (spent["wasted_hours"] <= spent["hours"]).all()
    assert spent.height < 20  # Not a row for each of GitHub's machines.
