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
        if suite not in tree.unfinished and _failed_by_itself(suite):
            name = file_name(suite.get("fullname") or suite.get("name"))
            tests.append(Test(name, [Attempt("failed", None, _message(suite))]))
    counted = building.counted_failures(*map(root.get, ("failed", "failures", "errors", "invalid")))
    retried = any(each.get("name") == "Retry" for each in root.iter("property"))
    yield building.report(
        tests,
        times=[root.get("start-time") or f"{root.get('date')} {root.get('time')}"],
        hosts=(environment.get("machine-name") for environment in root.iter("environment")),
        cut_short=tree.cut_short,
        warnings=tree.warnings + [building.hides_retries("NUnit's [Retry]")] * retried,
        failure=(_message(root) or "the run failed though no test did") if _failed(root) else counted,
    )


def _failed(element: Element) -> bool:
    word = (element.get("result") or element.get("success") or "").partition("(")[0]  # Unity's is `Failed(Child)`.
    return _STATUSES.get(word.lower()) == "failed"


def _failed_by_itself(suite: Element) -> bool:
    """No test shows that its fixture's teardown failed, or that its assembly did not load."""
    if not _failed(suite) or suite.get("site") == "Child":
        return False
    if suite.get("result") is None and suite.find("failure") is None:  # Before 2.5, ignoring a suite was no success.
        return False
    return suite.get("site") == "TearDown" or not any(_failed(inner) for child in suite for inner in child.iter())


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
    signs = (" type=", " success=", " not-run=")
    return root == "test-run" or (root in _ROOTS and "<test-suite " in head and any(sign in head for sign in signs))


FORMATS = (Format("nunit", _matches, _read),)
