"""GoogleTest's `--gtest_output=json`."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format

_STATUSES = building.outcomes(passed="run completed", failed="", skipped="notrun skipped suppressed")


def _read(path: Path) -> Iterator[Batch]:
    document = json.parse(path, "testsuites")
    suites = json.objects(document, "testsuites")
    yield building.report(
        [_test(case, suite) for suite in suites for case in json.whole(suite, "testsuite")],
        times=[document.get("timestamp")],
        cut_short=json.is_unfinished(document),
        failure=building.counted_failures(document.get("failures"), document.get("errors")),
    )


def _test(case: Object, suite: Object) -> Test:
    """A failure in a suite's own set-up or teardown is a case with no name."""
    name = building.case_name(str(case.get("classname") or suite.get("name") or ""), str(case.get("name") or ""))
    failures = [str(each.get("failure", "")) for each in json.objects(case, "failures")]
    status = "failed" if failures else building.outcome(case.get("result") or case.get("status"), _STATUSES, name)
    said = failures or [str(each.get("message", "")) for each in json.objects(case, "skipped")]
    span = building.seconds(str(case.get("time")).removesuffix("s"))
    return Test(name, [Attempt(status, span, "\n".join(said).strip() or None)])


FORMATS = (Format("gtest-json", lambda head: json.has(head, "failures", "disabled", "testsuites"), _read),)
