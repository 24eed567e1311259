"""What a perfect analysis would say of a world. Each failure's own cause is on the failure itself."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Literal, NamedTuple

from ciview.demo.benchmarks import true_rate
from ciview.demo.scenario import Breakage
from ciview.demo.world import Run, World

Verdict = Literal["broken", "flaky", "fixed", "healthy", "retired"]


@dataclass(frozen=True)
class Standing:
    """One test in one job at the end. A test keeps its shard, so that is one series."""

    job: str
    test: str
    verdict: Verdict  # `fixed` at once, though an analysis has to wait for enough clean runs.
    flake_rate: float


@dataclass(frozen=True)
class Episode:
    """A breakage of one series. Its commits are those that ran the series on trunk: none, if trunk is not tested."""

    job: str
    test: str  # Empty for a job that fails before any test.
    external: bool
    culprit: str | None
    last_good: str | None
    first_bad: str | None
    fixed_by: str | None
    open: bool
    first_failed_at: datetime
    last_failed_at: datetime


@dataclass(frozen=True)
class Step:
    suite: str
    benchmark: str
    commit: str
    change_pct: float


class _Execution(NamedTuple):
    commit: str
    time: datetime
    error: str | None


def standings(world: World) -> list[Standing]:
    scenario, final = world.scenario, world.trunk[-1].landed
    silent = {job.name for run in world.runs for job in run.jobs if job.kind.silent_since in final}
    found = []
    for job, test in _executions(world.runs):
        flakes = [flake for flake in scenario.flakes if flake.reaches(job, test)]
        rate = next((flake.rate for flake in flakes if flake.holds(final)), 0.0)
        ever = any(flake.holds(commit.landed) for flake in flakes for commit in world.trunk)
        verdict: Verdict = "flaky" if rate else "fixed" if ever else "healthy"
        if job in silent or any(each.holds(final) and each.reaches(job, test) for each in scenario.absences):
            verdict = "retired"
        elif any(_is_open(world, each) and each.reaches(job, test) for each in scenario.breakages):
            verdict = "broken"
        found.append(Standing(job, test, verdict, rate))
    return found


def episodes(world: World) -> list[Episode]:
    """Those that failed anywhere, if only in pull requests."""
    on_trunk, found = _executions(world.trunk_runs) | _job_executions(world.trunk_runs), []
    for (job, test), executions in (_executions(world.runs) | _job_executions(world.runs)).items():
        for breakage in world.scenario.breakages:
            times = [each.time for each in executions if each.error == breakage.error]
            if times and breakage.reaches(job, test or None):
                culprit = next((commit.sha for commit in world.trunk if breakage.since in commit.landed), None)
                bounds = _bounds(breakage, on_trunk.get((job, test), []))
                external, still_open = breakage.release is not None, _is_open(world, breakage)
                found.append(Episode(job, test, external, culprit, *bounds, still_open, min(times), max(times)))
    return found


def steps(world: World) -> list[Step]:
    """Each at the first commit that was measured on its new level."""
    found = []
    for name, suite in world.scenario.suites.items():
        commits = [run.commit for run in world.measured if run.suite == name and not run.pull]
        for benchmark in suite.rates:
            rates = [true_rate(world.scenario, name, benchmark, commit) for commit in commits]
            for commit, (before, after) in zip(commits[1:], pairwise(rates), strict=True):
                if before != after:
                    found.append(Step(name, benchmark, commit.sha, 100 * (after / before - 1)))
    return found


def _executions(runs: Iterable[Run]) -> dict[tuple[str, str], list[_Execution]]:
    found = defaultdict(list)
    for run in runs:
        for job in run.jobs:
            for test, _, failure, skipped in job.attempts:
                if not skipped:
                    error = failure.error if failure else None
                    found[job.name, test].append(_Execution(run.commit.sha, job.started_at, error))
    return found


def _job_executions(runs: Iterable[Run]) -> dict[tuple[str, str], list[_Execution]]:
    found = defaultdict(list)
    for run in runs:
        for job in (job for job in run.jobs if not job.cancelled):
            failure = job.failure or next(iter(job.failed_tests.values()), None)
            found[job.name, ""].append(_Execution(run.commit.sha, job.started_at, failure and failure.error))
    return found


def _bounds(breakage: Breakage, executions: list[_Execution]) -> tuple[str | None, str | None, str | None]:
    """The last good, first bad and fixing commit."""
    bad = [index for index, each in enumerate(executions) if each.error == breakage.error]
    if not bad:
        return None, None, None
    before = (each.commit for each in reversed(executions[: bad[0]]) if not each.error)
    after = (each.commit for each in executions[bad[-1] :] if not each.error)
    return next(before, None), executions[bad[0]].commit, next(after, None)


def _is_open(world: World, breakage: Breakage) -> bool:
    released = breakage.release is None or world.scenario.releases[breakage.release].at < world.scenario.end
    return released and breakage.holds(world.trunk[-1].landed)
