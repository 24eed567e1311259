"""The output of RSpec's `json` formatter."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ciview.formats.members import at
from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format

_STATUSES = building.outcomes(passed="passed", failed="failed", skipped="pending")


def _read(path: Path) -> Iterator[Batch]:
    document = json.parse(path, "examples")
    # Examples run in random order, and those that share a description must be numbered alike each time.
    examples = sorted(json.whole(document, "examples"), key=_place)
    tests = [_test(example) for example in examples]
    if at(document, "summary", "errors_outside_of_examples_count"):
        message = "\n".join(document.get("messages") or ()).strip()
        tests.append(Test(building.OUTSIDE_TESTS, [Attempt("failed", None, message)]))
    yield building.report(
        tests,
        cut_short=json.is_unfinished(document),
        warnings=[building.hides_retries("RSpec")],
        failure=building.counted_failures(at(document, "summary", "failure_count")),
    )


def _place(example: Object) -> tuple[str, list[int]]:
    file, _, position = str(example.get("id") or example.get("file_path") or "").partition("[")
    return file, [int(number) for number in re.findall(r"\d+", position)]


def _test(example: Object) -> Test:
    group = _place(example)[0].removesuffix(".rb").replace("/", ".").strip(".")  # As rspec_junit_formatter has it.
    name = building.member_name(group, str(example.get("full_description") or example.get("description") or ""))
    error = example.get("exception") or {}
    trace = "\n".join(error.get("backtrace") or ())
    message = example.get("pending_message") or building.message(error.get("message"), trace, error.get("class"))
    status = building.outcome(example.get("status"), _STATUSES, name)
    return Test(name, [Attempt(status, building.seconds(example.get("run_time")), message)])


def _matches(head: str) -> bool:
    return json.has(head, "examples.full_description") or json.has(head, "examples", "summary.example_count")


FORMATS = (Format("rspec-json", _matches, _read),)
