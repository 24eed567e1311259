"""The JSON of Jest (`--json`) and of Vitest, which has the same shape."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ciview.formats.members import at
from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format
from ciview.text.plain import file_name

_STATUSES = building.outcomes(passed="passed focused", failed="failed", skipped="pending skipped todo disabled")


def _read(path: Path) -> Iterator[Batch]:
    document = json.parse(path, "testResults")
    files = sorted(json.objects(document, "testResults"), key=_path)  # They finish in any order.
    tests = [test for file in files for test in _tests(file)]
    yield building.report(
        tests,
        times=[document.get("startTime")],
        cut_short=json.is_unfinished(document),
        failure=_failure(document),
        interrupted=document.get("wasInterrupted") is True,
    )


def _failure(document: Object) -> str | None:
    if document.get("success") is not False or document.get("wasInterrupted"):
        return None
    error = building.message(at(document, "runExecError", "message"), at(document, "runExecError", "stack"))
    return error or "the run failed though no test did, as when coverage is below its threshold"


def _path(file: Object) -> str:
    return str(file.get("name") or file.get("testFilePath") or "")


def _tests(file: Object) -> list[Test]:
    scope = file_name(_path(file))
    entries = json.whole(file, "assertionResults") or json.whole(file, "testResults")
    tests = [_test(entry, scope) for entry in entries]
    crashed = file.get("status") == "failed" or file.get("testExecError")
    if crashed and not any(test.failed for test in tests):
        tests.append(Test(scope, [Attempt("failed", None, file.get("message") or file.get("failureMessage"))]))
    return tests


def _test(entry: Object, scope: str) -> Test:
    name = str(entry.get("fullName") or " ".join([*(entry.get("ancestorTitles") or ()), entry.get("title") or ""]))
    status = building.outcome(entry.get("status"), _STATUSES, name)
    messages = list(entry.get("failureMessages") or ())
    if "invocations" in entry:
        earlier = building.failures_before(float(entry["invocations"] or 1) - 1, entry.get("retryReasons") or ())
    else:
        # Vitest lists the errors of all attempts. Different ones of a failed test may be one attempt's assertions.
        retried = messages if status == "passed" else messages[1:] if len(set(messages)) == 1 else []
        earlier, messages = building.failures_before(len(retried), retried), messages[len(retried) :]
    last = Attempt(status, building.milliseconds(entry.get("duration")), "\n".join(messages) or None)
    return Test(name, [*earlier, last], scope)


def _matches(head: str) -> bool:
    return json.has(head, "numTotalTests") or json.has(head, "testResults.assertionResults")


FORMATS = (Format("jest-json", _matches, _read),)
