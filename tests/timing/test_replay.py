"""`replay` on small histories whose answers are planted."""

import json
from datetime import timedelta
from random import Random

import pytest
from typer.testing import CliRunner

from ciview import UsageError
from ciview.cli import app
from ciview.history import History
from ciview.review.best_change import best_change
from tests.histories import START, load, result, trunk

FLAKY = "." * 9 + "F"


def job(commit, mark, name="linux", minute=0, **fields):
    """It takes half an hour."""
    time = START + timedelta(hours=5 * commit, minutes=minute)
    return result(None, mark, commit, job=name, time=time.isoformat(), duration_s=1800, queued_s=0, **fields)


def jobs(marks, name="linux", **fields):
    return [job(commit, mark, name, **fields) for commit, mark in enumerate(marks)]


def again(marks, mark, minute=200, name="linux", **fields):
    """Another try of each job that failed."""
    return [job(commit, mark, name, minute, **fields) for commit, first in enumerate(marks) if first != "."]


def retried(test, marks, outcomes):
    """A test that is retried once in its job, with these outcomes by turns."""
    failed = [commit for commit, mark in enumerate(marks) if mark != "."]
    retries = [result(test, outcomes[n % len(outcomes)], commit, attempt=2) for n, commit in enumerate(failed)]
    return [row | {"duration_s": 360} for row in (*trunk(test, marks, attempt=1), *retries)]


def tried(ci, **arguments):
    (row,) = ci.replay(**arguments).to_dicts()
    return row


def interval(row, name):
    return row[f"{name}_low"], row[name], row[f"{name}_high"]


def holds(row, name, truth, width):
    low, _, high = interval(row, name)
    return low <= truth <= high and high - low <= width


@pytest.fixture(scope="module")
def quarantinable(tmp_path_factory):
    """`a` flakes ten times, once beside `b`, and is broken for five commits, in two of which `b` is too."""
    ci = History(tmp_path_factory.mktemp("replay") / "ci.duckdb")
    load(ci, trunk("a", FLAKY * 10 + "...KKKKK......"), trunk("b", "." * 19 + "F" + "." * 86 + "TT......"))
    return ci


def test_a_quarantine_wins_the_builds_that_only_its_tests_lost_and_hides_what_only_they_caught(quarantinable):
    one, both = (tried(quarantinable, quarantine=tests) for tests in ("a", ["a", "b"]))
    assert (one["policy"], one["builds"], one["builds_lost"]) == ("quarantine a", 114, 15)
    assert (one["builds_won"], one["real_failures_hidden"]) == (9, 3)
    assert (both["policy"], both["builds_won"], both["real_failures_hidden"]) == ("quarantine 2 tests", 10, 5)
    assert tried(quarantinable, quarantine="*") == both


def test_what_the_history_cannot_support_is_null(quarantinable):
    row = tried(quarantinable, retry_tests=1)
    assert interval(row, "builds_won") == interval(row, "real_failures_hidden") == (None, None, None)
    assert (row["retries_seen"], row["evidence"][:12]) == (0, "Not measured")
    assert interval(tried(quarantinable, quarantine="a"), "hours_added") == (None, None, None)


def test_the_window_picks_the_builds(quarantinable):
    row = tried(
        quarantinable, quarantine="a", since=START + timedelta(hours=5 * 50), until=START + timedelta(hours=498)
    )
    assert (row["builds"], row["builds_lost"], row["builds_won"]) == (50, 5, 5)


def test_the_standard_list_has_the_best_first_and_each_policy_s_own_figures(quarantinable):
    rows = History(quarantinable.path).replay().to_dicts()
    assert [row["policy"] for row in rows] == [
        "retry failed jobs once",
        "quarantine a",
        "retry failed tests once",
        "retry failed tests twice",
    ]
    assert rows[0] == tried(quarantinable, retry_jobs=1)
    assert quarantinable.sql("select * exclude (project) from replay").to_dicts() == rows


@pytest.mark.parametrize(
    ("arguments", "says"),
    [
        ({"quarantine": ["a", "aa"]}, "no test in the history matches 'aa'; did you mean 'a'"),
        ({"quarantine": []}, "list of tests is empty"),
        ({"drain": "gpu-1"}, "names no runner"),
        ({"retry_jobs": 0}, "1 to 10 times, not 0"),
        ({"retry_tests": "2"}, "1 to 10 times, not '2'"),
    ],
)
def test_a_wrong_policy_is_refused(quarantinable, arguments, says):
    with pytest.raises(UsageError, match=says):
        quarantinable.replay(**arguments)


def test_the_command_takes_a_combination(quarantinable):
    def show(*words):
        return CliRunner().invoke(app, ["show", *words, "--db", str(quarantinable.path), "--format", "json"])

    (row,) = json.loads(show("replay", "--retry-jobs", "2", "--quarantine", "a", "--quarantine", "b").stdout)
    assert (row["policy"], row["builds_won"]) == ("retry failed jobs twice and quarantine 2 tests", 10)
    refused = show("costs", "--retry-jobs", "2")
    assert "costs does not take --retry-jobs" in f"{refused.output}{refused.exception}"


