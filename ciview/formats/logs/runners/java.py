"""Maven's Surefire and Failsafe, and Gradle."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from ciview.formats.logs.runners.reading import Reader, below, failed, matches, passed, unfinished
from ciview.formats.logs.thread_dumps import without_threads
from ciview.records import Result

_DUMP_LINES = 20_000  # An exception's own frames come after a dump of all threads.
_LEVEL = r"(?:\[(?:INFO|WARNING|ERROR)\] )?"
_RUNNING = re.compile(rf"{_LEVEL}Running ([\w.$]++)$")
_TOTALS = re.compile(
    rf"{_LEVEL}Tests run: (?P<run>\d++), (?P<others>[\w:, ]*?)Time elapsed: (?P<seconds>[\d.,]++) s(?:ec)?"
    r"(?: <<< \w++!)?(?: --? in (?P<owner>.+))?$"
)
_TEST = re.compile(rf"{_LEVEL}(?!Tests run:)(\S.*?) Time elapsed: ([\d.,]++) s(?:ec)? ++<<< (?:FAILURE|ERROR)!")
_TEST_END = re.compile(r"\[(?:INFO|ERROR|WARNING)\]|Running |Results ?:|Tests run:|.*<<< ")
_FLAKES = re.compile(rf"{_LEVEL}(?:Flakes|Flaked tests):$")
_FLAKES_END = re.compile(rf"{_LEVEL}(?:Tests run:|Flakes:|Flaked tests:)")
_FLAKE = re.compile(r"(?:\[WARNING\] )?([\w$]++\.\S.*|\w\S*\([\w.$]++\))$")
_FLAKE_RUN = re.compile(rf"{_LEVEL} ++Run (\d{{1,3}}): (PASS$)?")
_CRASHED = re.compile(rf"{_LEVEL}([\w$]++(?:\.[\w$]++)*+)$")
_CRASH = "The forked VM terminated without properly saying goodbye"
_GRADLE = re.compile(r"(?:Gradle (?:Test|suite)[^>]*+> )*+([A-Za-z_][\w.$]*+) > (.+) (FAILED|PASSED)$")


def _maven(lines: Sequence[str]) -> Iterator[Result]:
    owner = ""
    running: dict[str, int] = {}
    clean: dict[str, Result | None] = {}
    failures: dict[str, list[Result]] = defaultdict(list)
    for index, line in enumerate(lines):
        if found := _RUNNING.match(line):
            owner = found[1]
            running[owner] = index
        elif found := _TOTALS.match(line):
            running.pop(found["owner"] if found["owner"] in running else owner, None)
            owner = found["owner"] or owner
            if re.search("[1-9]", found["others"]):
                clean[owner] = None
            elif owner and found["run"] != "0":
                clean.setdefault(owner, passed(owner, found["seconds"].replace(",", "")))
        elif "<<< " in line and (found := _TEST.match(line)):
            test = _name(found[1].rstrip().removesuffix(" --"), owner)
            message = without_threads(below(lines, index, _TEST_END, _DUMP_LINES))
            failures[test].append(failed(test, message, found[2].replace(",", "")))
        elif _FLAKES.match(line):
            yield from _flakes(below(lines, index, _FLAKES_END, _DUMP_LINES), failures)
        elif line.endswith("Crashed tests:"):
            for found in takewhile(bool, map(_CRASHED.match, lines[index + 1 : index + 50])):
                if found:
                    failures[found[1]].append(failed(found[1], [_CRASH]))
    yield from (results[0] for results in failures.values() if results)
    yield from filter(None, clean.values())
    # Other programs say "Running" too.
    yield from unfinished({name: at for name, at in running.items() if re.search(r"\.[A-Z][\w$]*+$", name)}, lines)


def _flakes(listed: Sequence[str], failures: dict[str, list[Result]]) -> Iterator[Result]:
    """Takes from `failures` those that were retried. Elsewhere `Run 2` may be a parameterised case of the same name."""
    test = ""
    for line in listed:
        if run := _FLAKE_RUN.match(line):
            if run[2] and (held := failures.get(test)):
                count = max(int(run[1]) - 1, 1)
                tries, held[-count:] = held[-count:], []
                yield from (result._replace(attempt=number) for number, result in enumerate(tries, 1))
                yield passed(test, attempt=len(tries) + 1)
                test = ""
        elif (found := _FLAKE.match(line)) and (name := _name(found[1], "")) in failures:
            test = name


def _name(printed: str, owner: str) -> str:
    """Surefire has printed `com.x.Foo.test`, `test(com.x.Foo)` and a bare `test`, each perhaps with parameters."""
    if printed == owner:
        return owner
    if found := re.fullmatch(r"([\w$.]+)\.([\w$]++(?:[({\[].*)?)", printed):
        return f"{found[1]}::{found[2]}"
    if (found := re.fullmatch(r"(.+)\(([\w$.]++)\)", printed)) and (found[2] == owner or "." in found[2]):
        return f"{found[2]}::{found[1]}"
    return f"{owner}::{printed}" if owner else printed


def _gradle(lines: Sequence[str]) -> Iterator[Result]:
    whole: dict[str, str] = {}
    passes = []
    for index, found in matches(lines, _GRADLE):
        method = found[2].rpartition(" > ")[2]
        if found[3] == "PASSED":
            passes.append((found[1], method))
            continue
        message = below(lines, index, re.compile(r"\S"))
        # Newer versions leave out the class's package, which only a full stack trace then shows.
        frame = re.search(rf"\bat (?:app//)?([\w.]+\.{re.escape(found[1])})\.", "\n".join(message))
        whole[found[1]] = frame[1] if frame else found[1]
        yield failed(f"{whole[found[1]]}::{method}", message)
    yield from (passed(f"{whole.get(owner, owner)}::{method}") for owner, method in passes)


READERS = (
    Reader(
        _maven,
        ("Time elapsed: ", "Crashed tests:", "T E S T S"),
        r"Tests run: | <<< |Running [A-Za-z0-9_.$]+$|Flakes:|  Run [0-9]+: |\[WARNING\] [a-z]+\.|Crashed tests:",
    ),
    Reader(_gradle, (" FAILED", " PASSED"), r" > .* (?:FAILED|PASSED)$"),
)
