"""pytest, with pytest-xdist, pytest-rerunfailures and pytest-timeout, and unittest."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ciview.formats.logs.runners.reading import Reader, below, failed, matches, passed, retried, unfinished
from ciview.records import Result

_ID = r"(?P<path>[\w./\\-]+\.\w++)(?P<names>(?:::[\w.]++)*+)(?P<case>\[.*?\])?"
_VERDICT = "PASSED|RERUN|FAILED|ERROR"
_SUMMARY = re.compile(
    rf"(?P<worker>\[gw\d++\] (?:\[.{{4}}\] )?)?(?P<verdict>{_VERDICT}|SUBFAILED(?>[\[(].*?[\])](?= (?![\[(]))))"
    rf" (?:\[[\d.]++s\] )?{_ID}(?: - (?P<why>.*))?$"
)
_PROGRESS = re.compile(rf"{_ID} (?:<- \S++ )?(?P<verdict>{_VERDICT})(?P<why>)(?: ++\[[^\[\]]*+\])*+$")
_BEGUN = re.compile(rf"{_ID}(?: [.sxXFER]*+)?(?:$| ?(?=Fatal Python error))")
_TIMEOUT = re.compile(r"(?<!\+)\+{3,}+ Timeout \++$")
_FRAME = re.compile(r'\s++File "([^"]++)", line \d++,? in (test\w*+)')
_SECTION = re.compile(r"_++ (?!_ )(?:ERROR (?:at \w+ of|collecting) |\[doctest\] )?(\S.*) _++$")
_PART = re.compile(r"=++ ([A-Z]++) =++$")
_SUBTEST = re.compile(r"^([\w.]++) [\[(].*")
_SECTION_END = re.compile(r"_++ (?!_ ).* _++$|={3,}+ |-{3,}+ (?:Captured|generated|coverage)")
_PLACE = re.compile(r"((?:\w[\w./\\-]*[/\\])?(?:test_\w*+|\w*_test)\.py):\d++:")
_UNITTEST = re.compile(r"(?:FAIL|ERROR): (\w++) \(([\w.]++)\)")
_UNITTEST_PASS = re.compile(r"(\w++) \((\w++\.[\w.]++)\) \.\.\. ok$")
_UNITTEST_END = re.compile(r"={20}|Ran \d++ tests? in ")


def _pytest(lines: Sequence[str]) -> Iterator[Result]:
    summary = [found for _, found in matches(lines, _SUMMARY) if _is_test(found)]
    progress = [found for _, found in matches(lines, _PROGRESS) if _is_test(found)]
    # The closing summary comes first, since it alone gives reasons.
    mentions = [*reversed(summary), *progress]
    failures = _failures([found for found in mentions if found["verdict"] not in ("PASSED", "RERUN")], lines)
    live = _reruns([*progress, *(found for found in summary if found["worker"])])
    listed = _reruns([found for found in summary if not found["worker"]])
    # A summary lists every lasting failure, so a test that it lists only as re-run passed in the end.
    passes = {_name(found) for found in mentions if found["verdict"] == "PASSED"} | (listed.keys() - live.keys())
    for test in sorted(passes | failures.keys()):
        yield from retried(failures.get(test) or passed(test), live[test] or listed[test])
    yield from _hung(lines, {_name(found) for found in mentions if found["verdict"] != "RERUN"} | failures.keys())


def _is_test(found: re.Match[str]) -> bool:
    return bool(found["names"]) or found["path"].endswith(".py")


def _name(found: re.Match[str]) -> str:
    names = found["names"].split("::")[1:]
    module = re.sub(r"[/\\]", ".", found["path"].removesuffix(".py")).lstrip(".")
    return f"{'.'.join([module, *names[:-1]])}::{names[-1]}{found['case'] or ''}" if names else module


def _reruns(mentions: Sequence[re.Match[str]]) -> Counter[str]:
    return Counter(_name(found) for found in mentions if found["verdict"] == "RERUN")


def _failures(mentions: Sequence[re.Match[str]], lines: Sequence[str]) -> dict[str, Result]:
    sections = _sections(lines)
    tests: dict[str, Result] = {}
    for found in mentions or _unlisted(sections):
        if (test := _name(found)) in tests:
            continue
        path, title = found["path"], found["names"][2:].replace("::", ".") + (found["case"] or "")
        # A section's title names no file, so namesakes are told apart by their tracebacks.
        bodies = sections.get(title or path, [])
        body = next((body for body in bodies if len(bodies) == 1 or any(path in line for line in body)), [])
        cut_short = found["why"] and not any(line.startswith("E ") for line in body)
        tests[test] = failed(test, [found["why"]] if cut_short else body)
    return tests


def _sections(lines: Sequence[str]) -> dict[str, list[list[str]]]:
    """The tracebacks under each test's title. pytest prints those of expected failures alike."""
    sections, part = defaultdict(list), ""
    for index, line in enumerate(lines):
        if banner := _PART.match(line):
            part = banner[1]
        elif part not in ("XFAILURES", "XPASSES", "PASSES", "RERUNS") and (title := _SECTION.match(line)):
            sections[_SUBTEST.sub(r"\1", title[1])].append(below(lines, index, _SECTION_END))
    return sections


