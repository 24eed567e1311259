"""A policy: what the CI would do of itself about failures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ciview.errors import UsageError
from ciview.frames import matches
from ciview.text.figures import count, times
from ciview.text.names import no_such

_MOST_RETRIES = 10


@dataclass(frozen=True)
class Policy:
    retry_tests: int = 0
    retry_jobs: int = 0
    quarantine: tuple[str, ...] = ()
    drain: tuple[str, ...] = ()

    def __str__(self) -> str:
        parts = (
            self.retry_tests and f"retry failed tests {times(self.retry_tests)}",
            self.retry_jobs and f"retry failed jobs {times(self.retry_jobs)}",
            self.quarantine and f"quarantine {_named(self.quarantine, 'test')}",
            self.drain and f"drain {_named(self.drain, 'runner')}",
        )
        return " and ".join(part for part in parts if isinstance(part, str))


def _named(names: tuple[str, ...], noun: str) -> str:
    return names[0] if len(names) == 1 else count(len(names), noun)


def retries(number: object, what: str) -> int:
    if number is None:
        return 0
    if isinstance(number, bool) or not isinstance(number, int) or not 1 <= number <= _MOST_RETRIES:
        raise UsageError(f"failed {what} can be retried 1 to {_MOST_RETRIES} times, not {number!r}")
    return number


def names(patterns: str | Sequence[str] | None, known: pl.Series, noun: str) -> tuple[str, ...]:
    """The known names that the patterns match. Each must match one."""
    if patterns is None:
        return ()
    known, found = known.drop_nulls().unique().alias("name"), set[str]()
    for pattern in [patterns] if isinstance(patterns, str) else patterns:
        if not isinstance(pattern, str):
            raise UsageError(f"a {noun} is named by text, not by {pattern!r}")
        matching = known.to_frame().filter(matches(pl.col("name"), pattern))["name"]
        if matching.is_empty():
            raise UsageError(no_such(noun, pattern, known))
        found.update(matching)
    if not found:
        raise UsageError(f"the list of {noun}s is empty")
    return tuple(sorted(found))
