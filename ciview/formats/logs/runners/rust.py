"""cargo test and nextest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ciview.formats.logs.runners.reading import Reader, below, failed, passed, unfinished
from ciview.records import Result

_BINARY = re.compile(r" *+(?:Running .*[/\\]deps[/\\](\w++)-[0-9a-f]{16}|Doc-tests (\S++))")
_TEST = re.compile(r"test (.+?)(?: - should panic)? (?:\.\.\. (FAILED|ok)|has been running for over \d++ seconds)$")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_OUTPUT_END = re.compile(r"---- |failures:$|note: run with `RUST_BACKTRACE|stack backtrace:")
_NEXTEST = re.compile(
    r" *+(?:TRY (?P<attempt>\d{1,3}) )?"
    r"(?P<verdict>PASS|LEAK|FAIL(?: \+ LEAK)?|LEAK-FAIL|FL\+LK|LKFAIL|XFAIL|TIMEOUT|TMT|ABORT|ABRT|SEGV|KILL|SIG ?\w++)"
    r" \[ *+(?P<seconds>[\d.]++)s\] (?:\([ \d/─]++\) )?(?P<binary>\S++) (?P<name>\S++)$"
)
_NEXTEST_END = re.compile(
    r" *+(?:(?:[A-Z\d/+-]++ ){1,3}\[[ >]|Summary \[|note: (?:run with|Some)|stack backtrace:|─{9})"
)


def _cargo(lines: Sequence[str]) -> Iterator[Result]:
    binary = ""
    messages: dict[str, list[str]] = {}
    slow: dict[str, int] = {}
    for index, line in enumerate(lines):
        if found := _BINARY.match(line):
            binary = f"{found[1] or found[2]}::"
        elif _NEXTEST.match(line):  # Older versions quote libtest's own lines without indenting them.
            binary = "(nextest)"
        elif binary != "(nextest)" and (found := _TEST.match(line)):
            slow.pop(test := binary + found[1], None)
            if found[2] == "ok":
                yield passed(test)
            elif found[2]:
                messages.setdefault(test, [])
            else:
                slow[test] = index
        elif (found := _OUTPUT.match(line)) and binary + found[1] in messages:
            messages[binary + found[1]] = below(lines, index, _OUTPUT_END)
    yield from (failed(test, message) for test, message in messages.items())
    yield from unfinished(slow, lines)


def _nextest(lines: Sequence[str]) -> Iterator[Result]:
    for index, line in enumerate(lines):
        if not (found := _NEXTEST.match(line)):
            continue
        test, attempt = f"{found['binary']}::{found['name']}", int(found["attempt"] or 1)
        if found["verdict"] in ("PASS", "LEAK"):
            yield passed(test, found["seconds"], attempt)
            continue
        output = [text.strip() for text in below(lines, index, _NEXTEST_END)]
        start = next(
            (i for i, text in enumerate(output) if " panicked at " in text or text.startswith("Error: ")), None
        )
        verdict = {"FAIL": [], "TMT": ["TIMEOUT"]}.get(found["verdict"], [found["verdict"]])
        yield failed(test, verdict if start is None else output[start:], found["seconds"], attempt)


READERS = (
    Reader(
        _cargo, ("... FAILED", "... ok", "has been running for"), r"\.\.\. (?:FAILED|ok)$|Running .*deps|Doc-tests "
    ),
    Reader(_nextest, ("s] ",), r"[A-Z] \[ *[0-9.]+s\] "),
)
