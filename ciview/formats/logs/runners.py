"""The failed tests in test runners' console output, each named as its runner's JUnit report would name it."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from ciview.formats.logs.condensing import GAP
from ciview.formats.logs.rules import without_prefixes
from ciview.records import Result

_MESSAGE_LINES = 400
_MESSAGE_CHARACTERS = 16_000

_PYTEST_ID = r"(?P<path>[\w./\\-]+\.\w+)(?P<names>(?:::[\w.]+)*)(?P<case>\[.*?\])?"
_PYTEST_SUMMARY = re.compile(
    r"(?:\[gw\d+\] (?:\[.{4}\] )?)?(?:FAILED|ERROR|SUBFAILED[\[(].*?[\])]) (?:\[[\d.]+s\] )?"
    rf"{_PYTEST_ID}(?: - (?P<why>.*))?$"
)
_PYTEST_PROGRESS = re.compile(rf"{_PYTEST_ID} (?:FAILED|ERROR)(?P<why>)(?: +\[.*\])?$")
_PYTEST_SECTION = re.compile(r"_+ (?!_ )(?:ERROR (?:at \w+ of|collecting) |\[doctest\] )?(\S.*) _+$")
_PYTEST_PART = re.compile(r"=+ ([A-Z]+) =+$")
_PYTEST_SUBTEST = re.compile(r"^([\w.]+) [\[(].*")
_PYTEST_SECTION_END = re.compile(r"_+ (?!_ ).* _+$|={3,} |-{3,} (?:Captured|generated|coverage)")
_PYTEST_PLACE = re.compile(r"((?:\w[\w./\\-]*[/\\])?(?:test_\w*|\w*_test)\.py):\d+:")
_UNITTEST = re.compile(r"(?:FAIL|ERROR): (\w+) \(([\w.]+)\)")
_UNITTEST_END = re.compile(r"={20}|Ran \d+ tests? in ")
_GO_RUN = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_GO_RESULT = re.compile(r" *--- (FAIL|PASS|SKIP): (\S+) \(([\d.]+) ?s")
_GO_PACKAGE = re.compile(r"FAIL\s+(\S+)\s+\d[\d.]*s$")
_SUREFIRE_CLASS = re.compile(r"(?:<<< (?:FAILURE|ERROR)! --? in|^(?:\[INFO\] )?Running) ([\w.$]+)$")
_SUREFIRE_TEST = re.compile(
    r"(?:\[ERROR\] )?(?!.*Tests run:)(\S.*?) +(?:-- )?Time elapsed: ([\d.,]+) s(?:ec)? +<<< (?:FAILURE|ERROR)!"
)
_SUREFIRE_END = re.compile(r"\[(?:INFO|ERROR|WARNING)\]|Running |Results ?:|Tests run:|.*<<< ")
_SUREFIRE_FLAKE = re.compile(r"\[WARNING\] ([\w$]+\.\S.*|\w+\([\w.$]+\))$")
_GRADLE = re.compile(r"(?:Gradle (?:Test|suite)[^>]*> )*([A-Za-z_][\w.$]*) > (.+) FAILED$")
_JEST_END = re.compile(r" *● |(?:PASS|FAIL) |Test Suites:|Summary of all")
_JEST = re.compile(r" +● (?!Console$|Test suite failed to run|Validation |Deprecation |Cannot log after)(.+)")
_CARGO_BINARY = re.compile(r" *(?:Running .*[/\\]deps[/\\](\w+)-[0-9a-f]{16}|Doc-tests (\S+))")
_CARGO_TEST = re.compile(r"test (.+?)(?: - should panic)? \.\.\. FAILED$")
_CARGO_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_CARGO_END = re.compile(r"---- |failures:$|note: run with `RUST_BACKTRACE|stack backtrace:")
_NEXTEST = re.compile(r" *(?:FAIL|TIMEOUT|SIG[A-Z]+) \[ *([\d.]+)s\] (?:\([ \d/─]+\) )?(\S+) (\S+)$")
_CTEST = re.compile(
    r" *\d+/\d+ Test +#\d+: (.+?) \.*(?:\*\*\*(?!Skipped|Not Run \(Dis)|(?=Subprocess))(\S.*?) +([\d.]+) sec$"
)
_CTEST_END = re.compile(r" *(?:Start +\d+: |\d+/\d+ Test +#|\d+% tests passed)")
_BAZEL = re.compile(r"(@{0,2}[\w.~+-]*//\S+) +(FAILED|TIMEOUT) in (?:\d+ out of \d+ in )?([\d.]+)s")
_BAZEL_OUTPUT = re.compile(r"={10,} Test output for (\S+?)(?: \(.*\))?:$")
_BAZEL_END = re.compile(r"={80}$")


def failed_tests(kept: str) -> list[Result]:
    """One failed result for each test, however often the log names it.

    A test that Surefire says passed on a re-run has that pass too, as its second attempt.
    """
    readers = [read for read, signs in _READERS if any(sign in kept for sign in signs)]
    lines = without_prefixes(kept.split("\n")) if readers else []
    found: dict[tuple[str, int], Result] = {}
    for read in readers:
        for result in read(lines):
            found.setdefault((result.test, result.attempt), result)
    return list(found.values())


def _failed(test: str, message: Sequence[str], seconds: str | None = None) -> Result:
    text = "\n".join(message).strip()
    if len(text) > _MESSAGE_CHARACTERS:
        text = f"{text[: _MESSAGE_CHARACTERS // 2]}\n{GAP}\n{text[-_MESSAGE_CHARACTERS // 2 :]}"
    duration = float(seconds) if seconds and re.fullmatch(r"\d+(?:\.\d+)?", seconds) else None
    return Result(test, "failed", 1, duration, text or None)


def _below(lines: Sequence[str], index: int, end: re.Pattern[str]) -> list[str]:
    following = (lines[i] for i in range(index + 1, len(lines)))
    return list(islice(takewhile(lambda line: line != GAP and not end.match(line), following), _MESSAGE_LINES))


def _matches(lines: Sequence[str], pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
    return ((index, found) for index, line in enumerate(lines) if (found := pattern.match(line)))


def _pytest(lines: Sequence[str]) -> Iterator[Result]:
    sections = _pytest_sections(lines)
    # The closing summary comes first, since it alone gives reasons.
    mentions = [*reversed([*_matches(lines, _PYTEST_SUMMARY)]), *_matches(lines, _PYTEST_PROGRESS)]
    named = [found for _, found in mentions if found["names"] or found["path"].endswith(".py")]
    tests: dict[str, Result] = {}
    for found in named or _pytest_unlisted(sections):
        path, names, case = found["path"], found["names"].split("::")[1:], found["case"] or ""
        module = re.sub(r"[/\\]", ".", path.removesuffix(".py")).lstrip(".")
        test = f"{'.'.join([module, *names[:-1]])}::{names[-1]}{case}" if names else module
        # A section's title names no file, so namesakes are told apart by their tracebacks.
        bodies = sections.get(".".join(names) + case if names else path, [])
        own = [body for body in bodies if len(bodies) == 1 or any(path in line for line in body)]
        if test not in tests:
            body = own[0] if own else []
            cut_short = found["why"] and not any(line.startswith("E ") for line in body)
            tests[test] = _failed(test, [found["why"]] if cut_short else body)
    yield from sorted(tests.values())


def _pytest_sections(lines: Sequence[str]) -> dict[str, list[list[str]]]:
    """The tracebacks under each test's title. pytest prints those of expected failures alike."""
    sections, part = defaultdict(list), ""
    for index, line in enumerate(lines):
        if banner := _PYTEST_PART.match(line):
            part = banner[1]
        elif part not in ("XFAILURES", "XPASSES", "PASSES", "RERUNS") and (title := _PYTEST_SECTION.match(line)):
            sections[_PYTEST_SUBTEST.sub(r"\1", title[1])].append(_below(lines, index, _PYTEST_SECTION_END))
    return sections


