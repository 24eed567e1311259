"""The Test Anything Protocol, with its subtests and YAML blocks, and what `prove -v` prints around it."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.reports import building
from ciview.formats.reports.building import Attempt, Test
from ciview.records import Batch, Format
from ciview.text.decoding import decode
from ciview.text.plain import plain

_POINT = re.compile(r"( *)(not )?ok(?: +(\d+))?(?: +-)?(?: (.*))?")
_DIRECTIVE = re.compile(r"(?:^|\s)# *(?:(skip\S*|todo\b) *(.*)|time=([\d.]+m?s))", re.I)
_PLAN = re.compile(r"( *)1\.\.(\d{1,9})(?: *#.*)?")
_SCRIPT = r"(?:\[[\d:]+\] )?(\S+) \.{2,} *"
_OPENING = re.compile(
    rf"{building.BANNER}(?:(?:#(?: .*)?|{_SCRIPT})\n\s*)*+"
    r"(?:TAP version \d+$|1\.\.\d+ *(?:#|$)|(?:not )?ok(?: \d+(?: |$)| - ))",
    re.M,
)
_GAVE_UP = re.compile(r" *Bail out!.*|Dubious, test returned.*")
_SUBTEST = re.compile(r"( *)# Subtest: (.+)")
_STRUCTURE = re.compile(r"TAP version \d+|\s*# (?:Subtest\b|Looks like |(?:tests|pass|fail) +\d+$).*")
_PERL_TITLE = re.compile(r"\A\s*Failed test(?: '.*')?\s+(at .* line \d+\.)\n(.+)", re.S)
_PLACE_FIRST = re.compile(r"\A((?:\((?:in test file|from function) .*\n(?: in .*\n)*))((?s:.+))")  # Bats's.


@dataclass
class _Point:
    depth: int
    title: str
    failed: bool
    directive: re.Match[str] | None
    subtests: list[_Point]
    notes: list[str] = field(default_factory=list)


@dataclass
class _Stream:
    points: list[_Point] = field(default_factory=list)
    planned: int | None = None
    gave_up: str | None = None
    headings: dict[int, str] = field(default_factory=dict)  # The last `# Subtest:` at each depth.

    def parents(self, point: _Point) -> str:
        """For a subtest whose parent never ended."""
        return "".join(f"{title} > " for depth, title in sorted(self.headings.items()) if depth < point.depth)


def _read(path: Path) -> Iterator[Batch]:
    text = plain(decode(building.content(path)))
    stream = _parse(text)
    if stream.planned is None and not stream.points and not stream.gave_up and "TAP version" not in text:
        raise FormatError("it has no line like `ok 1` or `1..4`")
    ran = sum(point.depth == 0 for point in stream.points)
    ended_early = stream.planned is None or ran < stream.planned
    if ended_early and not text.endswith("\n"):  # Half a line may have lost its directive.
        stream = _parse(text.rpartition("\n")[0])
    unkept = "it ended without a plan" if stream.planned is None else f"it planned {stream.planned} tests and ran {ran}"
    yield building.report(
        [test for point in stream.points for test in _tests(point, stream.parents(point))],
        cut_short=ended_early and not stream.gave_up,
        failure=stream.gave_up or (unkept if ran != stream.planned else None),
        interrupted=ended_early and bool(stream.gave_up),
    )


def _parse(text: str) -> _Stream:
    stream, group, notes, block_end = _Stream(), "", list[str](), None
    # tape names a test in a comment, and each point after it is one of that test's assertions.
    has_headings = bool(re.search(r"^TAP version 13\n# ", text, re.M)) and "# Subtest" not in text
    for line in map(str.rstrip, text.split("\n")):
        if block_end:
            block_end = None if line == block_end else block_end
            notes.append(line)
        elif line.lstrip() == "---" and line.startswith(" ") and not notes:
            block_end = line.replace("-", ".")
            notes.append(line)
        elif (found := _POINT.fullmatch(line)) and (found[3] or found[4] or not (found[1] or group)):
            notes = _add(stream.points, found, group).notes
        elif found := _PLAN.fullmatch(line):
            stream.planned, notes = stream.planned if found[1] else (stream.planned or 0) + int(found[2]), []
        elif _GAVE_UP.fullmatch(line):
            stream.gave_up, notes = stream.gave_up or line.strip(), []
        elif found := _SUBTEST.fullmatch(line):
            stream.headings[len(found[1])], notes = found[2], []
        elif _STRUCTURE.fullmatch(line):
            notes = []
        elif found := re.fullmatch("# (.+)" if has_headings else _SCRIPT, line):
            group, notes = found[1], []
        else:
            notes.append(line)
    return stream


def _add(points: list[_Point], line: re.Match[str], group: str) -> _Point:
    """A point comes after its subtests, which are indented."""
    depth, text, subtests = len(line[1]), line[4] or "", []
    while points and points[-1].depth > depth:
        subtests.append(points.pop())
    directive = _DIRECTIVE.search(text)
    title = re.sub(r"\\([#\\])", r"\1", text[: directive.start() if directive else None]).strip()
    title = building.case_name("" if depth else group, title or f"test {line[3] or len(points) + 1}")
    points.append(_Point(depth, title, bool(line[2]), directive, subtests[::-1]))
    return points[-1]


def _tests(point: _Point, above: str) -> list[Test]:
    name = above + point.title
    word, why, time = point.directive.groups() if point.directive else (None, None, None)
    span = building.milliseconds(_member(point.notes, "duration_ms")) or building.seconds(time)
    if word:  # A `todo` may fail, and fails nothing.
        return [Test(name, [Attempt("skipped", span, why or None)])]
    inner = [test for subtest in point.subtests for test in _tests(subtest, f"{name} > ")]
    if inner and (not point.failed or any(test.failed for test in inner)):
        return inner
    own = Attempt("failed", span, _message(point.notes)) if point.failed else Attempt("passed", span)
    return [*inner, Test(name, [own])]


def _member(notes: list[str], key: str) -> str | None:
    """A scalar of the YAML block. Producers write too loose a YAML for a parser."""
    if not notes or notes[0].strip() != "---":
        return None
    end = notes[0].replace("-", ".")
    block = textwrap.dedent("\n".join(takewhile(lambda line: line != end, notes[1:])))
    found = re.search(rf"^{key}: *(?:[|>][-+]?$)?(.*(?:\n(?: .*|$))*)", block, re.M)
    text = textwrap.dedent(found[1]).strip() if found else ""
    return (text[1:-1] if len(text) > 1 and text[0] == text[-1] in "'\"" else text) or None


def _message(notes: list[str]) -> str | None:
    if summary := _member(notes, "error") or _member(notes, "message"):
        frames = re.sub(r"(?m)^(?=[^\n]*:\d+\)?$)(?!\s*at )", "    at ", _member(notes, "stack") or "")
        return building.message(summary, frames)
    if (expected := _member(notes, "expected")) and (actual := _member(notes, "actual")):
        return building.message(f"expected {expected}, got {actual}", _member(notes, "stack"))
    lines = (re.sub(r"^\s*# ?", "", line) for line in notes if line.strip() not in ("---", "..."))
    text = textwrap.dedent("\n".join(lines)).strip()
    return _PLACE_FIRST.sub(r"\2\n\1", _PERL_TITLE.sub(r"\2\n\1", text)).strip() or None


FORMATS = (Format("tap", lambda head: bool(_OPENING.match(plain(head))), _read),)
