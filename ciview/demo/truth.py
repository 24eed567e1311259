"""What a perfect analysis would say of a world. Each failure's own cause is on the failure itself."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from ciview.demo.benchmarks import true_rate
from ciview.demo.scenario import Breakage
from ciview.demo.world import Attempt, Commit, Run, World

Verdict = Literal["broken", "flaky", "fixed", "healthy", "retired"]


@dataclass(frozen=True)
class Standing:
    """One test in one job at the end. A test keeps its shard, so that is one series."""

    job: str
    test: str
    verdict: Verdict
    flake_rate: float


@dataclass(frozen=True)
class Episode:
    """A breakage of one series. Its commits are those that ran the series on trunk: none, if trunk is not tested."""

    job: str
    test: str
    external: bool
    culprit: str | None
    last_good: str | None
    first_bad: str | None
    fixed_by: str | None
    open: bool


@dataclass(frozen=True)
class Step:
    suite: str
    benchmark: str
    commit: str
    change_pct: float


def standings(world: World) -> list[Standing]:
    scenario, final = world.scenario, world.trunk[-1].landed
    silent = {job.name for run in world.runs for job in run.jobs if job.kind.silent_since in final}
    found = []
    for job, test in _executions(world.runs):
        flakes = [flake for flake in scenario.flakes if flake.reaches(job, test)]
        rate = next((flake.rate for flake in flakes if flake.holds(final)), 0.0)
        verdict: Verdict = "flaky" if rate else "fixed" if any(f.until in final for f in flakes) else "healthy"
        if job in silent or any(each.holds(final) and each.reaches(job, test) for each in scenario.absences):
            verdict = "retired"
        elif any(_is_open(world, each) and each.reaches(job, test) for each in scenario.breakages):
            verdict = "broken"
        found.append(Standing(job, test, verdict, rate))
    return found


def episodes(world: World) -> list[Episode]:
    """Those that failed anywhere, if only in pull requests."""
    on_trunk, found = _executions(world.trunk_runs), []
    for (job, test), executions in _executions(world.runs).items():
        errors = {attempt.failure.error for _, attempt in executions if attempt.failure}
        for breakage in world.scenario.breakages:
            if breakage.error in errors and breakage.reaches(job, test):
                culprit = next((commit.sha for commit in world.trunk if breakage.since in commit.landed), None)
                bounds = _bounds(breakage, on_trunk.get((job, test), []))
                external, still_open = breakage.release is not None, _is_open(world, breakage)
                found.append(Episode(job, test, external, culprit, *bounds, still_open))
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


def _executions(runs: Iterable[Run]) -> dict[tuple[str, str], list[tuple[Commit, Attempt]]]:
    found = defaultdict(list)
    for run in runs:
        for job in run.jobs:
            for attempt in job.attempts:
                if not attempt.skipped:
                    found[job.name, attempt.test].append((run.commit, attempt))
    return found


def _bounds(breakage: Breakage, executions: list[tuple[Commit, Attempt]]) -> tuple[str | None, str | None, str | None]:
    """The last good, first bad and fixing commit."""
    bad = [index for index, (_, each) in enumerate(executions) if each.failure and each.failure.error == breakage.error]
    if not bad:
        return None, None, None
    before = (commit.sha for commit, attempt in reversed(executions[: bad[0]]) if not attempt.failure)
    after = (commit.sha for commit, attempt in executions[bad[-1] :] if not attempt.failure)
    return next(before, None), executions[bad[0]][0].sha, next(after, None)


def _is_open(world: World, breakage: Breakage) -> bool:
    released = breakage.release is None or world.scenario.releases[breakage.release].at < world.scenario.end
    return released and breakage.holds(world.trunk[-1].landed)
