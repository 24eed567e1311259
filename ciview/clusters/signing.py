"""A failure's signature: its root cause, masked and hashed.

No message is compared with another, so time is linear, order cannot matter and an id never changes as data arrives.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ciview.clusters.infrastructure import known_failure
from ciview.clusters.masking import HIDDEN, mask
from ciview.clusters.roots import Root, find_root
from ciview.clusters.stack_frames import Frame, is_library_frame, waiting_frame
from ciview.clusters.wording import (
    EXCEPTION,
    is_assertion,
    is_commonplace,
    is_telling,
    is_time_limit,
    is_verdict,
    own_words,
)
from ciview.formats.logs.explaining import as_printed
from ciview.formats.logs.prefixes import without_prefixes
from ciview.formats.logs.thread_dumps import LEFT_OUT, without_threads
from ciview.text.plain import file_name, shorten

_MESSAGE_CHARACTERS = 64_000
_LINE_CHARACTERS = 600
_EXCERPT_LINES = 20
_WIDTH = 300
_TITLE_WIDTH = 160
_SUITE_SET_UP = "Parent suite setup failed"

_DIAGNOSTIC = re.compile(r"(?:^|\d\)?: )(?:fatal )?error(?:\[\w++\]| [A-Z]++\d++)?: |undefined reference")
_SUBPROCESS = re.compile(r"""Command '[\[(]?'?([^\s',]++).*' (?=returned|timed out|died)""")
_FIXED_KEY = re.compile(r"""['"][A-Za-z_][A-Za-z_. -]*+['"]""")
_COMPARED = re.compile(r"<(?!\d{3}>)[^<>]*+>|\[[^\[\]]*+\]|\{[^{}]*+\}")
_ADDRESS = re.compile(r"<([\w.]+ object) at 0x\w++>")
_PYTEST_SUMMARY = re.compile(r"(?:FAILED|ERROR) (?:\[[\d.]++s\] )?(\S+\.py(?:::.+?)?)(?: - (.+))?$")
_FAILED_FILE = re.compile(r"(FAIL(?:ED)?:?\s++)(\S*+)")
_SIGNIFICANT = re.compile(r"-?\d++|[^\W\d]{2,}+")


class Signature(NamedTuple):
    cluster: str  # The same for failures with one cause, in any database.
    title: str  # The masked root cause.
    headline: str  # The root cause as it was printed.
    excerpt: str
    bland: bool  # It says too little to show that two failures are the same.
    infrastructure: str | None  # What failed, if the wording is known to be a runner's, a network's or a device's.


def sign(message: str | None, test: str | None = None, *, infrastructure: Iterable[re.Pattern[str]] = ()) -> Signature:
    """The signature of a test's failure, or of an annotation.

    `test` stands in for the stack frame that a bland assertion lacks; it matters only if the result is `bland`.
    `infrastructure` holds the user's own patterns, which are searched for in the whole message.
    """
    message = message or ""
    if '"' in message and "at " in message:
        message = "\n".join(without_threads(message.split("\n")))
    if len(message) > _MESSAGE_CHARACTERS:
        message = f"{message[: _MESSAGE_CHARACTERS // 2]}\n{message[-_MESSAGE_CHARACTERS // 2 :]}"
    lines = [line[:_LINE_CHARACTERS].rstrip() for line in message.split("\n") if line.strip()] or [""]
    root = find_root(lines)
    if _SUITE_SET_UP in message:
        test = "the set-up of a suite"  # Robot Framework fails each of its tests, though none ran.
    waiting = waiting_frame(lines) if LEFT_OUT in message or is_time_limit(root.text) else None
    return _signature(root, test, _excerpt(lines, root), _users_failure(message, infrastructure), waiting)


def sign_log(
    headline: str, excerpt: str, test: str | None = None, *, infrastructure: Iterable[re.Pattern[str]] = ()
) -> Signature:
    """The signature of a job known only by its log.

    Only the headline is hashed: the lines around it differ from run to run. `test` places a bland one.
    """
    line = without_prefixes([as_printed(headline)[:_LINE_CHARACTERS]])[0].strip()
    if summary := _PYTEST_SUMMARY.match(line):
        test = summary[1]
        line = summary[2] or f"FAILED {_without_parameters(test)}"
    if failed := _FAILED_FILE.match(line):  # Here a path is the failure's name, and must not be masked.
        line = f"{failed[1]}{file_name(failed[2])}{line[failed.end() :]}"
    found = find_root([line])
    root = Root(0, headline, found.frame, found.cause or line)
    return _signature(root, test, excerpt, _users_failure(f"{headline}\n{excerpt}", infrastructure))


def _signature(
    root: Root, test: str | None, excerpt: str, users_failure: str | None, waiting: Frame | None = None
) -> Signature:
    """`waiting` is where a test stood when its time ran out, which alone tells it from another that did."""
    kind, said = _unwrap(root.cause or root.text)
    line = f"{kind}: {said}" if kind and said else kind or said
    diagnostic = not kind and _DIAGNOSTIC.search(said) is not None
    assertion = not diagnostic and is_assertion(kind or said)
    masked = _mask_values(said, assertion, diagnostic)
    failure = users_failure or (None if assertion else known_failure(root.text))

    place, bland = "", False
    verdict = not assertion and is_verdict(f"{kind} {masked}")
    commonplace = not diagnostic and (is_commonplace(line) or (bool(kind) and not own_words(masked)))
    if not failure and waiting:
        place, bland = _place(waiting, test, "")
    elif not failure and (verdict or assertion or commonplace):
        frame = root.frame()
        if frame is None and kind == "KeyError" and _FIXED_KEY.fullmatch(said):
            masked = said
        elif frame or verdict or commonplace or not is_telling(masked):
            # A bare verdict is a harness's, and one row for all tests. A bare assertion is one test's own.
            place, bland = _place(frame, None if verdict else test, masked)

    title = shorten(f"{kind}: {masked}" if kind and masked else kind or masked or "No message", _TITLE_WIDTH)
    identity = " ".join([kind, *_SIGNIFICANT.findall(masked), "@", place])
    return Signature(
        cluster=hashlib.blake2b(identity.encode(errors="replace"), digest_size=6).hexdigest(),
        title=f"{title} in {shorten(place, _TITLE_WIDTH)}" if place and place not in title else title,
        headline=shorten(root.text, _WIDTH),
        excerpt=excerpt,
        bland=bland,
        infrastructure=failure,
    )


def _unwrap(line: str) -> tuple[str, str]:
    """The innermost exception's class and what it says. Runners differ in how much of the class they print."""
    kind = ""
    while exception := EXCEPTION.match(line):
        kind, line = exception[1] if exception[1] != "Error" else kind, line[exception.end() :]
    if not kind and line.startswith("assert "):
        kind = "AssertionError"
    return kind, line.removesuffix(" {")


def _mask_values(said: str, assertion: bool, diagnostic: bool) -> str:
    if command := _SUBPROCESS.match(said):
        said = f"Command {file_name(command[1])} {said[command.end() :]}"
    said = _ADDRESS.sub(r"\1", said)
    if assertion:
        for _ in range(3):  # Values nest.
            said = _COMPARED.sub(HIDDEN, said)
    return mask(said, keep_names=diagnostic)


def _place(frame: Frame | None, test: str | None, masked: str) -> tuple[str, bool]:
    """Where it failed, and whether that leaves the message bland."""
    # Source maps make Jest name the matcher, where it should name the function that calls it.
    in_function = frame and frame.function and f").{frame.function}(" not in masked
    if frame and (in_function or (frame.file in masked and is_telling(masked))):
        return str(frame), False
    # A file alone holds many unrelated assertions.
    return _without_parameters(test) if test else frame.file if frame else "", True


def _without_parameters(test: str) -> str:
    """One name for all cases of a parametrised test, and all subtests of a Go test."""
    test = re.sub(r"(?<=\w)[\[(].*", "", test[:_LINE_CHARACTERS])
    return re.sub(r"((?:^|::|\.)Test\w*+)/.*", r"\1", test)


def _users_failure(text: str, patterns: Iterable[re.Pattern[str]]) -> str | None:
    return next((f"it matches the pattern {pattern.pattern}" for pattern in patterns if pattern.search(text)), None)


def _excerpt(lines: Sequence[str], root: Root) -> str:
    """The root cause and its surroundings, under the message's first line, without libraries' frames."""
    if len(lines) > _EXCERPT_LINES:
        before = [line for line in lines[1 : root.index] if not is_library_frame(line)]
        after = [line for line in lines[root.index + 1 :] if not is_library_frame(line)]
        room = _EXCERPT_LINES - 2
        before = before[-max(12 if root.frames_precede else 4, room - len(after)) :]
        lines = [*lines[: min(root.index, 1)], *before, lines[root.index], *after][:_EXCERPT_LINES]
    return "\n".join(line if len(line) <= _WIDTH else line[: _WIDTH - 1] + "…" for line in lines)
