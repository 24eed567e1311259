"""GoogleTest, CTest and Bazel."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ciview.formats.logs.runners.reading import Reader, below, failed, from_ms, matches, passed, unfinished
from ciview.records import Result

# CTest's -V numbers each line, and a test's own output may lack its last line break.
_GOOGLETEST = re.compile(r"\[ {1,7}(RUN|OK|FAILED|SKIPPED) {1,6}\] ([\w/]++)\.([\w/]++)(?:$|, where | \(\d)")
_GOOGLETEST_MS = re.compile(r"\((\d++) ms\)$")
_GOOGLETEST_END = re.compile(r"\[ ++(?:RUN|OK|FAILED|SKIPPED) ++\]")
_GOOGLETEST_FAILURE = re.compile(r"\S+(?::\d++: Failure$|\(\d++\): error: )|unknown file: ")
_CTEST = re.compile(
    r" *+(?:\d++/\d++ ++)?Test ++#\d++: (.+?) (?:\.++ *+| {0,3})(Passed {0,9}|\*\*\*.+|Subprocess.+) ([\d.]++) sec$"
)
_CTEST_END = re.compile(r" *+(?:Start ++\d++: |(?:\d++/\d++ ++)?Test ++#|\d++% tests passed)")
_BAZEL = re.compile(
    r"(@{0,2}[\w.~+-]*+//\S++) ++(PASSED|FAILED|TIMEOUT|FLAKY, failed) in (?:(\d{1,3}) out of \d++ in )?([\d.]++)s"
)
_BAZEL_OUTPUT = re.compile(r"={10,}+ Test output for (\S+?)(?: \(.*\))?:$")
_BAZEL_END = re.compile(r"={80}$")


def _googletest(lines: Sequence[str]) -> Iterator[Result]:
    running: dict[str, int] = {}
    for index, line in enumerate(lines):
        if " ] " not in line or not (found := _GOOGLETEST.search(line)):
            continue
        test, took = f"{found[2]}::{found[3]}", _GOOGLETEST_MS.search(line)
        start, seconds = running.pop(test, None), from_ms(took[1] if took else None)
        if found[1] == "RUN":
            running[test] = index
        elif found[1] == "OK":
            yield passed(test, seconds)
        elif found[1] == "FAILED":
            output = [] if start is None else below(lines[start:index], 0, _GOOGLETEST_END, 10_000)
            first = next((i for i, _ in matches(output, _GOOGLETEST_FAILURE)), 0)
            yield failed(test, output[first:], seconds)
    yield from unfinished(running, lines)


def _ctest(lines: Sequence[str]) -> Iterator[Result]:
    """`--repeat until-pass` prints a test's later attempts without its place in the count."""
    attempts: dict[str, int] = {}
    for index, line in enumerate(lines):
        if not line.endswith(" sec") or not (found := _CTEST.match(line)):
            continue
        test, verdict = found[1], found[2].removeprefix("***").partition("***")[0].strip()
        attempt = attempts.pop(test, 0) + 1 if line.lstrip().startswith("Test") else 1
        if verdict == "Passed":
            yield passed(test, found[3], attempt)
        elif not verdict.startswith(("Skipped", "Not Run (Dis")):
            attempts[test] = attempt
            yield failed(test, [verdict, *below(lines, index, _CTEST_END)], found[3], attempt)


def _bazel(lines: Sequence[str]) -> Iterator[Result]:
    outputs = {found[1]: below(lines, index, _BAZEL_END) for index, found in matches(lines, _BAZEL_OUTPUT)}
    for _, found in matches(lines, _BAZEL):
        test, verdict, output = found[1], found[2], outputs.get(found[1], [])
        if verdict == "PASSED":
            yield passed(test, found[4])
        elif verdict.startswith("FLAKY"):
            failures = int(found[3] or 1)
            yield from (failed(test, ["FAILED", *output], attempt=number + 1) for number in range(failures))
            yield passed(test, found[4], failures + 1)
        else:
            yield failed(test, [verdict, *output], found[4])


READERS = (
    Reader(_googletest, ("[ RUN      ]", "[  FAILED  ]"), r"\[ +(?:RUN|OK|FAILED|SKIPPED) +\] "),
    Reader(_ctest, (" Test ",), r"Test +#[0-9]+: "),
    Reader(
        _bazel,
        (" FAILED in ", " TIMEOUT in ", " PASSED in ", " FLAKY, "),
        r" (?:PASSED|FAILED|TIMEOUT|failed) in [0-9]",
    ),
)
