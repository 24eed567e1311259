"""What it means when JUnit XML repeats a name: a retry, a repeat that was asked for, or another test.

A failure that is wrongly taken for retried turns a red run green, so a name is another test unless more is shown.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ciview.formats.reports import building
from ciview.formats.reports.building import Attempt, Test


class Case(NamedTuple):
    name: str
    attempts: list[Attempt]
    file: str

    @property
    def failed(self) -> bool:
        return self.attempts[-1].status == "failed"

    @property
    def method(self) -> str:
        """Its name without parameters. Empty for Gradle's `[2] ZZ9`, which could be a case of any method."""
        method = self.name.partition("[")[0]
        return "" if method.endswith("::") else method


def tests(cases: list[Case], producer: str | None, scope: str) -> Iterator[Test]:
    """The tests of one suite."""
    by_name: dict[str, list[Case]] = defaultdict(list)
    for case in cases:
        by_name[case.name].append(case)
    counted = producer == "playwright" or (producer == "go" and _ran_with_count(by_name))
    retried = producer is None and _ends_in_retries(cases, by_name)
    for name, same in by_name.items():
        attempts = [attempt for case in same for attempt in case.attempts]
        if counted:
            yield building.repeated(name, [case.attempts for case in same], scope)
        elif producer == "pytest":
            yield Test(name, _pytest_attempts(attempts), scope)
        elif producer == "go" or (retried and same[0].method):
            yield Test(name, attempts, scope)
        else:
            yield from (Test(name, case.attempts, scope) for case in same)


def _ran_with_count(by_name: dict[str, list[Case]]) -> bool:
    """Whether `go test -count` repeated these. gotestsum's reruns stop at a pass, and leave other tests alone."""
    evenly = len({len(same) for same in by_name.values()}) == 1
    for name, same in by_name.items():
        failures = sum(case.failed for case in same)
        if "/" not in name.rpartition("::")[2] and len(same) - failures > 1 and (evenly or not failures):
            return True
    return False


def _ends_in_retries(cases: list[Case], by_name: dict[str, list[Case]]) -> bool:
    """Whether the repeats are as Gradle's test-retry leaves them: after all else, and only of methods that had failed.

    It runs a method with all its parameters again, so there a pass may be repeated too.
    """
    last_new = max((n for n, case in enumerate(cases) if case is by_name[case.name][0]), default=0)
    failures: Counter[str] = Counter()
    rounds: Counter[str] = Counter()
    for number, case in enumerate(cases):
        first = by_name[case.name][0]
        if case is not first and case.method:
            rounds[case.name] += 1
            unrun = case.attempts[0].status == "skipped" and first.failed
            if number < last_new or failures[case.method] < rounds[case.name] or case.file != first.file or unrun:
                return False
        failures[case.method] += case.failed
    return True


def _pytest_attempts(entries: list[Attempt]) -> list[Attempt]:
    """pytest-rerunfailures leaves a failed attempt as a bare case, and pytest gives a teardown error its own."""
    attempts: list[Attempt] = []
    for entry in entries:
        in_teardown = (entry.message or "").startswith(("failed on teardown", "test teardown failure"))
        if in_teardown and attempts and attempts[-1].status != "passed":
            attempts[-1] = Attempt("failed", attempts[-1].seconds, f"{attempts[-1].message or ''}\n{entry.message}")
        else:
            attempts.append(entry)
    earlier = [
        attempt._replace(status="failed") if attempt.status == "passed" else attempt for attempt in attempts[:-1]
    ]
    return [*earlier, attempts[-1]]
