"""The report of pytest-json-report."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ciview.formats.members import at
from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format

_STATUSES = building.outcomes(passed="passed xpassed rerun", failed="failed error", skipped="skipped xfailed")
INTERRUPTED = 2  # The exit code.
_WARNINGS = {
    "rerun": "pytest-json-report says that a test was rerun, but not how often or why; "
    "pytest's JUnit XML counts the attempts",
    "subtests passed": "in pytest-json-report a subtest that passes can hide an earlier one that failed; "
    "pytest's JUnit XML keeps the failure",
}


def _read(path: Path) -> Iterator[Batch]:
    document = json.parse(path, "tests", "exitcode")
    entries = json.whole(document, "tests")
    uncollected = [
        Test(node_name(collector["nodeid"]), [Attempt("failed", None, collector.get("longrepr"))])
        for collector in json.whole(document, "collectors")
        if collector.get("outcome") == "failed"
    ]
    ended = document.get("created")
    yield building.report(
        [*uncollected, *map(_test, entries)],
        times=[ended and float(ended) - (building.seconds(document.get("duration")) or 0)],
        cut_short=json.is_unfinished(document),
        warnings=[text for word, text in _WARNINGS.items() if any(entry.get("outcome") == word for entry in entries)],
        failure=exit_failure(document.get("exitcode")),
        interrupted=document.get("exitcode") == INTERRUPTED,
    )


def exit_failure(code: object) -> str | None:
    """5 says only that there are no tests."""
    return None if code in (None, 0, INTERRUPTED, 5) else f"pytest ended with exit code {code} though no test failed"


def _test(entry: Object) -> Test:
    name = node_name(entry.get("nodeid") or "")
    status = building.outcome(str(entry.get("outcome") or "").removeprefix("subtests "), _STATUSES, name)
    if status == "passed" and "setup" in entry and "call" not in entry:  # The run was interrupted in it.
        return Test(name, [building.NEVER_RAN])
    stages = [entry[stage] for stage in ("setup", "call", "teardown") if entry.get(stage)]
    spans = [span for stage in stages if (span := building.seconds(stage.get("duration"))) is not None]
    messages = [building.message(at(stage, "crash", "message"), stage.get("longrepr")) for stage in stages]
    last = Attempt(status, sum(spans) if spans else None, "\n".join(filter(None, messages)) or None)
    # A pass never replaces the outcome `rerun`, and the stages are those of the last attempt.
    return Test(name, [Attempt("failed"), last] if entry["outcome"] == "rerun" else [last])


def node_name(node: str) -> str:
    """As in pytest's JUnit XML: `tests/test_a.py::Class::test[x]` is `tests.test_a.Class::test[x]`."""
    address, bracket, parameters = node.partition("[")
    file, *names = address.split("::")
    module = file.removesuffix(".py").replace("/", ".")
    return (f"{'.'.join([module, *names[:-1]])}::{names[-1]}" if names else module) + bracket + parameters


def _matches(head: str) -> bool:
    return json.has(head, "exitcode", "summary") or json.has(head, "tests.nodeid", "tests.outcome")


FORMATS = (Format("pytest-json", _matches, _read),)