def _pytest_unlisted(sections: dict[str, list[list[str]]]) -> Iterator[re.Match[str]]:
    """With no summary (-rN, or before pytest 5.4), a test's file is the first that its traceback names."""
    for title, bodies in sections.items():
        name, bracket, case = title.partition("[")
        for body in bodies:
            place = next((found for _, found in _matches(body, _PYTEST_PLACE)), None)
            test = title if name.endswith(".py") else place and f"{place[1]}::{name.replace('.', '::')}{bracket}{case}"
            if test and (found := _PYTEST_SUMMARY.match(f"FAILED {test}")):
                yield found


def _unittest(lines: Sequence[str]) -> Iterator[Result]:
    for index, found in _matches(lines, _UNITTEST):
        body = [line for line in _below(lines, index, _UNITTEST_END) if line.strip("-")]
        yield _failed(f"{found[2].removesuffix(f'.{found[1]}')}::{found[1]}", body)


def _go(lines: Sequence[str]) -> Iterator[Result]:
    """Output precedes a test's result under -v and follows it otherwise. The package is named last."""
    output: dict[str, list[str]] = defaultdict(list)
    failed: dict[str, str] = {}
    current = None
    for line in [*lines, None]:
        package = _GO_PACKAGE.match(line) if line else None
        if line is None or package or line.startswith("ok  \t"):
            for name, seconds in failed.items():
                # A parent fails with its subtests, and counts only if it has something of its own to say.
                if output[name] or not any(other.startswith(f"{name}/") for other in failed):
                    yield _failed(f"{package[1]}::{name}" if package else name, output[name], seconds)
            output, failed, current = defaultdict(list), {}, None
        elif started := _GO_RUN.match(line):
            current = started[1]
        elif result := _GO_RESULT.match(line):
            current = result[2]
            if result[1] == "FAIL":
                failed[current] = result[3]
        elif line in ("FAIL", GAP) or line.startswith(("exit status ", "=== ")):
            current = None
        elif current and len(output[current]) < _MESSAGE_LINES:
            output[current].append(line)