def test_the_best_change_is_named_with_its_price_and_risk(quarantinable):
    assert str(best_change(quarantinable.replay(quarantine="a"))).startswith(
        "The change that would win the most builds is to quarantine a. It would have won 9"
    )
    assert "machine time is not measured. It would have hidden a real failure in 3 builds" in str(
        best_change(quarantinable.replay(quarantine="a"))
    )
    assert "bugs that come and go" in str(best_change(quarantinable.replay()))
    for nothing in ({"quarantine": "b"}, {"retry_tests": 1}, {"branch": "none"}):
        assert not best_change(quarantinable.replay(**nothing))


def test_each_test_has_its_own_chance_and_retries_in_force_do_not_count_again(ci):
    marks = "....F" * 40
    load(ci, retried("lucky", marks, "...F"), [row | {"job": "mac"} for row in retried("stuck", marks[2:], "FFFFFFF.")])
    assert interval(tried(ci, retry_tests=1), "builds_won") == (0, 0, 0)
    lucky, stuck = (tried(ci, retry_tests=2, config=config) for config in ("linux", "mac"))
    assert lucky["retries_seen"] == 80
    assert lucky["builds_won"] / 10 > 0.55  # Of its ten failures of both attempts.
    assert stuck["builds_won"] / 35 < 0.3


def test_retries_that_a_report_leaves_out_are_still_in_force(ci):
    rows = retried("a", "....F" * 21, ".F")
    load(ci, [row for row in rows if (row["attempt"], row["status"]) != (2, "failed")])
    row = tried(ci, retry_tests=1)
    assert (row["builds_lost"], row["builds_won_high"]) == (10, 0)
    assert "11 of 21 retries" in row["evidence"]


def test_a_breakage_passes_no_retry_but_costs_every_one(ci):
    marks = "." * 20 + "K" * 6 + "." * 20
    load(ci, jobs(marks))
    row = tried(ci, retry_jobs=3)
    assert (row["builds_lost"], row["builds_won"], row["real_failures_hidden"]) == (6, 0, 0)
    assert holds(row, "hours_added", 6 * 3 * 0.5, 5)
    assert "more machine time" not in str(best_change(ci.replay()))


def test_a_retry_takes_the_place_of_a_person_s_rerun(ci):
    marks = FLAKY * 30
    load(ci, jobs(marks, run_attempt=1), again(marks, ".", run_attempt=2))
    row = tried(ci, retry_jobs=1)
    assert holds(row, "builds_won", 30, 4)
    assert holds(row, "hours_added", 0, 5)
    assert row["retries_seen"] == 30


@pytest.mark.parametrize("attempt", ["job_attempt", "run_attempt"])
def test_a_job_s_automatic_retry_is_not_won_again(ci, attempt):
    marks = FLAKY * 10
    load(ci, jobs(marks, **{attempt: 1}), again(marks, ".", minute=30, **{attempt: 2}))
    row = tried(ci, retry_jobs=2)
    assert interval(row, "builds_won") == interval(row, "hours_added") == (0, 0, 0)


def test_with_no_retries_seen_a_job_s_next_runs_give_its_chance(ci):
    random = Random(1)
    load(ci, jobs(marks := ["F" if random.random() < 0.2 else "." for _ in range(400)]))
    row = tried(ci, retry_jobs=1)
    assert holds(row, "builds_won", 0.8 * marks.count("F"), 30)
    assert row["retries_seen"] == 0
    assert "stand in" in row["evidence"]


def test_a_build_is_won_only_if_all_of_it_would_be_green(ci):
    marks = FLAKY * 20
    cancelled = [row | {"status": "cancelled"} if n < 50 else row for n, row in enumerate(jobs("." * 200, "mac"))]
    load(ci, jobs(marks), cancelled, jobs("." * 150 + FLAKY * 5, "windows"))
    assert tried(ci, retry_jobs=5)["builds_won"] == 15
    assert tried(ci, retry_jobs=5, config="linux")["builds_won"] == 10


def behind(marks, own=".", name="e2e", waits="s", **fields):
    """Two hours that follow `linux` where it passed, with these outcomes by turns."""
    outcomes = [own[n % len(own)] if mark == "." else waits for n, mark in enumerate(marks)]
    rows = [job(n, mark, name, 30, **fields) for n, mark in enumerate(outcomes) if mark]
    return [row | {"duration_s": None if row["status"] == "skipped" else 7200} for row in rows]


@pytest.mark.parametrize("waits", ["s", None])
def test_a_job_that_waited_behind_a_failure_runs_once_it_is_over(ci, waits):
    marks = FLAKY * 12
    never, at_times = behind(marks, "s", "deploy"), behind(marks, "..s", "docs")
    load(ci, jobs(marks), behind(marks, waits=waits), never, at_times)
    row = tried(ci, retry_jobs=1)
    assert row["builds_won"] == 12
    assert holds(row, "hours_added", 12 * (0.5 + 2), 12)
    assert "In 12 runs, jobs waited" in row["evidence"]


