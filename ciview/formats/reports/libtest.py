"""The JSON events of Rust's test harness, from `cargo test` or from nextest's `libtest-json`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format

_STATUSES = building.outcomes(passed="ok", failed="failed", skipped="ignored allowed_failure")
_EVENT = re.compile(r'"type": ?"(?:suite|test|bench)", ?"(?:event|name)"|"reason": ?"(?:compiler|build)-')
_CARGO = re.compile(r" +(?:Compiling|Download\w+|Updating|Locking|Finished|Running|Doc-tests) ")
_NEXTEST = re.compile(r"([\w-]+)::([\w-]+)\$(.+?)(?:#(\d+))?")  # Its package, binary, test and count of attempts.


def _read(path: Path) -> Iterator[Batch]:
    tests: list[Test] = []
    running: dict[tuple[int, str], None] = {}  # A binary that crashes ends none of its tests, and the next one begins.
    suites, endings = 0, []
    for event in json.events(path):
        kind, what, name = event.get("type"), event.get("event"), str(event.get("name", ""))
        if kind == "suite" and what == "started":
            suites += 1
        elif kind == "suite":
            endings.append(what)
        elif kind == "test" and what == "started":
            running[suites, name] = None
        elif kind in ("test", "bench") and what != "timeout":  # That only warns of a slow test.
            base = name.rpartition("#")[0]
            for key in [key for key in running if key[1] in (name, base)][-1:]:
                del running[key]
            tests.append(_test(name, event))
    if not (suites or tests):
        raise FormatError("it holds no events of Rust's test harness")
    yield building.report(
        tests,
        cut_short=len(endings) < max(suites, 1),
        failure="a test binary failed though no test did" if "failed" in endings else None,
        running=[name for _, name in running] if len(endings) < suites else (),
    )


def _test(name: str, event: Object) -> Test:
    earlier = []
    if found := _NEXTEST.fullmatch(name):
        package, binary, test, attempts = found.groups()
        name = f"{package}::{test}" if binary == package.replace("-", "_") else f"{package}::{binary}::{test}"
        earlier = building.failures_before(int(attempts or 1) - 1)
    status = building.outcome(event.get("event", "ok"), _STATUSES, name)
    said = building.message(event.get("message") or event.get("reason"), event.get("stdout"))
    last = Attempt(status, building.seconds(event.get("exec_time")), None if status == "passed" else said)
    return Test(name, [*earlier, last])


def _matches(head: str) -> bool:
    return '"test_count"' in head and json.mostly_events(head, _EVENT, _CARGO)


FORMATS = (Format("libtest-json", _matches, _read),)
