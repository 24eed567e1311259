"""What the inputs leave unsaid: lost results, first tries that are not held, and wrong clocks."""

import json
from datetime import UTC, datetime, timedelta

from tests.histories import load, result, sha, trunk


def test_a_job_with_far_fewer_tests_than_usual_has_results_missing(ci):
    sizes = {"steady": [20, 21, 20, 20, 3, 20, 18], "selected": [40, 2, 30, 7, 3, 20, 1]}
    load(ci, [result(f"t{t}", ".", n, job=j) for j in sizes for n, size in enumerate(sizes[j]) for t in range(size)])
    assert ci.sql("select job, run, missing from jobs where results_missing").rows() == [
        ("steady", "r4", "most of its tests: it lists 3 of the usual 20")
    ]


def test_a_run_of_which_only_a_later_attempt_is_held_was_not_green_at_first_try(ci):
    load(ci, [result(None, ".", n, run_attempt=n + 1, duration_s=1800) for n in (0, 1)])
    builds = ci.builds().sort("time").select("status", "first_try_green", "outcome")
    assert builds.rows() == [("passed", True, "green"), ("passed", False, "unknown")]
    unknown = ci.costs().filter(cause="unknown")
    assert unknown.select("builds_lost", "builds_hit", "rerun_hours").row(0) == (1, 1, 0.5)


def test_a_job_that_began_before_its_attempt_is_a_copy_of_an_earlier_one(ci, tmp_path):
    shared = {"head_sha": sha(1), "run_attempt": 2, "status": "completed", "conclusion": "success"}
    run = {"id": 7, "run_number": 1, "jobs_url": "", "event": "push", "run_started_at": "2026-03-02T12:00:00Z"}
    jobs = [
        {"id": hour, "run_id": 7, "run_url": "", "name": name, "steps": [shared | {"name": "Test"}]}
        | {"started_at": f"2026-03-02T{hour}:00:00Z", "completed_at": f"2026-03-02T{hour}:30:00Z"}
        for name, hour in (("lint", 10), ("unit", 12))
    ]
    (tmp_path / "run.json").write_text(json.dumps([payload | shared for payload in (run, *jobs)]))
    ci.load(tmp_path / "run.json")
    assert ci.sql("select job, run_attempt from jobs order by job").rows() == [("lint", 1), ("unit", 2)]
    assert ci.costs()["rerun_hours"].sum() == 0.5


def test_a_time_in_the_future_does_not_anchor_the_window(ci):
    later = (datetime.now(UTC) + timedelta(days=900)).isoformat()
    summary = load(ci, trunk("a", "...KK"), result("a", ".", 9, time=later))
    assert "future" in summary.warnings[0]
    assert "r9" in ci.window().caveats[-1]
    assert ci.failures(since="7d").filter(level="test").height == 2


def test_a_cancelled_job_that_outlasted_its_passes_to_a_round_limit_ran_out_of_time(ci, tmp_path):
    minutes = [("success", 12), ("success", 21), ("cancelled", 30.25), ("cancelled", 15.25), ("cancelled", 27)]
    start = datetime(2026, 3, 2, tzinfo=UTC)
    jobs = [
        {"id": n, "run_id": n, "run_url": "", "name": "unit", "head_sha": sha(n), "status": "completed"}
        | {"conclusion": conclusion, "steps": [{"name": "Test", "status": "completed", "conclusion": conclusion}]}
        | {"started_at": start.isoformat(), "completed_at": (start + timedelta(minutes=length)).isoformat()}
        for n, (conclusion, length) in enumerate(minutes, 1)
    ]
    (tmp_path / "jobs.json").write_text(json.dumps(jobs))
    ci.load(tmp_path / "jobs.json")
    assert ci.failures().select("run", "headline").rows() == [("3", "The job ran out of time")]
    assert ci.sql("select run from jobs where status = 'cancelled' order by run").rows() == [("4",), ("5",)]
