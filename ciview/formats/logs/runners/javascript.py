"""Jest, Vitest, and mocha, whose reporter Cypress uses too."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ciview.formats.logs.runners.reading import Reader, below, failed, from_ms, matches, passed, retried
from ciview.records import Result

_JEST = re.compile(r" ++● (?!Console$|Test suite failed to run|Validation |Deprecation |Cannot log after)(.+)")
_JEST_END = re.compile(r" *+● |(?:PASS|FAIL) |Test Suites:|Summary of all")
# A project's name is between bars, or between spaces where it was coloured.
_FILE = r"(?:\|[^|]++\| ++|\S++(?: \(\w++\))?  )?(?P<file>\S+\.[cm]?[jt]sx?)(?::\d++){0,2}"
_VITEST_FAILURE = re.compile(rf" *+FAIL  ++{_FILE}(?: > (?P<title>.+)| \[ \S++ \])$")
_VITEST_TEST = re.compile(
    rf" *+(?P<mark>[✓×]) ++{_FILE} > (?P<title>.+?)(?: (?P<ms>\d++)ms)?(?: \(retry x(?P<retries>\d{{1,3}})\))?$"
)
_VITEST_HEADING = re.compile(rf" ?[✓❯] ++{_FILE} ++\(\d++ tests?\b")
_VITEST_NESTED = re.compile(r"   ([✓×]) (.+ \(retry x\d++\))$")
_VITEST_FILE = re.compile(rf" *+✓ ++{_FILE} ++\(\d++ tests?\)(?: (?P<ms>\d++)ms)?")
_VITEST_END = re.compile(r"⎯{3}| *+FAIL  | *+Test Files ")
_MOCHA_LIST = re.compile(r" ++(\d{1,6}) failing$")
_MOCHA_ENTRY = re.compile(r" {1,3}(\d{1,6})\) (.+)")
_MOCHA_END = re.compile(
    r" {1,3}\d++\) | ++\d++ (?:passing|failing)| ++\(Results\)|npm (?:ERR!|error)|Process completed"
)
_MOCHA_PASS = re.compile(r" ++[✓✔√] (.+?)(?: \(\d++ms\))?$")
_MOCHA_DEPTH = 12
_CYPRESS_ATTEMPT = re.compile(r" ++\(Attempt (\d{1,2}) of \d++\) (.+)")


def _jest(lines: Sequence[str]) -> Iterator[Result]:
    for index, found in matches(lines, _JEST):
        yield failed(found[1].replace(" › ", " "), below(lines, index, _JEST_END))


def _vitest(lines: Sequence[str]) -> Iterator[Result]:
    def name(found: re.Match[str]) -> str:
        return f"{found['file']}::{found['title']}" if found["title"] else found["file"]

    retries, unlisted, waiting = {}, {}, []
    for index, line in enumerate(_with_files(lines)):
        if found := _VITEST_TEST.match(line):
            retries[name(found)] = int(found["retries"] or 0)
            if found["mark"] == "✓":
                yield from retried(passed(name(found), from_ms(found["ms"])), retries[name(found)])
            else:  # A run that is cut short never prints the list of failures.
                unlisted[name(found)] = [text.strip(" →") for text in lines[index + 1 : index + 2] if "→" in text]
        elif found := _VITEST_FILE.match(line):
            yield passed(found["file"], from_ms(found["ms"]))
        elif found := _VITEST_FAILURE.match(line):
            waiting.append(name(found))
            # Tests that failed alike are listed together, above one message.
            if message := below(lines, index, _VITEST_END):
                for test in waiting:
                    unlisted.pop(test, None)
                    yield from retried(failed(test, message), retries.get(test, 0))
                waiting = []
    yield from (failed(test, unlisted.get(test, ())) for test in (*unlisted, *waiting))


def _with_files(lines: Sequence[str]) -> Iterator[str]:
    """Vitest's default reporter names a file once, above its tests. Only there does it show their retries."""
    file = None
    for line in lines:
        if heading := _VITEST_HEADING.match(line):
            file = heading["file"]
        nested = file and _VITEST_NESTED.match(line)
        yield f"{nested[1]} {file} > {nested[2]}" if nested else line


def _mocha(lines: Sequence[str]) -> Iterator[Result]:
    """The list under `2 failing` gives each of a test's titles a line, and ends the last with a colon."""
    left = 0
    retries: dict[str, int] = {}
    for index, line in enumerate(lines):
        if found := _CYPRESS_ATTEMPT.match(line):
            retries[_with_suites(found[2], lines, index)] = int(found[1])
        elif retries and (found := _MOCHA_PASS.match(line)):
            if (test := _with_suites(found[1], lines, index)) in retries:
                yield from retried(passed(test), retries.pop(test))
        elif found := _MOCHA_LIST.match(line):
            left = int(found[1])
        elif left and (found := _MOCHA_ENTRY.match(line)):
            left -= 1
            entry = [found[2], *below(lines, index, _MOCHA_END)]
            depth = next((i for i, text in enumerate(entry[:_MOCHA_DEPTH]) if text.endswith(":")), 0)
            test = " ".join(text.strip() for text in entry[: depth + 1]).removesuffix(":")
            message = entry[depth + 1 :]
            last_frame = max((i for i, text in enumerate(message) if text.lstrip().startswith("at ")), default=20)
            yield from retried(failed(test, message[: last_frame + 1]), retries.pop(test, 0))


def _with_suites(title: str, lines: Sequence[str], index: int) -> str:
    """While tests run, each suite's title stands above them, two spaces further left."""
    margin = len(lines[index]) - len(lines[index].lstrip())
    for line in reversed(lines[max(index - 200, 0) : index]):
        if margin > 2 and len(line) - len(line.lstrip()) == margin - 2:
            title, margin = f"{line.strip()} {title}", margin - 2
    return title


READERS = (
    Reader(_jest, ("● ",), "  ● "),
    Reader(_vitest, (" FAIL  ", "✓ ", "× "), r"(?:FAIL |✓|×) .*\.[cm]?[jt]sx? "),
    Reader(_mocha, (" failing", "(Attempt "), " [0-9]+ failing$"),
)
