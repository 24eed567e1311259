"""TestNG's testng-results.xml."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ciview.formats.reports import building, xml
from ciview.formats.reports.building import Attempt, Test
from ciview.records import Batch, Format

_STATUSES = building.outcomes(passed="pass", failed="fail success_percentage_failure", skipped="skip")
_ADDRESS = re.compile(r"(?<=[\w;])@[0-9a-f]{5,8}\b")  # Of an object with no toString: another in every run.


def _read(path: Path) -> Iterator[Batch]:
    tree = xml.parse(path, ["testng-results"])
    methods: dict[tuple[str, str], list[Element]] = defaultdict(list)
    for test in tree.root.iter("test"):
        for owner in test.iter("class"):
            for method in owner.iter("test-method"):
                # A configuration method is no test. But when one fails, its tests are only skipped.
                if method not in tree.unfinished and (
                    method.get("is-config") != "true" or method.get("status") == "FAIL"
                ):
                    methods[_name(owner, method), test.get("name", "")].append(method)
    yield building.report(
        [test for (name, scope), same in methods.items() for test in _joined(_tests(name, same, scope), same)],
        times=(suite.get("started-at") for suite in tree.root.iter("suite")),
        cut_short=tree.cut_short,
        warnings=tree.warnings,
    )


def _name(owner: Element, method: Element) -> str:
    values = ", ".join(value.text.strip() if value.text else "null" for value in method.findall("params/param/value"))
    return building.member_name(owner.get("name"), method.get("name", "")) + _ADDRESS.sub("", values and f"[{values}]")


def _joined(tests: Iterable[Test], methods: list[Element]) -> Iterable[Test]:
    """`invocationCount` repeats one method of one instance. Parameters that only print alike make other tests."""
    alike = len({method.get("signature") for method in methods}) == 1 and methods[0].find("params/param") is None
    return building.as_repeats(tests) if alike else tests


def _tests(name: str, methods: list[Element], scope: str) -> Iterator[Test]:
    """A failure that was retried is written as skipped, and old versions do not mark it."""
    methods = sorted(methods, key=lambda method: (method.get("started-at", ""), method.get("status") != "SKIP"))
    ran = any(method.get("status") != "SKIP" for method in methods)
    attempts = []
    for method in methods:
        status = building.outcome(method.get("status"), _STATUSES, name)
        error = method.find("exception")
        kind = "" if error is None else error.get("class", "")
        unmarked = status == "skipped" and ran and method is not methods[-1] and not kind.endswith("SkipException")
        retried = method.get("retried") == "true" or unmarked
        message = building.message(
            method.findtext("exception/message"), method.findtext("exception/full-stacktrace"), kind
        )
        span = building.milliseconds(method.get("duration-ms"))
        attempts.append(Attempt("failed" if retried else status, span, None if status == "passed" else message))
        if not retried or method is methods[-1]:
            yield Test(name, attempts, scope)
            attempts = []


FORMATS = (Format("testng", lambda head: xml.root_name(head) == "testng-results", _read),)
