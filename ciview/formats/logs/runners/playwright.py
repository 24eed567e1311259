"""Playwright's list, line and dot reporters."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ciview.formats.logs.runners.reading import Reader, below, failed, matches, passed
from ciview.records import Result

_TEST = r"(?:\[(?P<project>[^\]]++)\] › )?(?P<file>[^\s:]++):(?P<place>\d++:\d++) › (?P<title>.+)"
_PROGRESS = re.compile(rf" ++(?P<mark>✓|✘|ok|x) ++\d++ {_TEST}")
_PROGRESS_END = re.compile(r"(?: \(retry #(\d{1,3})\))?(?: \([\d.]++(?:ms|s|m|h)\))?$")
_FAILURE = re.compile(rf" ++\d++\) {_TEST}")
_LISTED = re.compile(rf" {{4}}{_TEST}")
_TOTAL = re.compile(r" {2}\d++ (failed|flaky|interrupted|skipped|passed|did not run)\b")
_FAILURE_END = re.compile(rf" ++\d++\) .*›|{_TOTAL.pattern}|\[\d++/\d++\] ")
_RETRY = re.compile(r" ++Retry #\d")
_OUTPUT_FOLDER = re.compile(r"test-results[/\\]([\w-]++)")


def _playwright(lines: Sequence[str]) -> Iterator[Result]:
    """Only the closing list is to be trusted for failures: a test that is expected to fail gets a cross too."""
    details = [(found, below(lines, index, _FAILURE_END)) for index, found in matches(lines, _FAILURE)]
    folder = _test_folder(details)
    attempts = {}
    for entry, body in details:
        # The title above the details may go on to name the step that failed.
        titles = _title(entry).split(" › ")
        for depth in range(1, min(len(titles), 10) + 1):
            attempts[entry["place"], _name(entry, " › ".join(titles[:depth]), folder)] = _attempts(body)

    total, summed = "", False
    marked: dict[tuple[str, str], list[tuple[bool, int]]] = {}
    for line in lines:
        if found := _PROGRESS.match(line):
            end = _PROGRESS_END.search(found["title"])
            test = _name(found, found["title"][: end.start() if end else None], folder)
            attempt = int(end[1]) + 1 if end and end[1] else 1
            marked.setdefault((found["place"], test), []).append((found["mark"] in ("✓", "ok"), attempt))
        elif found := _TOTAL.match(line):
            total, summed = found[1], True
        elif total in ("failed", "flaky") and (found := _LISTED.match(line)):
            test = _name(found, _title(found), folder)
            tries = attempts.get((found["place"], test), [[]])
            yield from (failed(test, body, attempt=number) for number, body in enumerate(tries, 1))
            if total == "flaky":
                yield passed(test, attempt=len(tries) + 1)
    for (_, test), marks in marked.items():
        for ok, attempt in marks:
            if ok and (attempt == 1 or not summed):
                yield passed(test, attempt=attempt)
            elif not summed:  # The run was cut short.
                yield failed(test, (), attempt=attempt)


def _title(found: re.Match[str]) -> str:
    return found["title"].rstrip("─= ")


def _name(found: re.Match[str], title: str, folder: str) -> str:
    project = f"[{found['project']}] " if found["project"] else ""
    file = found["file"].replace("\\", "/").removeprefix(folder)
    return f"{project}{file}::{title}"


def _attempts(body: Sequence[str]) -> list[list[str]]:
    attempts: list[list[str]] = [[]]
    for line in body:
        if _RETRY.match(line):
            attempts.append([])
        else:
            attempts[-1].append(line)
    return attempts


def _test_folder(details: Sequence[tuple[re.Match[str], Sequence[str]]]) -> str:
    """The log may name files from the working folder, but reports and output folders name them from `testDir`."""
    for found, body in details:
        if output := _OUTPUT_FOLDER.search("\n".join(body)):
            parts = re.split(r"[/\\]", found["file"])[:20]
            for depth in range(len(parts)):
                path = re.sub(r"[^\w]++", "-", "/".join([*parts[depth:-1], parts[-1].partition(".")[0]]))
                if output[1].startswith(path[:20]):
                    return "".join(f"{part}/" for part in parts[:depth])
    return ""


READERS = (Reader(_playwright, (" › ",), r":[0-9]+:[0-9]+ › |  [0-9]+ (?:failed|flaky|interrupted|passed)"),)
