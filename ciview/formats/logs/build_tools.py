"""A build tool's or test runner's own output, with no CI service's lines around it: how it opens and ends."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from ciview.records import Status

_OPENING_LINES = 20
_CLOSING_LINES = 12


class _Tool(NamedTuple):
    opens: str
    passes: str
    fails: str


# Only tools that say how they ended: any other's log would have to count as failed.
_TOOLS = {
    "Maven": _Tool(
        r"\[INFO\] Scanning for projects\.\.\.|Apache Maven \d",
        r"\[INFO\] BUILD SUCCESS",
        # It can be told to succeed in spite of failed tests, lost forks and lint errors.
        r"\[(?:INFO|ERROR)\] BUILD FAILURE|\[ERROR\] (?:There (?:are test|was a)|Failed to execute|\S+\.\w++:\[?\d)"
        r"|\[ERROR\] Tests run: [\d\w:, ]*?(?:Failures|Errors): [1-9](?!.*Time elapsed)",
    ),
    "Gradle": _Tool(
        r"> (?:Task|Configure project) :|Starting a Gradle Daemon|Welcome to Gradle \d|To honour the JVM settings",
        r"BUILD SUCCESSFUL",
        r"BUILD FAILED",
    ),
    "Ant": _Tool(r"Buildfile: \S", r"BUILD SUCCESSFUL", r"BUILD FAILED"),
    "sbt": _Tool(r"\[info\] welcome to sbt ", r"\[success\] Total time", r"\[error\] Total time"),
    "Bazel": _Tool(
        r"INFO: (?:Invocation ID: |Analyzed )|Starting local Bazel server",
        r"INFO: Build completed successfully|Executed \d++ out of \d++ tests?: \d++ tests? pass(?:es)?\.",
        r"(?:FAILED|ERROR): Build did NOT complete|INFO: Build completed, \d++ tests? FAILED",
    ),
    "CircleCI": _Tool(
        r"#!/bin/(?:ba)?sh (?:--login )?-eo pipefail$", r"CircleCI received exit code 0", r"Exited with code"
    ),
    "dotnet": _Tool(
        r" *+Determining projects to restore|Test run for \S.*\.dll",
        r"Passed!  - |Test Run Successful|Build succeeded",
        r"Failed!  - |Test Run (?:Failed|Aborted)|Build FAILED",
    ),
    "pytest": _Tool(
        r"=++ test session starts =++$",
        r"=++ \d++ passed.* in [\d.]++s",
        r"=++ (?:\d++ \w++, )*?\d++ (?:failed|errors?)\b|!++ (?:Interrupted|KeyboardInterrupt)|INTERNALERROR>"
        r"|(?:FAIL|ERROR:) (?:Required test coverage|Coverage failure)",
    ),
    "Robot Framework": _Tool(
        r"(?!)",  # `opens_a_build` knows it by its cases, since a script often sets up a system first.
        r"\d++ tests?(?: total)?, \d++ passed, 0 failed.*\n=++\nOutput: .*(?:\n(?:XUnit|Log|Report): .*){0,3}\Z",
        r"\d++ tests?(?: total)?, \d++ passed, [1-9]\d*+ failed|\[ ERROR \] ",
    ),
}
_OPENS = re.compile("|".join(tool.opens for tool in _TOOLS.values()))
_PASSES = re.compile(f"^(?:{'|'.join(tool.passes for tool in _TOOLS.values())})", re.MULTILINE)
_FAILS = re.compile(f"\n(?:{'|'.join(tool.fails for tool in _TOOLS.values())})")
_ROBOT_CASE = re.compile(r"\S.{68} \| (?:PASS|FAIL) \|$")
# What comes before a quotation in a document, or opens Surefire's own text report.
_PROSE = re.compile(r"```|~~~$|\.\. code|<pre|Test set: |[A-Z][a-z]*+(?: [\w,'`]++){3,}+:$")


def opens_a_build(lines: Sequence[str]) -> bool:
    for index, line in enumerate(lines):
        if index < _OPENING_LINES and _OPENS.match(line):
            return True
        if _ROBOT_CASE.match(line) and lines[index - 1] == "=" * 78:
            return True
        if _PROSE.match(line) and (index < _OPENING_LINES or line.startswith("```")):
            return False
    return False


def build_status(lines: Sequence[str]) -> Status | None:
    """A job may run several builds, so any failure counts, and a success only at the very end."""
    if _FAILS.search("\n".join(["", *lines])):
        return "failed"
    return "passed" if _PASSES.search("\n".join(lines[-_CLOSING_LINES:])) else None
