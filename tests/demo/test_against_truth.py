"""The whole product, from files to views, against what really happened in the scenario's last four weeks."""

from dataclasses import replace
from datetime import timedelta
from typing import get_args

import polars as pl
import pytest

from ciview.demo import read_scenario, simulate
from ciview.demo.scenario import Kind
from tests.demo.loaded import built
from tests.demo.scoring import score


@pytest.fixture(scope="module", params=get_args(Kind))
def world(request):
    scenario = read_scenario()
    start = (scenario.end - timedelta(weeks=4)).replace(hour=0)
    return simulate(replace(scenario, kind=request.param, start=start))


@pytest.fixture(scope="module")
def history(world, tmp_path_factory):
    return built(world, tmp_path_factory.mktemp("demo"))


@pytest.fixture(scope="module")
def scores(world, history):
    return score(world, history)


def test_each_job_and_attempt_is_loaded_once(world, history):
    def status(job):
        return "cancelled" if job.cancelled else "failed" if job.causes else "passed"

    jobs = [(run, job) for run in world.runs for job in run.jobs]
    true = [(str(run.id), run.attempt, run.commit.sha, job.name, status(job), job.runner) for run, job in jobs]
    assert sorted(history.sql("select run, run_attempt, commit, job, status, runner from jobs").rows()) == sorted(true)
    attempts = [attempt for _, job in jobs for attempt in job.attempts]
    counts = history.sql("select count(*), count(*) filter (status = 'failed') from results").row(0)
    assert counts == (len(attempts), sum(attempt.failure is not None for attempt in attempts))


def test_causes(scores):
    assert scores.failures["cause"].null_count() == 0
    for cause, least in {"infrastructure": 0.9, "breakage": 0.9, "flake": 0.95, "change": 0.85}.items():
        assert scores.share(cause, "right") >= least, cause
        assert scores.share(cause, "wrong") <= 0.05, cause


def test_verdicts(scores):
    for verdict, least in {"broken": 1, "flaky": 0.8, "healthy": 0.98, "retired": 0.5}.items():
        assert (scores.series.filter(true=verdict)["verdict"] == verdict).mean() >= least, verdict
    assert scores.series.filter(pl.col("true") != "broken", verdict="broken").is_empty()


def test_intervals_hold_the_true_rates(scores):
    assert scores.series.filter(true="flaky")["covered"].mean() >= 0.8


def test_breakages(scores):
    assert scores.episodes.height >= 4
    assert scores.episodes["found"].all()
    assert scores.episodes["exact"].all()
    assert scores.false_episodes.height <= 1


def test_benchmark_steps(world, scores):
    assert scores.steps.is_empty() == (world.scenario.kind == "pull_requests")
    assert scores.steps["exact"].all()
    assert scores.false_steps.is_empty()
