"""PHPUnit."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ciview.formats.logs.runners.reading import Reader, below, failed
from ciview.records import Result

_LIST = re.compile(r"There (?:was|were) \d++ ([\w ]++):$|\d++ tests? triggered ")
_ENTRY = re.compile(
    r"\d++\) ([\w\\]++)(?:::(\w++)(?: with data set (#\d++|\".*?\"(?= \(|$))|(#\d++)|@(.+?) with data)?)?"
)
_ENTRY_END = re.compile(r"\d++\) [\w\\]++(?:::|$)|--$|There (?:was|were) \d|FAILURES!|ERRORS!")


def _phpunit(lines: Sequence[str]) -> Iterator[Result]:
    """Risky and skipped tests, warnings and deprecations are numbered alike, each in a list of its own."""
    failing = False
    for index, line in enumerate(lines):
        if found := _LIST.match(line):
            failing = found[1] in ("error", "errors", "failure", "failures")
        elif line.startswith(("FAILURES!", "ERRORS!")):
            failing = False
        elif failing and (found := _ENTRY.match(line)) and (found[2] or found.end() == len(line)):
            data = found[3] or found[4] or (found[5] and f'"{found[5]}"')
            method = f"::{found[2]}{f' with data set {data}' if data else ''}" if found[2] else ""
            yield failed(found[1].replace("\\", ".") + method, below(lines, index, _ENTRY_END))


READERS = (Reader(_phpunit, ("There was 1 ", "There were "), r"There (?:was|were) [0-9]|[0-9]\) [^ ]+::"),)
