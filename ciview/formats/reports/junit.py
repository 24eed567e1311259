"""JUnit XML. Each producer writes retries in its own way, and a repeated name is not always a retry."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element

from ciview.formats.numbers import parse_number
from ciview.formats.reports import xml
from ciview.records import Batch, Format, Job, Origin, Result, result_frame
from ciview.times import parse_time

_Producer = Literal["pytest", "playwright", "titles", "other"]

_FAILURES = ("failure", "error")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_NOT_RUN = ("disabled", "notrun", "skipped")
# These keep only a test's last attempt, and let two tests share a title.
_TITLE_PRODUCERS = re.compile(r"rspec\d*|jest tests|vitest tests|Mocha Tests")
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_EXCEPTION_CLASS = re.compile(r"[\w.$:\\]+(?:Error|Exception|Failure)")


class _Suite(NamedTuple):
    element: Element
    path: tuple[str, ...]
    producer: _Producer


def read(path: Path) -> Iterator[Batch]:
    tree = xml.parse(path)
    if tree.truncated:
        _drop_unfinished_case(tree.root)
    suites = list(_suites(tree.root, tree.root, ()))
    cases = [(suite, *_cases(suite)) for suite in suites]
    names = [name for _, names, _ in cases for name in names]
    if len(set(names)) == len(names):
        results = [result for _, _, results in cases for result in results]
    else:
        results = list(_with_repeats(cases))
    origin = Origin(time=_start(suites), runner=_runner(suites))
    missing = "the end of its report" if tree.truncated else None if results else "any test: its report is empty"
    fault = "it is cut short" if tree.truncated else f"its XML is malformed: {tree.fault}"
    yield Batch(
        origin,
        results=result_frame(results),
        jobs=[Job(origin, missing=missing)] if missing else [],
        warnings=[f"{fault}; recovered {len(names):,} test cases"] if tree.fault else [],
    )


def _drop_unfinished_case(root: Element) -> None:
    """The last case of a truncated report may have lost its failure, and would pass for a pass."""
    parent = root
    while len(parent) and parent[-1].tag != "testcase":
        parent = parent[-1]
    if len(parent) and not any(child.tag in _FAILURES for child in parent[-1]):
        parent.remove(parent[-1])


def _suites(root: Element, element: Element, above: tuple[str, ...]) -> Iterator[_Suite]:
    name = element.get("name", "") if element.tag == "testsuite" else ""
    path = (*above, name) if name else above
    yield _Suite(element, path, _producer(root, element))
    for child in (*element.findall("testsuite"), *element.findall("testsuites")):
        yield from _suites(root, child, path)


def _producer(root: Element, suite: Element) -> _Producer:
    names = root.get("name", ""), suite.get("name", "")
    if names[0] == "pytest tests" or names[1] == "pytest":
        return "pytest"
    if any(map(_TITLE_PRODUCERS.fullmatch, names)):
        return "titles"
    return "playwright" if root.get("id") is not None and _SCRIPT.search(names[1]) else "other"


def _cases(suite: _Suite) -> tuple[list[str], list[tuple[object, ...]]]:
    """The name of each case, and their attempts. Most cases are bare passes: this loop sets the speed of a load."""
    project = suite.element.get("hostname") if suite.producer == "playwright" else None
    prefix = f"[{project}] " if project else ""
    fallback = suite.path[-1] if suite.path and suite.producer in ("other", "playwright") else ""
    names: list[str] = []
    results: list[tuple[object, ...]] = []
    for case in suite.element.findall("testcase"):
        get = case.get
        name, group = get("name") or "", get("classname") or fallback
        name = prefix + (_join(group, name) if group in name or not name else f"{group}::{name}")
        names.append(name)
        if len(case) or get("status"):
            results += _attempts(name, case)
        else:
            results.append((name, "passed", 1, _seconds(get("time")), None))
    if not names and suite.path and any(child.tag in _FAILURES for child in suite.element):
        return [suite.path[-1]], list(_attempts(suite.path[-1], suite.element))
    return names, results


def _join(group: str, name: str) -> str:
    """The class and name of a test, without saying twice what some producers put in both."""
    if not group or group == name or name.startswith(f"{group}.") or name.endswith(f" {group}"):
        return name or "(unnamed)"
    return f"{group}::{name}" if name else group


def _attempts(name: str, case: Element) -> list[Result]:
    seconds = _seconds(case.get("time"))
    failures = [child for child in case if child.tag in _FAILURES]
    attempts = []
    for child in case:
        if child.tag in _RETRIES:
            attempts.append(Result(name, "failed", 1, _seconds(child.get("time")), _message(child)))
        elif failures and child is failures[0]:  # Several are the assertions of one execution.
            attempts.append(Result(name, "failed", 1, seconds, "\n".join(filter(None, map(_message, failures)))))
    if not failures:
        skipped = case.find("skipped")
        if skipped is not None or case.get("status") in _NOT_RUN:
            attempts.append(Result(name, "skipped", 1, seconds, None if skipped is None else _message(skipped)))
        else:
            attempts.append(
                Result(name, "failed" if case.get("status") in ("fail", "failed") else "passed", 1, seconds)
            )
    if attempts[-1].status == "failed" and not attempts[-1].message:  # CTest and Bazel say it all in the output.
        output = "\n".join(filter(None, (case.findtext("system-out"), case.findtext("system-err"))))
        attempts[-1] = attempts[-1]._replace(message=output.strip() or None)
    return [result._replace(attempt=number) for number, result in enumerate(attempts, 1)]


def _message(element: Element) -> str | None:
    summary = (element.get("message") or "").strip()
    detail = (element.findtext("stackTrace") or element.text or "").strip()
    text = detail if detail.startswith(summary) else f"{summary}\n{detail}".strip()
    kind = element.get("type") or ""
    if _EXCEPTION_CLASS.fullmatch(kind) and kind not in text:
        text = f"{kind}: {text}" if text else kind
    return text or None


def _seconds(text: str | None) -> float | None:
    try:
        seconds = float(text)  # type: ignore[arg-type]
    except TypeError:
        return None
    except ValueError:
        with suppress(ValueError):
            return parse_number(text or "", decimal_comma=True)
        return None
    return seconds if 0 <= seconds < 1e9 else None


def _with_repeats(cases: list[tuple[_Suite, list[str], list[tuple[object, ...]]]]) -> Iterator[Result]:
    """Tell the retries among repeated names from different tests that share one."""
    entries: dict[tuple[str, tuple[str, ...], _Producer], list[list[Result]]] = defaultdict(list)
    for suite, _, results in cases:
        for result in map(Result._make, results):
            same = entries[result.test, suite.path, suite.producer]
            if result.attempt == 1:
                same.append([])
            same[-1].append(result)
    suites_with = Counter(name for name, _, _ in entries)
    for (name, path, producer), same in entries.items():
        if suites_with[name] > 1 and path:
            name = f"{' > '.join(path)} > {name}"
        tests = [_pytest_retries(same)] if producer == "pytest" else _tests(same, retries=producer == "other")
        for number, attempts in enumerate(tests, 1):
            for attempt, result in enumerate(attempts, 1):
                yield result._replace(test=name if number == 1 else f"{name} ({number})", attempt=attempt)


def _tests(entries: list[list[Result]], *, retries: bool) -> list[list[Result]]:
    """Only a failure is ever retried: a repeat after anything else is another test."""
    tests: list[list[Result]] = []
    for entry in entries:
        if retries and tests and tests[-1][-1].status == "failed" and entry[0].status != "skipped":
            tests[-1] += entry
        else:
            tests.append(entry)
    return tests


def _pytest_retries(entries: list[list[Result]]) -> list[Result]:
    """pytest-rerunfailures leaves a failed attempt as a bare case, and pytest gives a teardown error its own."""
    attempts: list[Result] = []
    for result in (result for entry in entries for result in entry):
        in_teardown = (result.message or "").startswith(("failed on teardown", "test teardown failure"))
        if in_teardown and attempts and attempts[-1].status != "passed":
            attempts[-1] = attempts[-1]._replace(status="failed", message=f"{attempts[-1].message}\n{result.message}")
        else:
            attempts.append(result)
    earlier = [result._replace(status="failed") if result.status == "passed" else result for result in attempts[:-1]]
    return [*earlier, attempts[-1]]


def _start(suites: list[_Suite]) -> datetime | None:
    times = []
    for stamp in {suite.element.get("timestamp") or "" for suite in suites}:
        with suppress(ValueError, OverflowError):
            times.append(parse_time(stamp))
    # Suites that never ran are stamped with the start of some epoch.
    return min((time for time in times if time.year > 1970), default=None)


def _runner(suites: list[_Suite]) -> str | None:
    hosts = {suite.element.get("hostname") for suite in suites if suite.producer != "playwright"}
    hosts -= {None, "", "localhost"}
    return hosts.pop() if len(hosts) == 1 else None


FORMAT = Format("junit", lambda head: xml.root_name(head) in ("testsuites", "testsuite"), read)
