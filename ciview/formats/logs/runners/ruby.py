"""RSpec and Minitest."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ciview.formats.logs.runners.reading import Reader, below, failed, matches
from ciview.records import Result

_ENTRY = re.compile(r" {1,3}\d++\) (.+)")
_ENTRY_END = re.compile(r" {1,3}\d++\) |Finished in |Top \d++ slowest|Failures:")
_RERUN = re.compile(r"rspec '?(\S+?)\.rb(?::\d++|\[[\d:]++\])'? # (.*)")
_MINITEST = re.compile(r" *+(?:\d++\) )?(?:Failure|Error):$")
_MINITEST_NAME = re.compile(r"([A-Z][\w:]*+)#(test_.*?)(?: \[\S++\])?:$")
_MINITEST_END = re.compile(rf"{_MINITEST.pattern}|\d++ runs, |(?:bin/)?rails test ")


def _rspec(lines: Sequence[str]) -> Iterator[Result]:
    """The closing commands give each failure's file. Pending examples are numbered like failures, above them."""
    details = {found[1]: index for index, found in matches(lines, _ENTRY)}
    for _, found in matches(lines, _RERUN):
        message = below(lines, details[found[2]], _ENTRY_END) if found[2] in details else []
        yield failed(f"{found[1].replace('/', '.').strip('.')}::{found[2]}", message)


def _minitest(lines: Sequence[str]) -> Iterator[Result]:
    for index, _ in matches(lines[:-1], _MINITEST):
        if found := _MINITEST_NAME.match(lines[index + 1]):
            yield failed(f"{found[1]}::{found[2]}", below(lines, index + 1, _MINITEST_END))


READERS = (
    Reader(_rspec, ("Failed examples:",), r"rspec '?[^ ]+\.rb|Failed examples:"),
    Reader(_minitest, ("#test_",), "(?:Failure|Error):$"),
)
