"""The Common Test Report Format."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ciview.formats.members import at
from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format
from ciview.text.plain import file_name

_STATUSES = building.outcomes(passed="passed", failed="failed", skipped="skipped pending other")


def _read(path: Path) -> Iterator[Batch]:
    document = json.parse(path, "results")
    results = document.get("results")
    tool = at(results, "tool", "name")
    tests = [_test(entry, tool) for entry in json.whole(results, "tests")]
    shown = any(attempt.status == "failed" for test in tests for attempt in test.attempts)  # Some count retries too.
    yield building.report(
        building.as_repeats(tests) if tool == "playwright" and all("::" in test.name for test in tests) else tests,
        times=[at(results, "summary", "start")],
        cut_short=json.is_unfinished(document),
        failure=None if shown else building.counted_failures(at(results, "summary", "failed")),
    )


def _test(entry: Object, tool: str | None) -> Test:
    name, suite = str(entry.get("name") or ""), entry.get("suite") or []
    titles = suite.split(" > ") if isinstance(suite, str) else suite
    file = file_name(entry.get("filePath"))
    if tool == "playwright" and len(titles) > 1 and file == file_name(titles[1]):
        name = f"[{titles[0]}] {titles[1]}::{' › '.join([*titles[2:], name])}"
    else:
        name = building.member_name(" > ".join(titles), name)
    last = _attempt(entry, name)
    earlier = [_attempt(attempt, name) for attempt in json.objects(entry, "retryAttempts")]
    retries = entry.get("retries", entry.get("retry"))
    counted = building.failures_before(retries or (1 if entry.get("flaky") and last.status == "passed" else 0))
    # The specification's examples list the last attempt too; Playwright's reporter does not.
    if earlier and earlier[-1].status == last.status and (len(earlier) > len(counted) > 0 or last.status != "failed"):
        final = earlier.pop()
        last = final._replace(message=last.message or final.message)
    scope = " ".join(filter(None, (entry.get("browser"), file)))
    return Test(name, [*earlier, *counted[len(earlier) :], last], scope)


def _attempt(entry: Object, name: str) -> Attempt:
    status = building.outcome(entry.get("status"), _STATUSES, name)
    message = None if status == "passed" else building.message(entry.get("message"), entry.get("trace"))
    return Attempt(status, building.milliseconds(entry.get("duration")), message)


def _matches(head: str) -> bool:
    return json.has(head, "results.tool.name") or json.has(head, "results.tests.name", "results.tests.status")


FORMATS = (Format("ctrf", _matches, _read),)
