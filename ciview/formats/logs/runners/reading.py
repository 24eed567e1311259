"""What the readers of test runners' output share."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from ciview.formats.logs.cleaning import GAP
from ciview.records import Result

MESSAGE_LINES = 400
_MESSAGE_CHARACTERS = 16_000
_MOST_ATTEMPTS = 100
_SECONDS = re.compile(r"\d{1,9}(?:\.\d++)?")
# A time limit or a crash. A cancellation is no fault of the test that it interrupts.
_STOP = re.compile(
    r"has exceeded the maximum execution time|' has timed out after|No output has been received in the last"
    r"|The job exceeded the maximum time|execution took longer than|Too long with no output|Timeout has been exceeded"
    r"|Build timed out \(after|There was a timeout (?:in|or other error in) the fork|exit code 124\b|\*\*\*Timeout"
    r"|Segmentation fault|\(core dumped\)|Fatal Python error: |ERROR: \w+Sanitizer|\(signal: \d++, SIG"
)


class Reader(NamedTuple):
    """`read` gives an attempt above 1 only after the earlier ones, and only where the runner says that it retried."""

    read: Callable[[Sequence[str]], Iterable[Result]]
    signs: tuple[str, ...]  # Text without which it is not worth running.
    verdicts: str  # For Polars: the lines that it needs from the middle of a huge log.


def failed(test: str, message: Iterable[str], seconds: str | None = None, attempt: int = 1) -> Result:
    text = "\n".join(message).strip()
    if len(text) > _MESSAGE_CHARACTERS:
        half = _MESSAGE_CHARACTERS // 2 - len(GAP)
        text = f"{text[:half]}\n{GAP}\n{text[-half:]}"
    return Result(test, "failed", attempt, _duration(seconds), text or None)


def passed(test: str, seconds: str | None = None, attempt: int = 1) -> Result:
    return Result(test, "passed", attempt, _duration(seconds))


def retried(last: Result, retries: int) -> Iterator[Result]:
    """The attempts of a test of which only the last and their number are known."""
    retries = min(retries, _MOST_ATTEMPTS)
    yield from (failed(last.test, (), attempt=attempt) for attempt in range(1, retries + 1))
    yield last._replace(attempt=retries + 1)


def unfinished(started: Mapping[str, int], lines: Sequence[str]) -> Iterator[Result]:
    """Of tests that began at these lines and never ended, those that a time limit or a crash stopped."""
    after = range(max(started.values(), default=len(lines)), len(lines))
    if stop := next((lines[index] for index in after if _STOP.search(lines[index])), None):
        yield from (failed(test, [stop]) for test in started)


def from_ms(milliseconds: str | None) -> str | None:
    return f"{float(milliseconds) / 1000:.6f}" if milliseconds and _SECONDS.fullmatch(milliseconds) else None


def below(lines: Sequence[str], index: int, end: re.Pattern[str], most: int = MESSAGE_LINES) -> list[str]:
    following = (lines[i] for i in range(index + 1, len(lines)))
    return list(islice(takewhile(lambda line: line != GAP and not end.match(line), following), most))


def matches(lines: Sequence[str], pattern: re.Pattern[str]) -> Iterator[tuple[int, re.Match[str]]]:
    return ((index, found) for index, line in enumerate(lines) if (found := pattern.match(line)))


def _duration(seconds: str | None) -> float | None:
    return float(seconds) if seconds and _SECONDS.fullmatch(seconds) else None