def _unlisted(sections: dict[str, list[list[str]]]) -> Iterator[re.Match[str]]:
    """With no summary (-rN, or before pytest 5.4), a test's file is the first that its traceback names."""
    for title, bodies in sections.items():
        name, bracket, case = title.partition("[")
        for body in bodies:
            place = next((found for _, found in matches(body, _PLACE)), None)
            test = title if name.endswith(".py") else place and f"{place[1]}::{name.replace('.', '::')}{bracket}{case}"
            if test and (found := _SUMMARY.match(f"FAILED {test}")):
                yield found


def _hung(lines: Sequence[str], ended: set[str]) -> Iterator[Result]:
    """The test last begun, where pytest-timeout's thread, a crash or the job's time limit ended the session."""
    begun, at, timed_out = None, 0, False
    for index, line in enumerate(lines):
        banner = _TIMEOUT.search(line) if line.endswith("+") else None
        if ".py" in line and (found := _BEGUN.match(line[: banner.start()] if banner else line)) and _is_test(found):
            begun, at, timed_out = found, index, False
        elif line.startswith("===") or _PROGRESS.match(line):
            begun = None
        timed_out |= bool(banner)
    if begun is None:
        return
    test = _name(begun)
    stack = [found for _, found in matches(lines[at:], _FRAME) if found[1].endswith(begun["path"])]
    if not begun["names"] and stack:  # Without -v, only the stack names the function.
        test = f"{test}::{stack[-1][2]}"
    if test not in ended and timed_out:
        yield failed(test, ["Timeout", *(found[0] for found in stack)])
    elif test not in ended and "::" in test:
        yield from unfinished({test: at}, lines)


def _unittest(lines: Sequence[str]) -> Iterator[Result]:
    def name(found: re.Match[str]) -> str:
        return f"{found[2].removesuffix(f'.{found[1]}')}::{found[1]}"

    for index, found in matches(lines, _UNITTEST):
        yield failed(name(found), [line for line in below(lines, index, _UNITTEST_END) if line.strip("-")])
    yield from (passed(name(found)) for _, found in matches(lines, _UNITTEST_PASS))


READERS = (
    Reader(
        _pytest,
        (".py::", "short test summary info", "= FAILURES =", "= ERRORS =", "+ Timeout +", "Fatal Python error"),
        r"\.py::",
    ),
    Reader(_unittest, ("FAIL: ", "ERROR: ", ") ... ok"), r"\) \.\.\. ok$|(?:FAIL|ERROR): [a-zA-Z0-9_]+ \("),
)