def _maven(lines: Sequence[str]) -> Iterator[Result]:
    owner, flake, failed = "", None, set()
    for index, line in enumerate(lines):
        if found := _SUREFIRE_CLASS.search(line):
            owner = found[1]
        elif "<<< " in line and (found := _SUREFIRE_TEST.match(line)):
            failed.add(test := _java_name(found[1], owner))
            yield _failed(test, _below(lines, index, _SUREFIRE_END), found[2].replace(",", ""))
        elif found := _SUREFIRE_FLAKE.match(line):
            flake = _java_name(found[1], "")
        elif flake in failed and line.endswith(": PASS"):
            yield Result(str(flake), "passed", 2)


def _java_name(printed: str, owner: str) -> str:
    """Surefire has printed `com.x.Foo.test`, `test(com.x.Foo)` and a bare `test`, each perhaps with parameters."""
    if printed == owner:
        return owner
    if found := re.fullmatch(r"([\w$.]+)\.([\w$]+(?:[({\[].*)?)", printed):
        return f"{found[1]}::{found[2]}"
    if (found := re.fullmatch(r"(.+)\(([\w$.]+)\)", printed)) and (found[2] == owner or "." in found[2]):
        return f"{found[2]}::{found[1]}"
    return f"{owner}::{printed}" if owner else printed


def _gradle(lines: Sequence[str]) -> Iterator[Result]:
    for index, found in _matches(lines, _GRADLE):
        message = _below(lines, index, re.compile(r"\S"))
        # Newer versions leave out the class's package, which only a full stack trace then shows.
        frame = re.search(rf"\bat (?:app//)?([\w.]+\.{re.escape(found[1])})\.", "\n".join(message))
        yield _failed(f"{frame[1] if frame else found[1]}::{found[2].rpartition(' > ')[2]}", message)


def _jest(lines: Sequence[str]) -> Iterator[Result]:
    for index, found in _matches(lines, _JEST):
        yield _failed(found[1].replace(" › ", " "), _below(lines, index, _JEST_END))


def _cargo(lines: Sequence[str]) -> Iterator[Result]:
    binary = ""
    messages: dict[str, list[str]] = {}
    for index, line in enumerate(lines):
        if found := _CARGO_BINARY.match(line):
            binary = f"{found[1] or found[2]}::"
        elif found := _CARGO_TEST.match(line):
            messages.setdefault(binary + found[1], [])
        elif (found := _CARGO_OUTPUT.match(line)) and binary + found[1] in messages:
            messages[binary + found[1]] = _below(lines, index, _CARGO_END)
        elif found := _NEXTEST.match(line):
            panic = _below(lines, index, re.compile(r" *(?:(?:PASS|FAIL|Summary) \[|note: run with)"))
            start = next((i for i, text in enumerate(panic) if " panicked at " in text), len(panic))
            yield _failed(f"{found[2]}::{found[3]}", [text.strip() for text in panic[start:]], found[1])
    yield from (_failed(test, message) for test, message in messages.items())


def _ctest(lines: Sequence[str]) -> Iterator[Result]:
    for index, found in _matches(lines, _CTEST):
        yield _failed(found[1], [found[2].partition("***")[0], *_below(lines, index, _CTEST_END)], found[3])


def _bazel(lines: Sequence[str]) -> Iterator[Result]:
    outputs = {found[1]: _below(lines, index, _BAZEL_END) for index, found in _matches(lines, _BAZEL_OUTPUT)}
    for _, found in _matches(lines, _BAZEL):
        yield _failed(found[1], [found[2], *outputs.get(found[1], [])], found[3])


# Each reader, with the text that makes it worth running.
_READERS = (
    (_pytest, (".py::", "short test summary info", "= FAILURES =", "= ERRORS =")),
    (_unittest, ("FAIL: ", "ERROR: ")),
    (_go, ("--- FAIL: ",)),
    (_maven, (" <<< ",)),
    (_gradle, (" FAILED",)),
    (_jest, ("● ",)),
    (_cargo, ("... FAILED", "Summary [")),
    (_ctest, (" Test ",)),
    (_bazel, (" FAILED in ", " TIMEOUT in ")),
)