def test_a_job_that_waited_may_fail_and_the_policy_helps_it_too(ci):
    marks = "....F" * 60
    load(ci, jobs(marks), trunk("a", marks), behind(marks, "..X"))
    assert holds(quarantine := tried(ci, quarantine="a"), "builds_won", 60 * 2 / 3, 20)
    assert holds(quarantine, "hours_added", 60 * 2, 25)
    assert holds(tried(ci, retry_jobs=1, config="linux"), "builds_won", 60 * 2 / 3, 20)
    assert holds(tried(ci, retry_jobs=5), "builds_won", 60 + 80, 25)


def test_a_job_goes_on_waiting_behind_a_breakage(ci):
    marks = "." * 20 + "K" * 6 + "." * 20
    load(ci, jobs(marks), behind(marks))
    assert tried(ci, retry_jobs=1)["hours_added"] == pytest.approx(6 * 0.5, abs=0.3)


def test_a_job_that_a_person_s_rerun_started_is_not_paid_for_twice(ci):
    marks = FLAKY * 12
    reruns = again(marks, ".", run_attempt=2), again(marks, ".", 230, "e2e", run_attempt=2)
    load(ci, jobs(marks, run_attempt=1), behind(marks, run_attempt=1), *reruns)
    row = tried(ci, retry_jobs=1)
    assert row["builds_won"] == 12
    assert holds(row, "hours_added", 0, 3)


def test_a_retry_that_is_on_record_is_taken_as_it_fell(ci):
    """The first ten failures pass a re-run. The last ten fail it, and pass the next."""
    marks, stuck = FLAKY * 20, "." * 100 + FLAKY * 10
    reruns = again(marks[:100], ".", run_attempt=2), again(stuck, "F", 100, run_attempt=2)
    load(ci, jobs(marks, run_attempt=1), *reruns, again(stuck, ".", run_attempt=3))
    half = START + timedelta(hours=499)
    assert tried(ci, retry_jobs=1, until=half)["builds_won"] == 10
    once, twice = (tried(ci, retry_jobs=times, since=half) for times in (1, 2))
    assert (once["builds_won"], twice["builds_won"]) == (0, 10)
    assert once["builds_won_high"] > 0  # Half of all first retries passed, so another throw might have.


def test_next_runs_do_not_outweigh_plenty_of_real_retries(ci):
    """Twelve re-runs all failed. Sixty other failures were left alone, and the next run passed."""
    marks = FLAKY * 72
    load(ci, jobs(marks, run_attempt=1), again(marks[:120], "F", run_attempt=2))
    assert tried(ci, retry_jobs=1)["builds_won"] < 20
    assert tried(ci, retry_jobs=1, until=START + timedelta(hours=599))["builds_won"] == 0


def test_a_rerun_that_passed_after_an_outage_does_not_speak_for_a_prompt_retry(ci):
    """Eight builds fail in a row, and are all re-run when it is over."""
    marks = "." * 20 + "D" * 8 + "." * 20
    reruns = [job(n, ".", minute=300 * (28 - n) - 60, run_attempt=2) for n in range(20, 28)]
    load(ci, jobs(marks, run_attempt=1), reruns)
    row = tried(ci, retry_jobs=1)
    assert row["retries_seen"] == 1
    assert row["builds_won"] <= 3


def test_the_best_change_says_when_it_rests_on_next_runs(ci):
    marks = FLAKY * 12
    load(ci, jobs(marks, run_attempt=1))
    assert "With no retries to go by, that rests on" in str(best_change(ci.replay()))
    load(ci, again(marks[:20], ".", run_attempt=2))
    assert "With few retries to go by" in str(best_change(ci.replay()))
    load(ci, again(marks, ".", run_attempt=2)[2:])
    assert "retry failed jobs once" in (said := str(best_change(ci.replay())))
    assert "to go by" not in said


def test_draining_wins_a_runner_s_excess_and_not_its_share_of_common_trouble(ci):
    rows = [job(n, "D" if n % 16 == 0 else "X" if n % 25 == 1 else ".", runner=f"box-{n % 4}") for n in range(320)]
    load(ci, rows, jobs("." * 320, "mac", runner="mac-1"))
    assert holds(tried(ci, drain="box-0"), "builds_won", 19, 6)
    assert interval(tried(ci, drain="box-1"), "builds_won") == (0, 0, 0)
    assert "drain box-0" in ci.replay()["policy"]
    alone = tried(ci, drain="mac-*")
    assert (alone["builds_won"], alone["evidence"]) == (None, "Not measured: no other runner has run mac.")


def test_a_history_with_no_failure_has_nothing_to_win(ci):
    load(ci, jobs("." * 5))
    assert ci.replay().select("builds_won_high", "hours_added_high").unique().rows() == [(0, 0)]
    assert not best_change(ci.replay())
