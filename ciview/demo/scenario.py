"""The grammar of a scenario, such as data/demo.toml.

`since` and `until` name milestones: a thing holds in code that has the first and not yet the second.
`jobs`, `tests` and `runners` are patterns in which `*` matches anything.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Literal

from ciview.disk.paths import DEMO_SCENARIO
from ciview.errors import UsageError
from ciview.settings import Decision, read_toml

Kind = Literal["trunk", "pull_requests", "merge_queue"]
Event = Literal["push", "pull_request", "merge_group", "schedule"]
LanguageName = Literal["python", "java", "go"]

TEST_PREFIXES: dict[LanguageName, str] = {"python": "tests.", "java": "com.example.", "go": "example.com/"}


@dataclass(frozen=True)
class Habits:
    """How people work. All but the first are probabilities."""

    pulls_per_weekday: float
    own_failure: float
    another_push: float
    superseded: float
    abandoned: float
    rerun_pull: float
    rerun_trunk: float
    merge_despite_red: float


@dataclass(frozen=True)
class Policy:
    """What the CI does of itself about failures, in a trial."""

    retry_tests: int = 0  # In all, so an area that has as many gains none.
    retry_jobs: int = 0
    quarantine: tuple[str, ...] = ()  # Tests that run, but fail no job.
    drain: tuple[str, ...] = ()  # Runners that take no job.


@dataclass(frozen=True)
class Area:
    """A part of the repository. Its `tests` are by module, and `test[a|b]` stands for `test[a]` and `test[b]`."""

    owner: str
    topics: tuple[str, ...]
    seconds: float
    tests: dict[str, tuple[str, ...]]
    retries: int = 0
    language: LanguageName = "python"


@dataclass(frozen=True)
class Pool:
    runners: int
    price: float
    queue_s: float
    packages: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class JobKind:
    name: str  # It may hold {shard}.
    pool: str
    owner: str
    command: str
    seconds: float  # Apart from its tests.
    areas: tuple[str, ...] = ()
    shards: int = 1
    speed: float = 1
    on_pulls: bool = True
    nightly_only: bool = False
    silent_since: str | None = None  # It goes on passing, but writes no report.
    mistake: str | None = None  # The error of a pull request that breaks this job, and all others with that error.
    rolls_up: bool = False
    language: LanguageName = "python"


@dataclass(frozen=True)
class Milestone:
    """A commit that the story needs. It lands at `at`, unless its pull request stays `open`."""

    at: datetime
    subject: str
    area: str
    pushed_with: int = 0  # Later commits of the same push, of which only the last is tested.
    open: bool = False
    benchmarked: bool = False
    paths: tuple[str, ...] = ()  # Those that it changes, if not any of its area.


@dataclass(frozen=True)
class Error:
    """What a failure prints. Its texts may hold the blanks that `wording` fills."""

    says: str
    call: str = ""
    frames: str = ""
    language: LanguageName = "python"  # Of one of the `mistakes`: the areas that can make it.


@dataclass(frozen=True, kw_only=True)
class Effect:
    """Something that holds for these tests, or with none for the job itself, between two milestones."""

    tests: tuple[str, ...] = ()
    jobs: tuple[str, ...] = ("*",)
    since: str | None = None
    until: str | None = None

    def holds(self, milestones: Collection[str]) -> bool:
        return (self.since is None or self.since in milestones) and self.until not in milestones

    def reaches(self, job: str, test: str | None) -> bool:
        return fits(job, self.jobs) and (not self.tests if test is None else fits(test, self.tests))


@dataclass(frozen=True, kw_only=True)
class Flake(Effect):
    rate: float
    error: str


@dataclass(frozen=True, kw_only=True)
class Breakage(Effect):
    error: str
    release: str | None = None  # An external one begins with this release, and `until` pins the old version.
    commits: int | None = None  # Once so many commits hold it, `until` is pushed before any other, however early.


@dataclass(frozen=True, kw_only=True)
class Absence(Effect):
    reason: str | None = None  # With one the tests are skipped; without, they are not collected at all.


@dataclass(frozen=True, kw_only=True)
class Slowdown(Effect):
    factor: float


@dataclass(frozen=True)
class Fault:
    """Infrastructure that fails in `rate` of the jobs that it reaches.

    It stops the `setup`, loses the `runner`, fails the named `tests`, or fails the `rest` from some test on.
    """

    hits: Literal["setup", "runner", "tests", "rest"]
    error: str
    rate: float
    runners: tuple[str, ...] = ("*",)
    jobs: tuple[str, ...] = ("*",)
    tests: tuple[str, ...] = ()
    start: datetime | None = None
    end: datetime | None = None


@dataclass(frozen=True)
class Release:
    package: str
    version: str
    at: datetime


@dataclass(frozen=True)
class Notice:
    """A warning that fails nothing."""

    says: str
    rate: float
    runners: tuple[str, ...] = ("*",)
    start: datetime | None = None


@dataclass(frozen=True)
class Suite:
    machine: str
    noise: float  # Of a typical benchmark, as a share of its value.
    shared_noise: float
    rates: dict[str, float]


@dataclass(frozen=True)
class Scenario:
    title: str
    repository: str
    seed: int
    kind: Kind
    start: datetime
    end: datetime
    habits: Habits
    subjects: tuple[str, ...]
    mistakes: tuple[str, ...]
    packages: dict[str, str]
    pools: dict[str, Pool]
    jobs: tuple[JobKind, ...]
    areas: dict[str, Area]
    errors: dict[str, Error]
    milestones: dict[str, Milestone] = field(default_factory=dict)
    flakes: tuple[Flake, ...] = ()
    breakages: tuple[Breakage, ...] = ()
    absences: tuple[Absence, ...] = ()
    slowdowns: tuple[Slowdown, ...] = ()
    faults: dict[str, Fault] = field(default_factory=dict)
    releases: dict[str, Release] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    suites: dict[str, Suite] = field(default_factory=dict)
    steps: tuple[Slowdown, ...] = ()  # For these, `jobs` are suites and `tests` are benchmarks.
    decisions: tuple[Decision, ...] = ()  # For its ciview.toml. They change nothing that is simulated.
    nightly: bool = True
    passing_reports: bool = True  # Whether a job that passes leaves its report, and before a breakage its log.
    changed_files: bool = False  # Whether the history says what each commit changed.

    @property
    def url(self) -> str:
        return f"https://example.com/{self.repository}"

    def prefix_of(self, area: str) -> str:
        """How the names of its tests begin."""
        language = self.areas[area].language
        return f"{TEST_PREFIXES[language]}{area}{'/' if language == 'go' else '.'}"

    def tests_of(self, area: str) -> list[str]:
        """As a report names them."""
        return [
            f"{self.prefix_of(area)}{module}::{test}"
            for module, names in self.areas[area].tests.items()
            for name in names
            for test in _parametrized(name)
        ]


def read_scenario(path: Path = DEMO_SCENARIO) -> Scenario:
    scenario = read_toml(path, Scenario)
    if unknown := next(_unknown_names(scenario), None):
        raise UsageError(f"{path}: there is no {unknown}")
    return scenario


def _unknown_names(scenario: Scenario) -> Iterator[str]:
    """A misspelt name would take an event out of the story, or fail only with some seeds."""
    effects = (*scenario.flakes, *scenario.breakages, *scenario.absences, *scenario.slowdowns)
    failing: list[Flake | Breakage | Fault] = [*scenario.flakes, *scenario.breakages, *scenario.faults.values()]
    jobs, bounds = scenario.jobs, [name for each in (*effects, *scenario.steps) for name in (each.since, each.until)]
    references: list[tuple[str, Collection[str], list[str | None]]] = [
        ("milestone", scenario.milestones, [*bounds, *(job.silent_since for job in jobs)]),
        ("error", scenario.errors, [*scenario.mistakes, *(e.error for e in failing), *(job.mistake for job in jobs)]),
        ("release", scenario.releases, [each.release for each in scenario.breakages]),
        ("pool", scenario.pools, [job.pool for job in jobs]),
        (
            "area",
            scenario.areas,
            [*(a for j in jobs for a in j.areas), *(m.area for m in scenario.milestones.values())],
        ),
    ]
    for kind, known, names in references:
        yield from (f"{kind} {name}" for name in names if name and name not in known)
    spoken = {scenario.errors[name].language for name in scenario.mistakes}
    yield from (f"mistake in {area.language}" for area in scenario.areas.values() if area.language not in spoken)
    tests = [test for area in scenario.areas for test in scenario.tests_of(area)]
    patterns = (pattern for effect in effects for pattern in effect.tests)
    yield from (f"test {pattern}" for pattern in patterns if not any(fits(test, (pattern,)) for test in tests))


@cache
def fits(name: str, patterns: tuple[str, ...]) -> bool:
    return any(re.fullmatch(".*".join(map(re.escape, pattern.split("*"))), name) for pattern in patterns)


def _parametrized(name: str) -> list[str]:
    function, _, cases = name.removesuffix("]").partition("[")
    return [f"{function}[{case}]" for case in cases.split("|")] if cases else [function]
