"""The held-out scenario has the shapes that it is for. Nothing here may look at how well the analysis does on it."""

from collections import defaultdict
from dataclasses import replace
from datetime import timedelta

import pytest

from ciview.demo import read_scenario, simulate
from ciview.demo.changed_files import paths_of
from ciview.demo.inputs import input_files
from ciview.disk.paths import DEMO_SCENARIO
from tests.demo import truth
from tests.demo.loaded import built
from tests.demo.scoring import score, true_failures

SCENARIO = read_scenario(DEMO_SCENARIO.with_name("held-out.toml"))


@pytest.fixture(scope="module", params=[1, 2])
def world(request):
    return simulate(SCENARIO, request.param)


def test_breakages_last_one_to_three_commits_and_some_end_in_a_revert(world):
    lengths, reverted = [], 0
    for breakage in SCENARIO.breakages:
        lengths.append(sum(breakage.holds(commit.landed) for commit in world.trunk))
        reverted += next(each for each in world.trunk if breakage.until in each.landed).subject.startswith("Revert")
    assert (set(lengths), reverted) == ({1, 2, 3}, len(lengths) / 2)
    assert {bool(episode.test) for episode in truth.episodes(world) if episode.fixed_by} == {True, False}


def test_every_planned_error_shows_and_reruns_are_few(world):
    planned = {each.error for each in (*SCENARIO.breakages, *SCENARIO.flakes)} | {"no_artifact"}
    assert planned <= set(true_failures(world)["error"])
    assert 0 < sum(run.attempt > 1 for run in world.runs) < 0.15 * sum(bool(run.causes) for run in world.runs)


def test_a_finding_repeats_on_the_same_code_and_names_a_changed_file(world):
    findings = defaultdict(list)
    for run in world.runs:
        for failure in (job.failure for job in run.jobs if job.failure and job.failure.cause == "change"):
            findings[run.commit.sha].append(text := failure.traceback + failure.says)
            assert any(path in text for path in paths_of(world, run.commit))
    assert any(len(texts) > 1 for texts in findings.values())
    assert all(len(set(texts)) == 1 for texts in findings.values())


def test_only_failed_jobs_leave_reports_and_they_are_of_java_and_go(world):
    reports = [text for path, text in input_files(world) if path.endswith(".xml")]
    assert all("<failure" in text for text in reports)
    assert {(".java:" in text, "_test.go:" in text) for text in reports} == {(True, False), (False, True)}


def test_every_failure_is_loaded_and_can_be_scored(tmp_path):
    world = simulate(replace(SCENARIO, end=SCENARIO.start + timedelta(days=10)))
    history = built(world, tmp_path)
    failures = score(world, history).failures
    assert failures["cause"].count() == true_failures(world).height > 20
    assert history.sql("select count(distinct commit) from changed_files").item() > len(world.trunk)
