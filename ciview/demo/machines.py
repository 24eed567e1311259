"""Running one job: on this code, at this time, on whichever runner is free."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from functools import cache
from itertools import count
from random import Random
from typing import NamedTuple

from ciview.demo import wording
from ciview.demo.scenario import Breakage, Fault, Flake, JobKind, Policy, Scenario, fits
from ciview.demo.world import Attempt, Cause, Commit, Job, Phase

TIME_LIMIT = timedelta(minutes=60)
# Whatever made a test fail is often still there a second later.
_RETRY_FAILS = 0.3

Luck = Callable[[str], Random]  # The dice for what is named. They may all be one.


class _Planned(NamedTuple):
    """What the code says of one test in one job."""

    test: str
    seconds: float
    retries: int
    skipped: str | None
    flake: Flake | None


def job_name(kind: JobKind, shard: int) -> str:
    return kind.name.format(shard=f"{shard}/{kind.shards}")


@dataclass
class Machines:
    scenario: Scenario
    policy: Policy = field(default_factory=Policy)
    _ids: Iterator[int] = field(default_factory=lambda: count(52_000_001))
    _plans: dict[tuple[str, frozenset[str]], list[_Planned]] = field(default_factory=dict)

    def run(self, kind: JobKind, shard: int, commit: Commit, created: datetime, luck: Luck) -> Job:
        job = self.start(kind, shard, commit, created, luck)
        fault, random = self._fault(job, luck), luck("work")
        if fault and fault.hits in ("setup", "runner"):
            seconds = random.uniform(20, 70) if fault.hits == "setup" else random.uniform(620, 900)
            return self._failed(job, "infrastructure", fault.error, seconds, random, fault.hits)
        seconds = (job.ended_at - job.started_at).total_seconds()
        breakages = [each for each in self.scenario.breakages if self._is_broken(each, commit, job.started_at)]
        if broken := next((each for each in breakages if each.reaches(job.name, None)), None):
            return self._failed(job, "breakage", broken.error, seconds, random)
        if (mistake := commit.mistake) and mistake.job and mistake.error == kind.mistake:
            failure = wording.job_failure(self.scenario, "change", mistake.error, random, mistake.tests[0])
            return replace(job, failure=failure)
        flake = self._flake(job.name, None, commit.milestones)
        if flake and random.random() < flake.rate:
            # A job of tests that fails by itself hangs, and is killed before it writes its report.
            seconds = TIME_LIMIT.total_seconds() if kind.areas else seconds
            return self._failed(job, "flake", flake.error, seconds, random)
        plan = self._plan(kind, shard, commit.milestones)
        attempts = tuple(self._attempts(job, plan, commit, breakages, fault, luck))
        ended = _after(job.started_at, seconds + sum(attempt.seconds for attempt in attempts))
        return replace(job, attempts=attempts, ended_at=ended, quarantined=self.policy.quarantine)

    def start(self, kind: JobKind, shard: int, commit: Commit, created: datetime, luck: Luck) -> Job:
        """A job that waits for its runner, and passes without running any test."""
        pool, random = self.scenario.pools[kind.pool], luck("start")
        busy = created.weekday() < 5 and 12 <= created.hour < 19
        started = _after(created, 1 + pool.queue_s * (2.5 if busy else 1) * random.lognormvariate(0, 0.7))
        number = next(self._ids)
        # A pool with no runners of its own is hosted: each job gets a new machine.
        runner = f"{kind.pool}-{random.randint(1, pool.runners):02}" if pool.runners else f"GitHub Actions {number}"
        if runner in self.policy.drain:
            others = (f"{kind.pool}-{each:02}" for each in range(1, pool.runners + 1))
            runner = luck("elsewhere").choice([each for each in others if each not in self.policy.drain])
        warnings = tuple(
            wording.filled(notice.says, random)
            for notice in self.scenario.notices
            if fits(runner, notice.runners) and started >= (notice.start or started) and random.random() < notice.rate
        )
        packages = self._packages(commit, started) | pool.packages
        ended = _after(started, kind.seconds * luck("setup").lognormvariate(0, 0.08))
        return Job(number, kind, job_name(kind, shard), runner, created, started, ended, packages, warnings=warnings)

    def _failed(self, job: Job, cause: Cause, error: str, seconds: float, random: Random, phase: Phase = "work") -> Job:
        failure = wording.job_failure(self.scenario, cause, error, random)
        return replace(job, failure=failure, failed_in=phase, ended_at=_after(job.started_at, seconds))

    def _attempts(
        self, job: Job, plan: list[_Planned], commit: Commit, breakages: list[Breakage], fault: Fault | None, luck: Luck
    ) -> Iterator[Attempt]:
        dice = luck("tests")
        pace = dice.lognormvariate(0, 0.04)
        poisoned_from = len(plan) * dice.uniform(0.3, 0.8) if fault and fault.hits == "rest" else len(plan)
        for index, (test, usual, retries, skipped, flake) in enumerate(plan):
            if skipped:
                yield Attempt(test, 0.001, skipped=skipped)
                continue
            certain: tuple[Cause, str] | None = None
            if fault and (index >= poisoned_from or fits(test, fault.tests)):
                certain = "infrastructure", fault.error
            elif breakages and (broken := next((b for b in breakages if b.reaches(job.name, test)), None)):
                certain = "breakage", broken.error
            elif commit.mistake and not commit.mistake.job and test in commit.mistake.tests:
                certain = "change", commit.mistake.error
            for retry in range(max(retries, self.policy.retry_tests) + 1):
                random = luck(f"{test} {retry}") if retry else dice
                seconds, why = usual * pace * (0.9 + 0.1 * (random.random() + random.random())), certain
                if not why and flake and random.random() < max(flake.rate, _RETRY_FAILS if retry else 0):
                    why = "flake", flake.error
                if not why:
                    yield Attempt(test, seconds)
                    break
                failure = wording.failure_of_test(self.scenario, *why, test, random)
                yield Attempt(test, seconds * random.uniform(0.1, 1), failure)

    def _plan(self, kind: JobKind, shard: int, milestones: frozenset[str]) -> list[_Planned]:
        key = job_name(kind, shard), milestones
        if key not in self._plans:
            self._plans[key] = list(self._planned(kind, shard, milestones))
        return self._plans[key]

    def _planned(self, kind: JobKind, shard: int, milestones: frozenset[str]) -> Iterator[_Planned]:
        scenario, job = self.scenario, job_name(kind, shard)
        if kind.silent_since in milestones:
            return
        absences = [each for each in scenario.absences if each.holds(milestones)]
        slowdowns = [each for each in scenario.slowdowns if each.holds(milestones)]
        tests = [(test, scenario.areas[area]) for area in kind.areas for test in scenario.tests_of(area)]
        for test, area in tests[shard - 1 :: kind.shards]:
            absence = next((each for each in absences if each.reaches(job, test)), None)
            if absence and not absence.reason:
                continue
            seconds = area.seconds / kind.speed * _weight(test)
            for slowdown in slowdowns:
                seconds *= slowdown.factor if slowdown.reaches(job, test) else 1
            skipped = absence.reason if absence else None
            yield _Planned(test, seconds, area.retries, skipped, self._flake(job, test, milestones))

    def _flake(self, job: str, test: str | None, milestones: frozenset[str]) -> Flake | None:
        return next((f for f in self.scenario.flakes if f.holds(milestones) and f.reaches(job, test)), None)

    def _fault(self, job: Job, luck: Luck) -> Fault | None:
        for name, fault in self.scenario.faults.items():
            now = (fault.start or job.started_at) <= job.started_at <= (fault.end or job.started_at)
            reached = fits(job.runner, fault.runners) and fits(job.name, fault.jobs)
            if now and reached and luck(f"fault {name}").random() < fault.rate:
                return fault
        return None

    def _is_broken(self, breakage: Breakage, commit: Commit, time: datetime) -> bool:
        # A culprit passes as a pull request: it breaks only together with what lands beside it.
        released = breakage.release is None or self.scenario.releases[breakage.release].at <= time
        return released and breakage.holds(commit.landed) and breakage.until not in commit.proposed

    def _packages(self, commit: Commit, time: datetime) -> dict[str, str]:
        pinned = {each.release for each in self.scenario.breakages if each.until in commit.milestones}
        releases = self.scenario.releases.items()
        return self.scenario.packages | {r.package: r.version for n, r in releases if r.at <= time and n not in pinned}


@cache
def _weight(test: str) -> float:
    """How long a test takes against the others of its area, whatever the seed."""
    return Random(test).lognormvariate(0, 0.7)


def _after(time: datetime, seconds: float) -> datetime:
    return time + timedelta(seconds=round(seconds))
