"""Playwright's JSON, blob and HTML reports. A merged report and its shards count once."""

from __future__ import annotations

import base64
import io
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ciview.errors import FormatError
from ciview.formats.members import at
from ciview.formats.reports import building, json
from ciview.formats.reports.building import MAX_REPORT_BYTES, Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format
from ciview.text.decoding import decode

_STATUSES = building.outcomes(passed="passed", failed="failed timedout", skipped="skipped interrupted")
_EMBEDDED = re.compile(r"playwrightReportBase64[^,<]{0,80}data:application/zip;base64,([\w+/=]+)")


class _Entry(NamedTuple):
    name: str
    results: list[Object]
    expected: str | None


def _read_json(path: Path) -> Iterator[Batch]:
    document = json.parse(path, "suites")
    tests = [test for file in json.objects(document, "suites") for test in _json_tests(file, [file.get("title", "")])]
    yield _report(tests, document.get("errors"), at(document, "stats", "startTime"), json.is_unfinished(document))


def _json_tests(suite: Object, titles: list[str]) -> Iterator[_Entry]:
    for spec in json.objects(suite, "specs"):
        for test in json.whole(spec, "tests"):
            name = _name(test.get("projectName"), [*titles, spec.get("title", "")])
            yield _Entry(name, json.objects(test, "results"), test.get("expectedStatus"))
    for inner in json.objects(suite, "suites"):
        yield from _json_tests(inner, [*titles, inner.get("title", "")])


def _read_blob(path: Path) -> Iterator[Batch]:
    names: dict[str, str] = {}
    results: dict[str, list[Object]] = defaultdict(list)
    begun: dict[str, Object] = {}
    expected, errors, end = {}, [], None
    for event in json.events(path):
        method, details = event.get("method"), event.get("params") or {}
        if method == "onProject":
            for file in json.objects(details["project"], "suites"):
                names.update(_blob_names(file, details["project"].get("name"), []))
        elif method == "onTestBegin":
            begun[details["result"].get("id")] = details["result"]
        elif method == "onTestEnd":
            results[details["test"]["testId"]].append(begun.pop(details["result"].get("id"), {}) | details["result"])
            expected[details["test"]["testId"]] = details["test"].get("expectedStatus")
        elif method == "onError":
            errors.append(details["error"])
        elif method == "onEnd":
            end = details
    if not names and end is None:
        raise FormatError("it names no tests")
    tests = [_Entry(name, results[key], expected.get(key)) for key, name in names.items() if end or key in results]
    yield _report(tests, errors, at(end, "result", "startTime"), end is None, at(end, "result", "status"))


def _blob_names(entry: Object, project: str | None, above: list[str]) -> Iterator[tuple[str, str]]:
    titles = [*above, entry.get("title", "")]
    if "testId" in entry:
        yield entry["testId"], _name(project, titles)
    for key in ("entries", "tests", "suites"):  # The last two are from the format's first version.
        for inner in json.objects(entry, key):
            yield from _blob_names(inner, project, titles)


def _read_html(path: Path) -> Iterator[Batch]:
    embedded = _EMBEDDED.search(decode(building.content(path)))
    try:
        with zipfile.ZipFile(io.BytesIO(base64.b64decode(embedded[1] if embedded else ""))) as archive:
            if sum(member.file_size for member in archive.infolist()) > MAX_REPORT_BYTES:
                raise FormatError(f"its results unpack to more than {MAX_REPORT_BYTES / 2**30:g} GB")
            summary = json.loads(decode(archive.read("report.json")))
            files = (json.loads(decode(archive.read(f"{file['fileId']}.json"))) for file in summary["files"])
            tests = [
                _html_test(test, file["fileName"])
                for file in files
                for test in sorted(json.objects(file, "tests"), key=lambda test: test.get("repeatEachIndex", 0))
            ]
    except (zipfile.BadZipFile, zlib.error, ValueError, EOFError, RuntimeError):
        raise FormatError("the results at the end of the page are missing or damaged") from None
    yield _report(tests, summary.get("errors"), summary.get("startTime"), cut_short=False)


def _html_test(test: Object, file: str) -> _Entry:
    notes = {note.get("type") for note in json.objects(test, "annotations")}
    name = _name(test.get("projectName"), [file, *test.get("path", ()), test["title"]])
    expected = "skipped" if notes & {"skip", "fixme"} else "failed" if "fail" in notes else "passed"
    return _Entry(name, json.objects(test, "results"), expected)


def _name(project: str | None, titles: Sequence[str]) -> str:
    """As in Playwright's JUnit XML."""
    file = titles[0].replace("\\", "/")
    return f"{f'[{project}] ' if project else ''}{file}::{' › '.join(filter(None, titles[1:]))}"


def _test(name: str, results: list[Object], expected: str | None) -> Test:
    attempts = []
    for result in results:
        status = building.outcome(result.get("status") or "interrupted", _STATUSES, name)
        message = _errors(result.get("errors") or [result.get("error")])
        if expected == "failed" and result.get("status") in ("passed", "failed"):
            status, message = ("passed", None) if status == "failed" else ("failed", "Expected to fail, but passed.")
        attempts.append(Attempt(status, building.milliseconds(result.get("duration")), message))
    if not attempts or (expected != "skipped" and [attempt.status for attempt in attempts] == ["skipped"]):
        attempts = [Attempt("skipped") if expected == "skipped" else building.NEVER_RAN]
    return Test(name, attempts)


def _errors(errors: Iterable[Object | str | None]) -> str | None:
    texts = (
        e if isinstance(e, str) else building.message(at(e, "message") or at(e, "value"), at(e, "stack"))
        for e in errors
    )
    return "\n".join(filter(None, texts)) or None


def _report(
    entries: list[_Entry], errors: list[Object] | None, start: object, cut_short: bool, ending: str | None = None
) -> Batch:
    results = [result for entry in entries for result in entry.results]
    starts = [result.get("startTime") for result in results]
    return building.report(
        building.as_repeats(_test(*entry) for entry in entries),
        times=[start, *starts[:1]],
        cut_short=cut_short,
        starts=starts,
        failure=_errors(errors or ())
        or (f"the run's status is {ending}" if ending in ("failed", "timedout") else None),
        interrupted=ending == "interrupted" or any(result.get("status") == "interrupted" for result in results),
    )


def _is_json(head: str) -> bool:
    return json.has(head, "config.rootDir", "config.projects") or json.has(head, "suites.specs")


def _is_blob(head: str) -> bool:
    return '"onBlobReportMetadata"' in head[:1000] and json.has(head, "method")


def _is_html(head: str) -> bool:
    return head.lstrip().startswith("<") and "<title>Playwright Test Report</title>" in head[:2000]


FORMATS = (
    Format("playwright-json", _is_json, _read_json, copied=True),
    Format("playwright-blob", _is_blob, _read_blob, copied=True),
    Format("playwright-html", _is_html, _read_html, copied=True),
)
