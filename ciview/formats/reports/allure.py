"""Allure: a folder with a file for each attempt, as a runner writes it or as a generated report keeps it."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.members import at
from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format
from ciview.text.figures import count

_STATUSES = building.outcomes(passed="passed", failed="failed broken", skipped="skipped")


def _siblings(path: Path) -> Iterator[str]:
    """The names of the report's files, this one's among them."""
    generated = path.parent.name in ("test-cases", "test-results") and path.parent.parent.name == "data"
    ending = ".json" if generated else "-result.json"
    if path.name.endswith(ending):
        with os.scandir(path.parent) as entries:
            yield from (entry.name for entry in entries if entry.name.endswith(ending) and entry.name[0] != ".")
    yield path.name


def _parts(path: Path) -> list[Path]:
    return [path.with_name(name) for name in sorted(set(_siblings(path)))]


def _read(path: Path) -> Iterator[Batch]:
    if any(name < path.name for name in _siblings(path)):
        return
    entries, faults = _entries(_parts(path))
    by_test: dict[tuple[str, str], list[Object]] = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: (_time(entry, "start") or 0, not _is_retry(entry))):
        by_test[_name(entry), entry.get("historyId") or ""].append(entry)
    tests = [test for (name, _), same in sorted(by_test.items()) for test in _tests(name, same)]
    warnings = [f"could not read {count(len(faults), 'file')} of the report, such as {faults[0]}"] if faults else []
    if len(tests) > len(by_test):
        warnings.append("some tests ran again after passing: does the folder hold the results of several runs?")
    starts = [_time(entry, "start") for entry in entries]
    yield building.report(
        tests,
        times=starts,
        hosts=(_label(entry, "host") for entry in entries if _ran(entry)),
        cut_short=bool(faults),
        warnings=warnings,
        starts=starts,
    )


def _entries(files: list[Path]) -> tuple[list[Object], list[str]]:
    entries, faults = [], []
    for file in files:
        try:
            entry = json.parse(file, "name", "fullName")
            if json.is_unfinished(entry):
                raise FormatError("it is cut short")
        except FormatError as error:
            faults.append(f"{file.name}: {error}")
        else:
            entries.append({key: value for key, value in entry.items() if key not in ("steps", "testStage", "extra")})
    if not entries:
        raise FormatError(faults[0])
    return entries, faults


def _tests(name: str, entries: list[Object]) -> list[Test]:
    """A result of unknown status only holds the place of a test that may not get to run."""
    if ran := [[_attempt(name, entry)] for entry in entries if _ran(entry)]:
        return building.with_retries(name, ran)
    return [] if all(map(_is_retry, entries)) else [Test(name, [building.NEVER_RAN])]


def _attempt(name: str, entry: Object) -> Attempt:
    status = building.outcome(entry["status"], _STATUSES, name)
    details = entry.get("statusDetails") or entry.get("error") or {}
    message = building.message(
        details.get("message") or entry.get("statusMessage"), details.get("trace") or entry.get("statusTrace")
    )
    start, stop = _time(entry, "start"), _time(entry, "stop")
    return Attempt(
        status, building.milliseconds(stop - start) if start and stop else None, None if status == "passed" else message
    )


def _name(entry: Object) -> str:
    title = entry.get("name") or ""
    owner, _, method = (entry.get("fullName") or title).partition("#")
    if _label(entry, "testClass") and _label(entry, "testMethod"):
        owner, method = _label(entry, "testClass"), _label(entry, "testMethod")
    if method and title.startswith(f"{method}["):  # pytest's own name for these parameters.
        return f"{owner.partition(f'.{method}[')[0]}::{title}"  # A `::` in a parameter spills into the class.
    parameters = sorted(
        (p.get("name", ""), str(p.get("value"))) for p in json.objects(entry, "parameters") if not p.get("excluded")
    )
    values = ", ".join(value for _, value in parameters)
    return (f"{owner}::{method}" if method else owner) + (f"[{values}]" if values else "")


def _label(entry: Object, name: str) -> str:
    return next((str(label.get("value")) for label in json.objects(entry, "labels") if label.get("name") == name), "")


def _time(entry: Object, which: str) -> float | None:
    stamp = entry.get(which) or at(entry, "time", which)
    return float(stamp) if stamp else None


def _ran(entry: Object) -> bool:
    return entry.get("status") not in (None, "unknown")


def _is_retry(entry: Object) -> bool:
    return bool(entry.get("hidden") or entry.get("isRetry"))


def _matches(head: str) -> bool:
    shapes = (
        "uuid historyId",
        "uuid fullName",
        "uuid name status start stop",
        "uid time status fullName",
        "uid time status labels",
        "id status isRetry",
    )
    return any(json.has(head, *shape.split()) for shape in shapes)


FORMATS = (Format("allure", _matches, _read, copied=True, parts=_parts),)
