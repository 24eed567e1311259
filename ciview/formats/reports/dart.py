"""The events of `dart test --reporter json` and `flutter test --machine`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.members import at
from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format
from ciview.text.plain import file_name

_STATUSES = building.outcomes(passed="success", failed="failure error", skipped="")
_EVENT = re.compile(r'"type": ?"(?:start|allSuites|suite|group|testStart|testDone|print|error|done)"')
_SEE_ABOVE = "Test failed. See exception logs above."  # Flutter prints the exception, and reports only this.


@dataclass
class _Execution:
    name: str
    start: Object
    end: Object | None = None
    earlier: list[Attempt] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    printed: list[str] = field(default_factory=list)

    def message(self) -> str | None:
        return "\n".join(self.printed if self.errors[:1] and _SEE_ABOVE in self.errors[0] else self.errors) or None


def _read(path: Path) -> Iterator[Batch]:
    executions: list[_Execution] = []
    by_id: dict[object, _Execution] = {}  # Numbers begin again where the runs of several packages share a file.
    suites: dict[object, Object] = {}
    starts, verdicts = 0, []
    for event in json.events(path):
        kind = event.get("type")
        if kind == "start":
            starts += 1
        elif kind == "done":
            verdicts.append(event.get("success"))
        elif kind == "suite":
            suites[event["suite"]["id"]] = event["suite"]
        elif kind == "testStart":
            executions.append(_started(event, suites.get(event["test"].get("suiteID"), {})))
            by_id[event["test"]["id"]] = executions[-1]
        elif event.get("testID") in by_id:
            _note(by_id[event["testID"]], event)
    if not (starts or executions):
        raise FormatError("it holds no events of Dart's JSON reporter")
    yield building.report(
        [test for each in executions for test in _ended(each)],
        cut_short=len(verdicts) < max(starts, 1),
        failure="the run failed though no test did" if False in verdicts else None,
        interrupted=None in verdicts,
        running=[each.name for each in executions if each.end is None],
    )


def _started(event: Object, suite: Object) -> _Execution:
    file, name = file_name(suite.get("path")), str(event["test"].get("name") or "")
    if name == f"loading {suite.get('path')}":
        name = file
    prefix = "" if suite.get("platform") in (None, "vm") else f"[{suite['platform']}] "
    return _Execution(prefix + building.case_name(file, name), event)


def _note(execution: _Execution, event: Object) -> None:
    kind, said = event.get("type"), str(event.get("message", ""))
    if kind == "testDone":
        execution.end = event
    elif kind == "error":
        execution.errors.append(building.message(event.get("error"), event.get("stackTrace")) or "")
    elif kind == "print" and execution.errors and said == f"Retry: {execution.start['test'].get('name')}":
        execution.earlier.append(Attempt("failed", None, execution.message()))
        execution.errors, execution.printed = [], []
    elif kind == "print":
        execution.printed.append(said)


def _ended(execution: _Execution) -> Iterator[Test]:
    """Loading a file and `setUpAll` are hidden tests. An error may come after its test has ended as a success."""
    end = execution.end or {}
    if execution.errors or (end and building.outcome(end.get("result"), _STATUSES, execution.name) == "failed"):
        last = Attempt("failed", None, execution.message())
    elif not end or end.get("hidden"):
        return
    elif end.get("skipped"):
        last = Attempt("skipped", None, at(execution.start, "test", "metadata", "skipReason"))
    else:
        last = Attempt("passed")
    span = building.milliseconds(end.get("time", -1) - execution.start.get("time", 0))
    yield Test(execution.name, [*execution.earlier, last._replace(seconds=span)])


def _matches(head: str) -> bool:
    return ('"protocolVersion"' in head or '"suiteID"' in head) and json.mostly_events(head, _EVENT)


FORMATS = (Format("dart-json", _matches, _read),)
