import random

import polars as pl
import pytest

from ciview.timing.waits import build_jobs
from tests.histories import load, sha
from tests.timing.jobs import DAY, at, configure, github_run, job


def minutes(ci, columns, **filters):
    return ci.waits(**filters).reverse().with_columns(pl.col("^.*_s$") / 60).select(columns.split()).rows()


def test_queueing_is_counted_along_the_path_and_not_beside_it(ci):
    load(ci, job("build", 2, 10, queued=2), job("test", 15, 20, queued=3), job("lint", 25, 5, "failed", queued=25))
    assert minutes(ci, "wait_s first_failure_s queued_s rerun_s last_job saving_s") == [(35, 30, 5, 0, "test", 5)]


def test_a_re_run_days_later_is_mostly_idle(ci):
    load(ci, job("test", 0, 30, "failed"), job("lint", 0, 40), job("test", 2 * DAY + 1, 30, queued=1, run_attempt=2))
    assert minutes(ci, "status wait_s queued_s rerun_s idle_s") == [("passed", 2 * DAY + 31, 1, 30, 2 * DAY - 40)]


def test_a_retry_within_a_run_counts_though_another_job_follows_it(ci):
    load(ci, job("a", 0, 10, "failed", job_attempt=1), job("a", 10, 10, job_attempt=2), job("b", 20, 5))
    assert minutes(ci, "wait_s rerun_s idle_s last_job") == [(25, 10, 0, "b")]


@pytest.mark.parametrize(
    ("other", "expected"),
    [
        (job("b", 0, 20, "cancelled"), ("cancelled", None)),
        (job("b", 0, None, "pending"), ("pending", None)),
        (job("b", 0, None), ("passed", None)),
        (job("b", 50, None, "skipped"), ("passed", 10)),
        (job("labeler", 0, 50), ("passed", 10)),
    ],
)
def test_only_gating_results_end_a_wait_and_all_must_be_known(ci, other, expected):
    load(ci, job("a", 0, 10), other)
    assert minutes(ci, "status wait_s") == [expected]


def test_a_failure_is_a_result_though_it_cancels_the_rest(ci):
    load(ci, job("a", 0, 10, "failed"), job("b", 0, 11, "cancelled"))
    assert minutes(ci, "wait_s last_job") == [(10, "a")]


def test_an_unknown_queue_is_null(ci):
    load(ci, job("a", 0, 10, queued=None))
    assert minutes(ci, "wait_s queued_s first_failure_s") == [(10, None, None)]


def test_a_build_whose_first_attempt_is_not_held_has_no_wait(ci):
    load(ci, job("a", 0, 10, run_attempt=2))
    assert minutes(ci, "wait_s") == [(None,)]


def test_a_second_trigger_is_no_wait_but_a_second_workflow_is(ci):
    load(
        ci,
        [job("a", start, 10, run=f"s{start}", event="schedule", workflow=f"w{start}") for start in (0, 720)],
        job("a", DAY, 1, "cancelled", 1, run="first", workflow="CI"),
        job("a", DAY + 1, 10, commit=1, run="second", workflow="CI"),
        job("b", DAY + 2, 20, commit=1, run="docs", workflow="Docs"),
        job("a", DAY + 600, 10, commit=1, run="third", workflow="CI"),
    )
    assert minutes(ci, "status wait_s") == [("passed", 10), ("passed", 21)]


def test_the_wait_begins_at_the_trigger_and_a_re_run_without_jobs_ends_it(ci):
    github_run(ci, 1, 0, 20, [("a", 5, "failure", {"test": 15})], conclusion="failure")
    assert minutes(ci, "status wait_s last_job") == [("failed", 20, "a")]
    github_run(ci, 1, 100, 120, attempt=2)
    assert minutes(ci, "status wait_s rerun_s idle_s last_job") == [("passed", 120, 20, 80, None)]
    github_run(ci, 1, 200, None, attempt=3)
    assert minutes(ci, "status wait_s first_failure_s") == [("pending", None, 20)]


def test_a_build_that_the_window_cuts_is_unfinished(ci):
    github_run(ci, 1, 0, 60, [("a", 0, "success", {"build": 10}), ("b", 30, "success", {"test": 30})])
    assert minutes(ci, "status wait_s", until=at(20)) == [("pending", None)]


def test_a_job_that_does_not_gate_is_not_waited_for(ci):
    configure(ci, '[[jobs]]\nmatch = "^slow"\ngating = false\n')
    load(ci, job("a", 0, 10), job("slow", 0, 99))
    assert minutes(ci, "wait_s last_job") == [(10, "a")]


def test_savings_are_what_a_workflow_really_gains(ci):
    """`report` needs every job, and the `test`s need `build`. Each job in turn is made instant."""

    def starts(lengths):
        begun = {name: lengths["build"] if name.startswith("test") else 0 for name in lengths if name != "report"}
        return begun | {"report": max(begun[name] + lengths[name] for name in begun)}

    def wait(lengths):
        return starts(lengths)["report"] + lengths["report"]

    draw = random.Random(0)
    ranges = {"build": (5, 20), "testa": (1, 40), "testb": (1, 40), "long": (21, 50), "report": (1, 5)}
    workflows = [
        {name: draw.randint(*span) + 0.1 * n for n, (name, span) in enumerate(ranges.items())} for _ in range(30)
    ]
    load(
        ci,
        [
            job(name, 100 * commit + start, lengths[name], commit=commit)
            for commit, lengths in enumerate(workflows)
            for name, start in starts(lengths).items()
        ],
    )
    found = {(row["build"][:40], row["job"]): row["saving_s"] or 0 for row in ci._view(build_jobs).to_dicts()}
    truth = {
        (sha(commit), name): 60 * (wait(lengths) - wait(lengths | {name: 0}))
        for commit, lengths in enumerate(workflows)
        for name in lengths
    }
    assert found == pytest.approx(truth, abs=0.01)
