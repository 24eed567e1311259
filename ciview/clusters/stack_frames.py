"""Where a failure happened: the innermost stack frame in the project's own code, without its line number."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ciview.clusters.masking import SOURCE_FILE
from ciview.text.plain import file_name


class Frame(NamedTuple):
    file: str
    function: str = ""  # Empty for an anonymous function, or where only a file is named.

    def __str__(self) -> str:
        return f"{self.function} ({self.file})" if self.function else self.file


_PYTHON = re.compile(r'\s*+File "(?P<path>[^"]++)", line \d++, in (?P<function>\S++)')
_PYTEST = re.compile(r"(?P<path>\S+?\.py):\d++:(?: in (?P<function>\S++)| ?[\w.]*+$)")
_DEFINITION = re.compile(r"[>\s]*+(?:async )?def (\w++)")
_JVM = re.compile(
    r"\s*+at (?:[\w.@-]*+/){0,2}(?P<owner>[\w.$<> -]++)"
    r"\((?P<path>[\w$]++\.\w++|Native Method|Unknown Source)(?::\d++)?\)"
)
_DOTNET = re.compile(r"\s*+at (?P<owner>[^\s(]++)\([^)]*+\)(?: in (?P<path>.+):line \d+)?\s*$")
_NODE = re.compile(r"\s*+(?:at|❯) (?:async )?(?:(?P<function>[^(]{1,120}?) \(?)?(?P<path>[^\s(]+?):\d++:\d++")
_RUBY = re.compile(r"\s*+(?:# |from )?(?P<path>\S+?\.rb):\d++:in [`'](?:.* in )?(?P<function>[^']*+)'")
_GO = re.compile(r"\s++(?P<path>\S+?\.go):\d++(?: \+0x\w++)?$")
_MENTION = re.compile(rf"(?<![\w.+-])({SOURCE_FILE})(?::\d|\(\d)")

_LIBRARY_PATH = re.compile(
    r"(?:site|dist)-packages|[/\\][Ll]ib[/\\](?:python\d|unittest)|node_modules|^node:|^internal/|^<frozen|/gems/"
    r"|/pkg/mod/|/src/(?:runtime|testing|reflect|sync|internal/runtime)/|/rustc/|/\.cargo/|/vendor/"
)
_LIBRARY_CLASS = re.compile(
    r"(?:javax?|jdk|sun|com\.sun|kotlinx?|scala|groovy|junit|System|Microsoft|Xunit|NUnit|FluentAssertions"
    r"|org\.(?:junit|opentest4j|testng|hamcrest|assertj|mockito|gradle|scalatest|awaitility|apache\.maven)"
    r"|com\.google\.common)\.|.*\.(?:Preconditions|Assert|Assertions)\.\w+$"
)
_TEST_FILE = re.compile(r"I?Test[A-Z_]|test_|.*(?:Tests?|IT|ITCase|Spec|Suite|[_.](?:test|spec))\.\w+$")
_LAMBDA = re.compile(r"lambda\$(\w+?)\$\d+")


def python_frame(lines: Sequence[str]) -> Frame | None:
    """From one traceback, which Python and pytest print outermost first."""
    return next(reversed([*_python_frames(lines)]), None)


def _python_frames(lines: Sequence[str]) -> Iterator[Frame]:
    defined = ""
    for line in lines:
        if found := _PYTHON.match(line) or _PYTEST.match(line):
            if not _LIBRARY_PATH.search(found["path"]):
                yield Frame(file_name(found["path"]), found["function"] or defined)
            defined = ""
        elif line.startswith("_ _ _"):
            defined = ""
        elif not defined and (definition := _DEFINITION.match(line)):
            defined = definition[1]  # pytest's long form names a function only in the source that it quotes.


def first_frame(lines: Sequence[str]) -> Frame | None:
    """From a stack printed innermost first, or failing that the first source line mentioned."""
    return next(_own_frames(lines), None) or next(_mentions(lines), None)


def waiting_frame(lines: Sequence[str]) -> Frame | None:
    """Where a test stood in its own file. What it had called when its time ran out is chance."""
    frames = list(_own_frames(lines)) or [*_python_frames(lines)][::-1]
    test_file = next((frame.file for frame in reversed(frames) if _TEST_FILE.match(frame.file)), None)
    return next((frame for frame in frames if frame.file == test_file), None)


def is_library_frame(line: str) -> bool:
    if found := _JVM.match(line) or _DOTNET.match(line):
        return _LIBRARY_CLASS.match(found["owner"]) is not None
    return line.lstrip().startswith("at ") and ("node_modules" in line or "node:" in line)


def _own_frames(lines: Sequence[str]) -> Iterator[Frame]:
    for index, line in enumerate(lines):
        if found := _JVM.match(line) or _DOTNET.match(line):
            if found["path"] and not _LIBRARY_CLASS.match(found["owner"]) and "$null$" not in line:
                yield Frame(file_name(found["path"]), _LAMBDA.sub(r"\1", found["owner"].rpartition(".")[2]))
        elif found := _NODE.match(line) or _RUBY.match(line):
            if not _LIBRARY_PATH.search(found["path"]):
                function = (found["function"] or "").partition(" [")[0].rpartition(".")[2]
                yield Frame(file_name(found["path"]), "" if "<" in function else function)
        elif index and (found := _GO.match(line)) and not _LIBRARY_PATH.search(found["path"]):
            called = file_name(lines[index - 1].rpartition("(")[0])
            yield Frame(file_name(found["path"]), re.sub(r"\.func[\d.]+$", "", called.partition(".")[2]))


def _mentions(lines: Sequence[str]) -> Iterator[Frame]:
    for line in lines:
        if (found := _MENTION.search(line)) and not _LIBRARY_PATH.search(line) and not is_library_frame(line):
            yield Frame(found[1])
