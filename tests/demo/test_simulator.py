"""The simulated world tells the scenario's story, and obeys the rules of CI."""

from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest

from ciview.demo import read_scenario, simulate
from ciview.demo.inputs import input_files
from ciview.disk.paths import DEMO_SCENARIO
from ciview.errors import UsageError
from tests.demo import truth


@pytest.fixture(scope="module")
def world():
    return simulate(read_scenario())


def last_days(days, **changes):
    scenario = read_scenario()
    return replace(scenario, start=scenario.end - timedelta(days=days), **changes)


def failures_in(runs):
    jobs = [job for run in runs for job in run.jobs if not job.kind.rolls_up]
    return [each.failure for job in jobs for each in (job, *job.attempts) if each.failure]


def test_a_seed_fixes_every_byte():
    def files(seed):
        return list(input_files(simulate(last_days(7), seed)))

    assert files(5) == files(5)
    assert files(5) != files(6)


def test_the_shipped_seed_shows_every_event_of_the_story(world):
    scenario = world.scenario
    planned = {each.error for each in (*scenario.flakes, *scenario.breakages, *scenario.faults.values())}
    assert planned <= {failure.error for failure in failures_in(world.runs)}
    assert {each.verdict for each in truth.standings(world)} == {"broken", "flaky", "fixed", "healthy", "retired"}
    episodes = truth.episodes(world)
    assert any(each.open for each in episodes)
    assert any(each.external and each.last_good == each.first_bad for each in episodes)
    assert any(each.culprit and each.culprit != each.first_bad for each in episodes)


def test_trunk_is_mostly_green_and_the_last_week_is_eventful(world):
    first_tries = [run for run in world.trunk_runs if run.attempt == 1]
    assert 0.6 < sum(not run.causes for run in first_tries) / len(first_tries) < 0.8
    week = [run for run in world.runs if run.started_at > world.scenario.end - timedelta(days=7)]
    assert {failure.cause for failure in failures_in(week)} == {"infrastructure", "breakage", "flake", "change"}
    assert {step.commit for step in truth.steps(world)} & {run.commit.sha for run in week}


def test_a_change_fails_only_in_its_pull_request(world):
    assert all(run.pr for run in world.runs if "change" in run.causes)
    assert all(pull.head.mistake is None for pull in world.pulls if pull.merged_as)


def test_a_rerun_repeats_the_failed_jobs_after_they_end(world):
    attempts = {(run.id, run.attempt): run for run in world.runs}
    reruns = [(attempts[run.id, run.attempt - 1], run) for run in world.runs if run.attempt > 1]
    assert reruns
    for before, after in reruns:
        assert after.started_at > before.ended_at
        assert {job.name for job in after.jobs} == {job.name for job in before.jobs if job.causes}


def test_a_project_of_pull_requests_never_tests_trunk():
    world = simulate(last_days(7, kind="pull_requests"))
    assert {run.event for run in world.runs} == {"pull_request"}
    assert len(world.trunk) > 5
    assert not world.trunk_runs


def test_a_merge_queue_lands_only_what_passed():
    world = simulate(last_days(14, kind="merge_queue"))
    landed = {commit.sha for commit in world.trunk}
    queued = {(run.commit.sha in landed, bool(run.causes)) for run in world.runs if run.event == "merge_group"}
    assert {(True, False), (False, True)} <= queued
    assert (True, True) not in queued
    assert all(child.parent is parent for parent, child in pairwise(world.trunk))


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ('until = "join_workers"', 'until = "join_worker"', "no milestone join_worker"),
        ("*::test_rendezvous", "*::test_rendevous", r"no test \*::test_rendevous"),
        ('error = "port_in_use"', 'error = "port_in_us"', "no error port_in_us"),
    ],
)
def test_a_misspelt_name_is_refused(tmp_path, right, wrong, complaint):
    path = tmp_path / "demo.toml"
    path.write_text(DEMO_SCENARIO.read_text(encoding="utf-8").replace(right, wrong), encoding="utf-8")
    with pytest.raises(UsageError, match=complaint):
        read_scenario(path)
