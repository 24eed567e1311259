"""Find the line of a failure's message that states its root cause.

Python prints the root of a chain of exceptions first; Java, .NET, Node and Rust print it last.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from ciview.clusters.stack_frames import Frame, first_frame, python_frame
from ciview.clusters.wording import EXCEPTION, is_verdict
from ciview.formats.logs.thread_dumps import LEFT_OUT


@dataclass(frozen=True)
class Root:
    index: int
    text: str  # The line without its runner's decoration.
    frame: Callable[[], Frame | None]  # Few messages need it, and it costs more than all the rest.
    cause: str = ""  # The part of the text that identifies the failure, where that is not all of it.
    frames_precede: bool = False


_PYTEST_ERROR = re.compile(r"E {3,}(?=\S)")
_PYTHON_CHAIN = ("The above exception was the direct cause", "During handling of the above exception")
_CAUSE = re.compile(r"(?:Caused by: (?!\[CIRCULAR)|\s++\[?cause\]?: (?=\w*+(?:Error|Exception)\b|\w++: )|\s*+---> )")
_STACK_FRAME = re.compile(r"\s++at \S")
_GO_PANIC = re.compile(r"(?:panic|fatal error): ")
_GO_RECOVERED = re.compile(r" \[recovered[^]]*+\]$")
_GO_REPORT = re.compile(r"\s*+[\w.-]+\.go:\d++: ?")
_GO_COMPLAINT = re.compile(r"(?i)error|fail|want|expect|got\b|timed out|mismatch")
_TESTIFY = re.compile(r"\s++Error: +\t")
_RUST_PANIC = re.compile(r"thread '[^']*+'(?: \(\d++\))? panicked at ")
_GOOGLETEST = re.compile(r"\S+:\d++: Failure$")
_PRELUDE = re.compile(
    r"\S+:\d++(?:: Failure|:)?$"  # GoogleTest
    r"|(?:[\w\\]++: )?[A-Z][\w\\]*+::\w++(?:$| with data set|[#@])"  # PHPUnit
    r"|(?:\[[^\]]++\] › )?\S+:\d++:\d++ (?:› )?(?!error|fatal)\w(?=.*›)"  # Playwright
    r"|\s*+(?:--- FAIL|=== (?:RUN|CONT|PAUSE|NAME)|[…_='\"-]++$)"
    r"|(?i:(?:\w++ ){0,2}(?:setup|teardown) failed|several failures occurred):$"  # Robot Framework
    rf"|{re.escape(LEFT_OUT)}"
    r"|.*(?:Deprecation|Future)Warning: |\W*+(?:PHP )?(?:Deprecated|DEPRECATION(?: WARNING)?): "
)
_RSPEC = re.compile(r"\s*+Failure/Error:")
# What to look for in captured output, best first.
_IN_OUTPUT = (
    re.compile(r":\d++\)?: (?:fatal )?error\b|undefined reference to|^error(?:\[\w++\])?: |Sanitizer: |CMake Error"),
    re.compile(r"(?i)\bassert(?:ion)? fail|\bassertion .{1,200} failed"),
    re.compile(r"\b(?:FATAL|FAULT|PANIC)\b|Segmentation fault|[Kk]ernel panic"),
    re.compile(r"\b(?:\w*Error|\w+Exception|ERROR|error): \S"),
)


def find_root(lines: Sequence[str]) -> Root:
    """`lines` holds at least one line, and no blank one."""
    if len(lines) == 1:
        return _go(lines) or _at(lines, 0)
    readers = (_python, _last_cause, _go, _rust, _rspec, _thrown)
    return _completed(next(filter(None, (read(lines) for read in readers)), None) or _opening(lines), lines)


def _completed(root: Root, lines: Sequence[str]) -> Root:
    """An exception's words may begin on the line below its class."""
    below = lines[root.index + 1] if root.index + 1 < len(lines) else ""
    if root.frames_precede or not root.text.endswith(":") or not EXCEPTION.fullmatch(root.text):
        return root
    if below in ("", LEFT_OUT) or _STACK_FRAME.match(below) or below.lstrip().startswith("# "):
        return root
    return replace(root, text=f"{root.text} {below.strip()}")


def _at(lines: Sequence[str], index: int, start: int = 0, cause: str = "") -> Root:
    return Root(index, lines[index][start:].strip(), lambda: first_frame(lines[index:]) or first_frame(lines), cause)


def _python(lines: Sequence[str]) -> Root | None:
    margin = None
    for index, line in enumerate(lines):
        if _PYTEST_ERROR.match(line):
            return _pytest(lines, index)
        text = line.lstrip(" |+")
        if text.startswith("Traceback (most recent call last)"):
            margin = len(line) - len(text)
        elif margin is not None and line[margin : margin + 1].isalpha() and lines[index - 1][margin:].startswith(" "):
            # The exception is the first line back at the margin.
            return Root(index, text.strip(), partial(python_frame, lines[:index]), frames_precede=True)
    return None


