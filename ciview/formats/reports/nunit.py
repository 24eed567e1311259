"""NUnit 3's XML, and NUnit 2's, which Pester and others still write."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ciview.formats.reports import building, xml
from ciview.formats.reports.building import Attempt, Test
from ciview.records import Batch, Format
from ciview.text.plain import file_name

_ROOTS = ("test-run", "test-results", "test-suite")
_STATUSES = building.outcomes(
    passed="passed warning success true",
    failed="failed failure error notrunnable cancelled false",
    skipped="skipped inconclusive ignored",
)


def _read(path: Path) -> Iterator[Batch]:
    tree = xml.parse(path, _ROOTS)
    root = tree.root
    tests = [_test(case) for case in root.iter("test-case")]
    for suite in root.iter("test-suite"):
        # No test shows that its fixture's teardown failed, or that its assembly did not load.
        failed = suite.get("result") == "Failed" and suite.get("site") != "Child"
        if failed and (suite.get("site") == "TearDown" or suite.find(".//test-case") is None):
            name = file_name(suite.get("fullname") or suite.get("name"))
            tests.append(Test(name, [Attempt("failed", None, _message(suite))]))
    retried = any(each.get("name") == "Retry" for each in root.iter("property"))
    yield building.report(
        tests,
        times=[root.get("start-time") or f"{root.get('date')} {root.get('time')}"],
        hosts=(environment.get("machine-name") for environment in root.iter("environment")),
        cut_short=tree.cut_short,
        warnings=tree.warnings + [building.hides_retries("NUnit's [Retry]")] * retried,
    )


def _test(case: Element) -> Test:
    name = building.member_name(case.get("classname"), case.get("fullname") or case.get("name", ""))
    word = case.get("result") or case.get("success") or ("skipped" if case.get("executed") == "False" else None)
    span = building.seconds(case.get("duration") or case.get("time"))
    return Test(name, [Attempt(building.outcome(word, _STATUSES, name), span, _message(case))])


def _message(element: Element) -> str | None:
    summary = element.findtext("failure/message") or element.findtext("reason/message")
    return building.message(summary, element.findtext("failure/stack-trace"))


def _matches(head: str) -> bool:
    root = xml.root_name(head)
    return root == "test-run" or (root in _ROOTS and "<test-suite " in head and " type=" in head)


FORMATS = (Format("nunit", _matches, _read),)
