"""The tests in test runners' console output, each named as its runner's JUnit report would name it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable

from ciview.formats.logs.prefixes import untangled
from ciview.formats.logs.runners import dotnet, go, java, javascript, native, php, playwright, python, robot, ruby, rust
from ciview.records import Result

_FAMILIES = (python, go, java, javascript, playwright, rust, native, dotnet, ruby, php, robot)
_READERS = tuple(reader for family in _FAMILIES for reader in family.READERS)

VERDICT_LINE = "|".join(reader.verdicts for reader in _READERS)


def tests_in(log: str, *, job_passed: bool = False) -> list[Result]:
    """Each test's attempts, once, however often the log names it.

    A pass named as the part before `::` of tests' names is a pass of that whole class, package or file.
    Lasting failures in a job that passed were expected or another program's, and are left out.
    """
    readers = [reader for reader in _READERS if any(sign in log for sign in reader.signs)]
    lines = untangled(log.split("\n")) if readers else []
    tests = _worst_of_each_name(result for reader in readers for result in reader.read(lines))
    troubled = {name.partition("::")[0] for name, (first, *_) in tests.items() if first.status == "failed"}
    return [
        result
        for name, attempts in tests.items()
        if not (name in troubled and attempts[0].status == "passed")
        if not (job_passed and attempts[-1].status == "failed")
        for result in attempts
    ]


def failed_tests(kept: str, *, job_passed: bool = False) -> list[Result]:
    """The attempts of the tests that failed at least once."""
    return [
        result for result in tests_in(kept, job_passed=job_passed) if result.status == "failed" or result.attempt > 1
    ]


def _worst_of_each_name(results: Iterable[Result]) -> dict[str, list[Result]]:
    """A name may be repeated by a summary, a second run or another test, and a pass must hide no failure."""
    executions: dict[str, list[list[Result]]] = defaultdict(list)
    for result in results:
        held = executions[result.test]
        if result.attempt == 1 or not held:
            held.append([result._replace(attempt=1)])
        elif result.attempt > held[-1][-1].attempt:
            held[-1].append(result._replace(attempt=len(held[-1]) + 1))
        elif result.status == "failed" and held[-1][-1].status == "passed":
            held.append([result._replace(attempt=1)])
    return {name: max(held, key=_badness) for name, held in executions.items()}


def _badness(attempts: list[Result]) -> tuple[bool, int, bool]:
    return attempts[-1].status == "failed", len(attempts), attempts[-1].message is not None