def _pytest(lines: Sequence[str], first: int) -> Root:
    index = first
    if lines[first][1:].lstrip().startswith('File "'):  # A syntax error quotes the source before it names itself.
        quoted = range(first, min(first + 6, len(lines)))
        index = next((i for i in quoted if EXCEPTION.match(lines[i][1:].strip())), first)
    end = next((i for i in range(index, len(lines)) if lines[i].startswith((*_PYTHON_CHAIN, "---"))), len(lines))
    return Root(index, lines[index][1:].strip(), partial(python_frame, lines[:end]), frames_precede=True)


def _last_cause(lines: Sequence[str]) -> Root | None:
    for index in range(len(lines) - 1, 0, -1):
        if cause := _CAUSE.match(lines[index]):
            return _at(lines, index, cause.end())
        if lines[index - 1].strip() == "Caused by:":  # Rust numbers its causes, one a line.
            while index + 1 < len(lines) and re.match(r"\s++\d++: ", lines[index + 1]):
                index += 1
            return _at(lines, index, len(lines[index]) - len(re.sub(r"^\s*+\d++: ", "", lines[index])))
    return None


def _go(lines: Sequence[str]) -> Root | None:
    reports: list[tuple[int, str]] = []
    for index, line in enumerate(lines):
        if _GO_PANIC.match(line):
            return _at(lines, index, cause=_GO_RECOVERED.sub("", line))
        if reports and (testify := _TESTIFY.match(line)):
            if "unexpected error" in line and index + 1 < len(lines):
                return _at(lines, index + 1, cause=_innermost(lines[index + 1]))
            return _at(lines, index, testify.end(), cause=f"AssertionError: {line[testify.end() :].strip()}")
        if report := _GO_REPORT.match(line):
            reports.append((index, line[report.end() :]))
    if not reports:
        return None
    # t.Log and t.Error print alike.
    index, text = next((report for report in reports if _GO_COMPLAINT.search(report[1])), reports[-1])
    return _at(lines, index, cause=_innermost(text))


def _innermost(error: str) -> str:
    """Go wraps an error by putting words and a colon before it."""
    if re.search(r"\b(?:want|got|expected)\b", error):
        return error
    parts = error.strip().split(": ")
    enough = (i for i in range(len(parts) - 1, 0, -1) if re.match(r"[A-Za-z/]++ [A-Za-z]", parts[i]))
    return ": ".join(parts[next(enough, 0) :])


def _rust(lines: Sequence[str]) -> Root | None:
    for index, line in enumerate(lines):
        if panic := _RUST_PANIC.match(line):
            if line.endswith(":") and index + 1 < len(lines):
                return Root(index + 1, lines[index + 1].strip(), partial(first_frame, [line]))
            return _at(lines, index, cause=line[panic.end() :].replace("'", ""))
    return None


def _rspec(lines: Sequence[str]) -> Root | None:
    """It quotes the source that failed, then the exception or the matcher's complaint."""
    index = next((i for i, line in enumerate(lines[:-1]) if _RSPEC.match(line)), None)
    if index is None:
        return None
    below = list(takewhile(lambda i: not lines[i].lstrip().startswith("# "), range(index + 1, len(lines))))
    said = (i for i in below if EXCEPTION.match(text := lines[i].strip()) or text.startswith("expected"))
    return _at(lines, next(said, below[0] if below and not lines[index].endswith(":") else index))


def _thrown(lines: Sequence[str]) -> Root | None:
    """The exception above the first stack frame. A report's own summary may stand above that."""
    stack = next((index for index, line in enumerate(lines) if _STACK_FRAME.match(line)), 0)
    return next((_at(lines, index) for index in range(stack) if EXCEPTION.match(lines[index].strip())), None)


def _opening(lines: Sequence[str]) -> Root:
    """The first line, unless it is only a verdict such as "Build failure" and the output below says more."""
    index = next((i for i, line in enumerate(lines) if not _PRELUDE.match(line)), 0)
    if lines[index] == "Failed" and 0 < index < len(lines) - 1 and not _PRELUDE.match(lines[index + 1]):
        return _at(lines, index + 1)  # GoogleTest's FAIL() << reason
    if is_verdict(lines[index]):
        if failure := next((i for i in range(index, len(lines) - 1) if _GOOGLETEST.match(lines[i])), None):
            said = min(failure + 1 + (lines[failure + 1] == "Failed"), len(lines) - 1)
            return Root(said, lines[said].strip(), partial(first_frame, [lines[failure]]))
        for pattern in _IN_OUTPUT:
            for below in range(index + 1, len(lines)):
                if pattern.search(lines[below]):
                    return Root(below, lines[below].strip(), partial(first_frame, [lines[below]]))
        # Captured output mentions files by chance, so only frames count.
        frames = [line for line in lines if _STACK_FRAME.match(line) or _PRELUDE.match(line)]
        return Root(index, lines[index].strip(), partial(first_frame, frames))
    return _at(lines, index)
