"""A log file, as one job and the tests that failed in it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.logs.cleaning import clean
from ciview.formats.logs.condensing import condense
from ciview.formats.logs.runners import failed_tests
from ciview.formats.logs.services import opens_a_job, status
from ciview.records import Batch, Job, Origin, result_frame

_OPENING_LINES = 20
_OPENING_CHARACTERS = 20_000
_NO_ENDING = "it does not say how its job ended, so the job counts as failed; load only the whole logs of failed jobs"


def matches(head: str) -> bool:
    """Whether it opens as a CI service's runner opens a log. A report or a document may quote one further down."""
    lines = [line for block in clean([head.encode(errors="replace")]) for line in block][:_OPENING_LINES]
    is_document = bool(lines) and lines[0].startswith(("<", "{", "# ", "```"))
    return not is_document and opens_a_job("\n".join(lines))


def read(path: Path) -> Iterator[Batch]:
    with path.open("rb") as file:
        kept = condense(file)
    if not kept:
        raise FormatError("the log is empty")
    ended = status(kept)
    # Any other text was named as a failure's log. A service's may be one step's, or that of a job that passed.
    warnings = [_NO_ENDING] if ended is None and matches(kept[:_OPENING_CHARACTERS]) else []
    # Failures printed by a job that passed were retried, expected or another program's.
    tests = failed_tests(kept) if ended != "passed" else []
    yield Batch(
        jobs=[Job(Origin(), ended or "failed", log=kept)],
        results=result_frame(tests) if tests else None,
        warnings=warnings,
    )
