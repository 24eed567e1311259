"""dotnet test, under VSTest and Microsoft.Testing.Platform."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ciview.formats.logs.runners.reading import Reader, below, failed, from_ms, passed
from ciview.records import Result

_VSTEST = re.compile(r" {1,4}(Failed|Passed|X|√) (\S.*?) \[(?:< )?(?:(\d++) ?ms|\d[\d hms]*+)\]$")
_PLATFORM = re.compile(r"(failed|passed) (\S.*?) \((?:(\d++)ms|\d[\d hms]*s)\)$")
_END = re.compile(
    r" *+(?:(?:Failed|Passed|Skipped|X|√) .*\]$|(?:failed|passed|skipped) .*s\)$|(?:Failed|Passed)! "
    r"|Standard (?:Output|Error) Messages:|Test [Rr]un |Total tests:|Results File:|\[xUnit\.net )"
)
_HEADINGS = ("Error Message:", "Stack Trace:")
_QUALIFIED = re.compile(r"([\w.+`]+)\.(\w++(?:[(<].*)?)")
_CRASHED = re.compile(r"The tests? running when the crash occurred:")


def _dotnet(lines: Sequence[str]) -> Iterator[Result]:
    aborted = "Test host process crashed"
    for index, line in enumerate(lines):
        if found := _VSTEST.match(line) or _PLATFORM.match(line):
            if found[1] in ("Failed", "X", "failed"):
                message = [text for text in below(lines, index, _END) if text.strip() not in _HEADINGS]
                # Other programs print such a line too, but nothing of .NET under it.
                if _QUALIFIED.fullmatch(found[2]) or _is_dotnet(lines[index + 1 : index + 10]):
                    yield failed(_name(found[2], message), message, from_ms(found[3]))
            elif _QUALIFIED.fullmatch(found[2]):  # A bare method's class is unknown, so its pass says nothing.
                yield passed(_name(found[2], ()), from_ms(found[3]))
        elif line.startswith(("Data collector 'Blame' message: The specified", "The active test run was aborted")):
            aborted = aborted if "inactivity" in aborted else line
        elif found := _CRASHED.match(line):
            for name in (line[found.end() :].strip(), *lines[index + 1 : index + 20]):
                if _QUALIFIED.fullmatch(name):
                    yield failed(_name(name, ()), [aborted])
                elif name:
                    break


def _is_dotnet(lines: Sequence[str]) -> bool:
    return any(line.strip() in _HEADINGS or ".dll" in line or ".cs:" in line for line in lines)


def _name(printed: str, message: Sequence[str]) -> str:
    """xUnit prints the class. For NUnit and MSTest only the stack trace shows it."""
    if found := _QUALIFIED.fullmatch(printed):
        return f"{found[1]}::{found[2]}"
    method = re.escape(printed.partition("(")[0].strip())
    frame = re.search(rf"\bat ([\w.+`]+)\.(?:{method}[(\[]|<{method}>)", "\n".join(message))
    return f"{frame[1]}::{printed}" if frame else printed


READERS = (
    Reader(
        _dotnet,
        ("  Failed ", "  Passed ", "Error Message:", ".dll", "when the crash occurred"),
        r"  (?:Failed|Passed) .*\]$|(?:failed|passed) .*s\)$|when the crash occurred",
    ),
)
