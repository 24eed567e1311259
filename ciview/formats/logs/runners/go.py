"""go test and gotestsum."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ciview.formats.logs.cleaning import GAP
from ciview.formats.logs.runners.reading import MESSAGE_LINES, Reader, below, failed, matches, passed, unfinished
from ciview.records import Result

_RUN = re.compile(r"=== (RUN|CONT|NAME|PAUSE) ++(\S++)")
_RESULT = re.compile(r" *+--- (FAIL|PASS|SKIP): (\S++) \(([\d.]++) ?s")
_PACKAGE = re.compile(r"(FAIL|ok)\s++(\S++)\s++(?:(\d[\d.]*+)s|\(cached\))(?:$|\s++(?:coverage|\[no tests))")
_TIMED_OUT = "panic: test timed out"
_RUNNING = re.compile(r"\s++(\S++) \(\d[\w.]*+\)$")
_FRAME = re.compile(r"\.(Test\w*+)\(0x")
_ATTEMPT = r"(?: \(re-run (?P<rerun>\d{1,3})\))? \((?:(?P<seconds>[\d.]++)s|unknown)\)$"
_SUM_FAILURE = re.compile(rf"=== FAIL: (?P<package>\S++) (?P<name>\S++){_ATTEMPT}")
_SUM_PASS = re.compile(rf"PASS (?P<package>\S+?)\.(?P<name>(?:Test|Example|Fuzz)\S*+){_ATTEMPT}")
_SUM_END = re.compile(r"=== (?:FAIL|SKIP|Errors)|DONE \d")
_SUM_DONE = re.compile(r"DONE (?:(\d{1,3}) runs, )?\d++ tests?")


@dataclass
class _Package:
    """Output precedes a test's result under -v and follows it otherwise. The package is named last."""

    output: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    verdicts: dict[str, tuple[str, str | None]] = field(default_factory=dict)
    running: dict[str, int] = field(default_factory=dict)

    def results(self, package: str | None) -> Iterator[Result]:
        parents = _parents([name for name, (verdict, _) in self.verdicts.items() if verdict == "FAIL"])
        for name, (verdict, seconds) in self.verdicts.items():
            test = f"{package}::{name}" if package else name
            # A parent fails with its subtests, and counts only if it has something of its own to say.
            if verdict == "FAIL" and (self.output[name] or name not in parents):
                yield failed(test, self.output[name], seconds)
            elif verdict == "PASS" and package:
                yield passed(test, seconds)


def _parents(names: Sequence[str]) -> set[str]:
    return {name[: slash.start()] for name in names for slash in re.finditer("/", name)}


def _go(lines: Sequence[str]) -> Iterator[Result]:
    summed = list(_gotestsum(lines))
    # gotestsum repeats each failure in its summary, which alone says which were re-runs.
    repeated = {result.test.partition("::")[2] for result in summed if result.status == "failed"}
    for result in _go_test(lines):
        if result.test.rpartition("::")[2] not in repeated:
            yield result
    yield from summed


def _go_test(lines: Sequence[str]) -> Iterator[Result]:
    package, current = _Package(), None
    for index, line in enumerate(lines):
        if ended := _PACKAGE.match(line):
            if ended[3]:  # Otherwise it was cached, and nothing ran.
                yield from package.results(ended[2])
                skipped = any(verdict == "SKIP" for verdict, _ in package.verdicts.values())
                if ended[1] == "ok" and not skipped and "[no tests" not in line:
                    yield passed(ended[2], ended[3])
            package, current = _Package(), None
        elif started := _RUN.match(line):
            current = started[2]
            if started[1] == "PAUSE":
                package.running.pop(current, None)
            else:
                package.running[current] = index
        elif result := _RESULT.match(line):
            current = result[2]
            package.running.pop(current, None)
            if package.verdicts.get(current, ("",))[0] != "FAIL":  # -count repeats a test.
                package.verdicts[current] = result[1], result[3]
        elif line.startswith(_TIMED_OUT):
            dump, current = [line, *below(lines, index, re.compile(rf"FAIL\s|{_TIMED_OUT}"))], None
            # Before Go 1.20 only -v or the stacks show what was running.
            hung = [found[1] for _, found in matches(dump, _RUNNING)] or list(package.running) or _in_stacks(dump)
            for name in sorted(set(hung) - _parents(hung)):
                package.verdicts[name], package.output[name] = ("FAIL", None), dump
            package.running.clear()
        elif line in ("FAIL", GAP) or line.startswith(("exit status ", "=== ", "FAIL ", "PASS", "DONE ")):
            current = None
        elif current and len(package.output[current]) < MESSAGE_LINES:
            package.output[current].append(line)
    yield from package.results(None)
    parents = _parents(list(package.running))
    yield from unfinished({name: at for name, at in package.running.items() if name not in parents}, lines)


def _in_stacks(dump: Sequence[str]) -> list[str]:
    """The tests that have a goroutine, unless it only waits for its turn."""
    stacks = re.split(r"\ngoroutine ", "\n".join(dump))
    return [found[1] for stack in stacks if "testing.(*T).Parallel" not in stack and (found := _FRAME.search(stack))]


def _gotestsum(lines: Sequence[str]) -> Iterator[Result]:
    """It names a package from its module's root, so the whole name is known only if go test's own line is shown."""
    whole = {found[2] for _, found in matches(lines, _PACKAGE)}
    names: dict[str, str] = {}

    def name(found: re.Match[str]) -> str:
        if (short := found["package"]) not in names:
            fitting = [package for package in whole if short == "." or package.endswith(f"/{short}")]
            names[short] = min(fitting, key=len, default=short)
        return f"{names[short]}::{found['name']}"

    failures: dict[str, list[Result]] = defaultdict(list)
    runs = 1
    for index, line in enumerate(lines):
        if found := _SUM_FAILURE.match(line):
            attempt = int(found["rerun"] or 0) + 1
            failures[name(found)].append(failed(name(found), below(lines, index, _SUM_END), found["seconds"], attempt))
        elif (found := _SUM_PASS.match(line)) and not found["rerun"]:
            yield passed(name(found), found["seconds"])
        elif done := _SUM_DONE.match(line):
            runs = int(done[1] or 1)
            yield from _with_reruns(failures, runs)
            failures.clear()
    yield from _with_reruns(failures, 1)


def _with_reruns(failures: dict[str, list[Result]], runs: int) -> Iterator[Result]:
    """Each run repeats all that failed in the one before, so a test that is not listed again has passed."""
    parents = _parents(list(failures))
    for test, attempts in failures.items():
        if test not in parents or any(attempt.message for attempt in attempts):
            yield from attempts
            if attempts[-1].attempt < runs:
                yield passed(test, attempt=attempts[-1].attempt + 1)


READERS = (
    Reader(
        _go,
        ("--- FAIL: ", "--- PASS: ", "=== RUN ", "=== FAIL: ", "ok  ", _TIMED_OUT, "DONE "),
        r"--- (?:FAIL|PASS|SKIP): |=== FAIL: |(?:ok  |FAIL)\t|PASS [^ ]+\.Test|DONE [0-9]",
    ),
)
