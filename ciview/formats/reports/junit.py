"""JUnit XML. Each producer writes retries in its own way, and a repeated name is not always a retry."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element

import polars as pl

from ciview.errors import FormatError
from ciview.formats.reports import bare_cases, bazel_attempts, building, xml
from ciview.formats.reports.building import MAX_DEPTH, Attempt, Test, case_name, content, hides_retries, seconds
from ciview.records import Batch, Format, Job, Origin
from ciview.text.figures import count

_ROOTS = ("testsuites", "testsuite")
_FAILURES = ("failure", "error")
_RETRIES = ("flakyFailure", "flakyError", "rerunFailure", "rerunError")
_OTHER_TAGS = ("testcase", "skipped", "system-out", "system-err", "stackTrace", "properties", "property")
_STATUSES = building.outcomes(passed="", failed="fail failed failure error", skipped="disabled notrun skipped ignored")
_PRODUCERS = re.compile(
    r"(?P<pytest>pytest(?: tests)?)|(?P<jest>jest tests)|(?P<vitest>vitest tests)"
    r"|(?P<mocha>Mocha Tests)|(?P<rspec>rspec\d*)"
)
# Two of these producers' tests may share a title, and they never repeat a case for a retry.
_HIDDEN_RETRIES = {
    "jest": hides_retries("jest-junit", "load the output of `jest --json` instead"),
    "vitest": hides_retries("Vitest's JUnit reporter", "load the output of `--reporter=json` instead"),
    "mocha": hides_retries("mocha's JUnit XML", "load the output of `--reporter json` instead"),
    "rspec": hides_retries("RSpec"),
    "ctest": hides_retries("CTest"),
    "playwright": hides_retries("without includeRetries, Playwright's JUnit reporter", "set it, or load its JSON"),
}
_VOCABULARY = (*_ROOTS, *_FAILURES, *_RETRIES, *_OTHER_TAGS)
_SCRIPT = re.compile(r"\.[cm]?[jt]sx?$")
_EXCEPTION_CLASS = re.compile(r"[\w.$:\\]+(?:Error|Exception|Failure)")

_Row = tuple[Any, ...]  # A Result. A plain tuple is made in a third of the time.


class _Suite(NamedTuple):
    element: Element
    path: tuple[str, ...]
    producer: str | None


def _read(path: Path) -> Iterator[Batch]:
    first, *others = parts = bazel_attempts.parts(path)
    if path == first:
        yield bazel_attempts.joined([_report(part) for part in parts]) if others else _report(path)


def _report(path: Path) -> Batch:
    data = content(path)
    lifted = bare_cases.lift(data)
    return (lifted and _with_lifted(lifted)) or _from_tree(xml.parse_bytes(data, _ROOTS, _VOCABULARY))


def _with_lifted(lifted: bare_cases.Lifted) -> Batch | None:
    """None wherever the short cut might read the report otherwise than the long way does."""
    tree = xml.parse_bytes(lifted.rest, _ROOTS, _VOCABULARY)
    suites = list(_suites(tree.root, tree.root, (), 0))
    if tree.fault or tree.cut_short or any(suite.producer in ("playwright", "mocha") for suite in suites):
        return None
    in_suites = sum(len(suite.element.findall("testcase")) for suite in suites)
    names = [name for suite in suites for name in _cases(suite)[0]]
    if not in_suites == len(names) == lifted.cases_left:
        return None
    batch = _from_tree(tree)
    if batch.results is None or batch.jobs or set(batch.results["test"]) != set(names):
        return None
    every = lifted.passes["test"].append(pl.Series(names, dtype=pl.String))
    return replace(batch, results=pl.concat([lifted.passes, batch.results])) if every.n_unique() == len(every) else None


def _from_tree(tree: xml.Tree) -> Batch:
    for parent, element in zip(tree.unfinished, tree.unfinished[1:], strict=False):
        # The case that was cut may have lost its failure, and would pass for a pass.
        if element.tag == "testcase" and not any(child.tag in _FAILURES for child in element):
            parent.remove(element)
    suites = list(_suites(tree.root, tree.root, (), 0))
    cases = [(suite, *_cases(suite)) for suite in suites]
    names = [name for _, names, _ in cases for name in names]
    letters = "".join(names)
    if len(set(names)) == len(names) and letters.isascii() and letters.isprintable():
        results: list[Any] = [row for _, _, rows in cases for row in rows]
    else:
        results = list(building.numbered(_tests(cases)))
    origin = Origin(
        time=building.earliest(suite.element.get("timestamp") for suite in suites),
        runner=building.only_host(suite.element.get("hostname") for suite in suites if suite.producer != "playwright"),
    )
    warnings = [*tree.warnings, *_hidden_retries(tree.root, suites)]
    batch = building.batch(origin, results, cut_short=tree.cut_short, warnings=warnings)
    if (lost := len(list(tree.root.iter("testcase"))) - len(names)) > 0:
        missing = f"{count(lost, 'test case')} outside any suite"
        return replace(
            batch,
            jobs=[Job(origin, missing=missing, results_missing=True)],
            warnings=[f"left out {missing}", *warnings],
        )
    return batch


def _suites(root: Element, element: Element, above: tuple[str, ...], depth: int) -> Iterator[_Suite]:
    if depth > MAX_DEPTH:
        raise FormatError(f"its suites are nested more than {MAX_DEPTH} deep")
    name = element.get("name", "") if element.tag == "testsuite" else ""
    path = (*above, name) if name else above
    yield _Suite(element, path, _producer(root, element))
    for child in (*element.findall("testsuite"), *element.findall("testsuites")):
        yield from _suites(root, child, path, depth + 1)


def _producer(root: Element, suite: Element) -> str | None:
    name = suite.get("name", "")
    if found := _PRODUCERS.fullmatch(root.get("name", "")) or _PRODUCERS.fullmatch(name):
        return found.lastgroup
    if root.get("id") is not None and _SCRIPT.search(name):
        return "playwright"
    case = suite.find("testcase") if suite is root and "disabled" in suite.attrib else None
    return "ctest" if case is not None and case.get("status") and case.get("name") == case.get("classname") else None


def _hidden_retries(root: Element, suites: list[_Suite]) -> Iterator[str]:
    for producer in sorted({suite.producer or "" for suite in suites} & _HIDDEN_RETRIES.keys()):
        if producer == "playwright":  # Its setting shows only once something has failed.
            tags = {element.tag for element in root.iter()}
            attached = any("[[ATTACHMENT|" in (output.text or "") for output in root.iter("system-out"))
            if tags.intersection(_RETRIES) or not (attached or tags.intersection(_FAILURES)):
                continue
        yield _HIDDEN_RETRIES[producer]


def _cases(suite: _Suite) -> tuple[list[str], list[_Row]]:
    """The name of each case, and their attempts."""
    project = suite.element.get("hostname") if suite.producer == "playwright" else None
    prefix = f"[{project}] " if project else ""
    fallback = suite.path[-1] if suite.path and suite.producer in (None, "playwright") else ""
    joint = " " if suite.producer == "mocha" else "::"
    names: list[str] = []
    rows: list[_Row] = []
    for case in suite.element.findall("testcase"):
        get = case.get
        name, group = get("name") or "", get("classname") or fallback
        name = prefix + (case_name(group, name, joint) if group in name or not name else group + joint + name).strip()
        names.append(name)
        if len(case) or get("status"):
            rows += _rows(name, _attempts(case, suite.producer))
        else:
            rows.append((name, "passed", 1, seconds(get("time")), None))
    if not names and suite.path and any(child.tag in _FAILURES for child in suite.element):
        return [suite.path[-1]], _rows(suite.path[-1], _attempts(suite.element, suite.producer))
    return names, rows


def _rows(name: str, attempts: list[Attempt]) -> list[_Row]:
    return [(name, status, number, span, text) for number, (status, span, text) in enumerate(attempts, 1)]


def _attempts(case: Element, producer: str | None) -> list[Attempt]:
    span = seconds(case.get("time"))
    failures = [child for child in case if child.tag in _FAILURES]
    attempts = []
    for child in case:
        if child.tag in _RETRIES:
            attempts.append(Attempt("failed", seconds(child.get("time")), _message(child)))
        elif failures and child is failures[0]:
            messages = [_message(failure) for failure in failures]
            if producer == "vitest" and len(set(messages)) == 1:  # One for each attempt.
                attempts += building.failures_before(len(messages) - 1, messages[1:])
                del messages[1:]
            # Otherwise several are the assertions of one execution.
            attempts.append(Attempt("failed", span, "\n".join(filter(None, messages)) or None))
    if not failures:
        if (skipped := case.find("skipped")) is not None:
            attempts.append(Attempt("skipped", span, _message(skipped)))
        else:
            attempts.append(Attempt(_STATUSES.get(case.get("status", "").lower(), "passed"), span))
    if attempts[-1].status == "failed" and (producer == "ctest" or not attempts[-1].message):
        output = "\n".join(filter(None, (case.findtext("system-out"), case.findtext("system-err"))))
        attempts[-1] = attempts[-1]._replace(message=building.message(attempts[-1].message, output))
    return attempts


def _message(element: Element) -> str | None:
    kind = element.get("type", "")[:200]
    detail = element.findtext("stackTrace") or element.text
    return building.message(element.get("message"), detail, kind if _EXCEPTION_CLASS.fullmatch(kind) else None)


def _tests(cases: list[tuple[_Suite, list[str], list[_Row]]]) -> Iterator[Test]:
    """Tell the retries among repeated names from different tests that share one."""
    entries: dict[tuple[str, str, str | None, int], list[list[Attempt]]] = defaultdict(list)
    for number, (suite, _, rows) in enumerate(cases):
        # Reports merged into one file have several suites named pytest, and each is a session of its own.
        scope, session = " > ".join(suite.path), number if suite.producer == "pytest" else 0
        for name, status, attempt, span, text in rows:
            executions = entries[name, scope, suite.producer, session]
            if attempt == 1:
                executions.append([])
            executions[-1].append(Attempt(status, span, text))
    for (name, scope, producer, _), executions in entries.items():
        if producer == "pytest":
            yield Test(name, _pytest_attempts([attempt for each in executions for attempt in each]), scope)
        elif producer:
            yield from (Test(name, attempts, scope) for attempts in executions)
        else:
            yield from building.with_retries(name, executions, scope)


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


FORMATS = (Format("junit", lambda head: xml.root_name(head) in _ROOTS, _read, parts=bazel_attempts.parts),)
