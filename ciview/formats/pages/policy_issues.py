"""The issues that Ray's Test Policy opens, as Markdown or as copied text. They cite failures, and never a pass."""

from __future__ import annotations

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.pages.copied_text import page_text, tidy
from ciview.records import Batch, Format, Job, Origin, Result, result_frame

_OPENING = re.compile(
    r"CI test \**(?P<ci>\S+?)\** is \w+\.\s+Recent failures:"
    r"|Release test \**(?P<release>[^\n*]{1,300}?)\** failed\.\s+See\b"
)
_CLOSING = re.compile(r"DataCaseName-|Managed by OSS Test Policy|for more details")
_LINK = re.compile(r"https?://[^\s<>()\[\]\"]*[\w/]")
_BUILDKITE = re.compile(r"https://buildkite\.com/[^/]+/(?P<pipeline>[^/]+)/builds/(?P<number>\d+)")
_JOB_ID = re.compile(r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEARS_OF_TIMED_IDS = range(2022, 2040)


def _matches(head: str) -> bool:
    """An issue quoted in the middle of a line is a table's cell or a log's remark."""
    text = tidy(head)
    return any(not text[: found.start()].rpartition("\n")[2].strip("> #") for found in _OPENING.finditer(text))


def _read(path: Path) -> Iterator[Batch]:
    text = page_text(path)
    openings = list(_OPENING.finditer(text))
    cited: dict[tuple[Origin, str], str] = {}  # A relapse's comment cites some failures again.
    for opening, stop in zip(openings, [*(later.start() for later in openings[1:]), len(text)], strict=False):
        test = (opening["ci"] or opening["release"]).replace("\\_", "_")
        config = "release" if opening["release"] else test.partition(":")[0] if "://" in test else "ci"
        for url in _LINK.findall(_CLOSING.split(text[opening.end() : stop])[0]):
            cited.setdefault((_origin(url, config), test), url)
    if not cited:
        raise FormatError("it cites no failure; copy the issue's body with its links")
    for (origin, test), url in cited.items():
        results = result_frame([Result(test, "failed")])
        yield Batch(origin, results, jobs=[Job(origin, "failed", url=url)], keyed=True)


def _origin(url: str, config: str) -> Origin:
    """Runs are named as `ciview pull` names them. A link gives a job's id, but not its name."""
    build, job = _BUILDKITE.match(url), _JOB_ID.search(url)
    if not build:
        return Origin(run=url.partition("#")[0], job=url.partition("#")[2] or config, config=config)
    return Origin(
        run=f"{build['pipeline']}/{build['number']}",
        run_attempt=1,
        workflow=build["pipeline"],
        job=job[0] if job else config,
        config=config,
        time=_created(job[0]) if job else None,
    )


def _created(job_id: str) -> datetime | None:
    """Buildkite's ids begin with the milliseconds since 1970. Older ones were random, and give absurd years."""
    milliseconds = int(job_id.replace("-", "")[:12], 16)
    time = _EPOCH + timedelta(milliseconds=min(milliseconds, 2**45))
    return time if time.year in _YEARS_OF_TIMED_IDS else None


FORMAT = Format("test-policy-issues", _matches, _read, history=True)
