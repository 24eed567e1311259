"""The summary page of a GitHub Actions run.

Its icons are lost in copying. Severities come from the tally, since errors are listed first; a job's status comes from
its annotations, since a job that fails always leaves an error.
"""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.pages.copied_text import UNNAMED_BRANCH, page_text, printed_time, tidy
from ciview.formats.services.github import EVENTS
from ciview.records import Annotation, Batch, Format, Job, Origin, Run, Severity, Status

_STATUSES: dict[str, Status] = {
    **dict.fromkeys(("Failure", "Startup failure", "Timed out"), "failed"),
    **dict.fromkeys(("In progress", "Queued", "Waiting", "Pending", "Action required"), "pending"),
    "Success": "passed",
    "Cancelled": "cancelled",
    "Skipped": "skipped",
}
_SEVERITIES: tuple[Severity, ...] = ("error", "warning", "notice")
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}

_STATUS = re.compile(rf"^Status\s+({'|'.join(_STATUSES)})\s+Total duration\s+(.*)$", re.M)
_TRIGGER = re.compile(r"^(?:Triggered via ([a-z_ ]+?)(?= [A-Z\d]|$)|Re-run triggered|Manually (?:triggered|run))", re.M)
_NUMBER = re.compile(r"^(?!(?:Latest|Attempt) #).*?#(\d{1,9})$", re.M)
_WORKFLOW = re.compile(r"^(\S.*?)\s+on: (\w+)$", re.M)
_DURATION = re.compile(r"(?:\d{1,4}[dhms] ?)+")
_TALLY = re.compile(r"^Annotations\s+((?:\d{1,5} (?:error|warning|notice)s?(?:,? and |, )?)+)$", re.M)
_AFTER_ANNOTATIONS = re.compile(r"^(?:Artifacts\s+Produced during runtime|Footer|© \d{4} GitHub.*)$", re.M)
_CONTROLS = re.compile(r"^Show (?:more|less)(?: Show less)?$\n?", re.M)
_HEADING = re.compile(r"(?P<job>.*?)(?:(?:^|: )(?P<path>\S+)#L(?P<line>\d{1,9}))?")
_OF_THE_RUN = re.compile(r"|Error|Invalid workflow file|Internal error|Deprecation notice.*|.*\.ya?ml")
_CANCELLED = re.compile(r"(?i)(?:job|configuration) was cancell?ed because|cancell?ing since|run was cancell?ed by")


def _matches(head: str) -> bool:
    return bool(_STATUS.search(tidy(head)))


def _read(path: Path) -> Iterator[Batch]:
    text = page_text(path)
    statuses = list(_STATUS.finditer(text))
    if len(statuses) != 1:
        raise FormatError("it must hold one run's summary, with its Status and Total duration; save each page apart")
    status, tally = statuses[0], _TALLY.search(text)
    graph = text[status.end() : tally.start() if tally else None]
    origin, event = _origin(text[: status.start()], graph, text)
    durations = _durations(graph)
    notes, complete = _annotations(text[tally.end() :], tally[1], graph) if tally else ({}, True)
    outcome, total_s = _STATUSES[status[1]], _seconds(status[2])
    ended = origin.time + timedelta(seconds=total_s) if origin.time and total_s and outcome != "pending" else None
    run = Run(origin, outcome, event, ended, annotations=tuple(notes.pop("", ())) or None)

    jobs = []
    for name in dict.fromkeys([*notes, *durations]):
        own = tuple(notes.get(name, ()))
        if verdict := _job_status(own, durations.get(name), outcome, complete):
            may_fail = True if verdict == "failed" and outcome == "passed" else None
            job_origin = replace(origin, job=name)
            jobs.append(Job(job_origin, verdict, durations.get(name), may_fail=may_fail, annotations=own or None))
    warnings = [] if complete else ["it lists fewer annotations than it counts; copy the whole page"]
    yield Batch(runs=[run], jobs=jobs, keyed=True, warnings=warnings)


def _origin(header: str, graph: str, text: str) -> tuple[Origin, str | None]:
    trigger, workflow = _TRIGGER.search(header), _WORKFLOW.search(graph)
    title, details = (header[: trigger.start()], header[trigger.start() :]) if trigger else (header, "")
    event = workflow[2] if workflow else trigger[1].replace(" ", "_") if trigger and trigger[1] else None
    event = EVENTS.get(event or "", event)
    number = _NUMBER.search(title)
    attempt = re.search(r"^(?:Latest|Attempt) #(\d{1,4})$", header, re.M)
    commit = re.search(r"(?:pushed\s+|^)([0-9a-f]{7}|[0-9a-f]{40})\b(?:\s+(\S+)$)?", details, re.M)
    pr = re.search(r"#(\d{1,9})\b(?:\s+(\S+)$)?", details, re.M) if event == "pull_request" else None
    branch = pr[2] if pr else commit[2] if commit else None
    name = workflow[1] if workflow else None
    return Origin(
        run=f"{name or 'run'}/{number[1] if number else hashlib.blake2b(text.encode(), digest_size=4).hexdigest()}",
        run_attempt=int(attempt[1]) if attempt else 1,
        commit=commit[1] if commit else None,
        branch=branch or (UNNAMED_BRANCH if event == "pull_request" and not pr else None),
        pr=int(pr[1]) if pr else None,
        workflow=name,
        time=printed_time(details),
    ), event


def _seconds(text: str) -> int | None:
    if not _DURATION.fullmatch(text):
        return None
    return sum(int(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d+)(\w)", text))


def _durations(graph: str) -> dict[str, int]:
    """The graph gives each job that is not folded into a matrix, and then its duration."""
    lines = filter(None, graph.splitlines())
    timed = ((name, _seconds(after)) for name, after in pairwise(lines) if not name.startswith(("Matrix: ", "on: ")))
    return {name: seconds for name, seconds in timed if seconds is not None and name != "Billable time"}


def _annotations(listing: str, tally: str, graph: str) -> tuple[dict[str, list[Annotation]], bool]:
    """By job, with "" for the run's own; and whether all that the tally counts are there."""
    counts = {kind: int(number) for number, kind in re.findall(r"(\d+) (error|warning|notice)", tally)}
    severities = [severity for severity in _SEVERITIES for _ in range(counts.get(severity, 0))]
    entries = _entries(_CONTROLS.sub("", _AFTER_ANNOTATIONS.split(listing)[0]), len(severities), graph)
    notes = defaultdict(list)
    for severity, (heading, *message) in zip(severities, entries, strict=False):
        found = _HEADING.fullmatch(heading)
        assert found  # It matches any line.
        job = "" if _OF_THE_RUN.fullmatch(found["job"]) else found["job"]
        line = int(found["line"]) if found["line"] else None
        notes[job].append(Annotation(severity, "\n".join(message), found["path"], line))
    return notes, len(entries) >= len(severities)


def _entries(listing: str, expected: int, graph: str) -> list[list[str]]:
    """Each annotation's heading and message. Browsers part them with bars, with empty lines or not at all."""
    lines = [line for line in listing.splitlines() if line.strip("|")]
    if re.search(r"^\|$", listing, re.M):
        return _blocks(re.split(r"(?m)^\|$", listing))
    if len(spaced := _blocks(listing.split("\n\n"))) == expected:
        return spaced
    if len(lines) == 2 * expected:
        return [lines[at : at + 2] for at in range(0, len(lines), 2)]
    jobs = {line.removeprefix("Matrix: ") for line in graph.splitlines()}
    starts = [at for at, line in enumerate(lines) if line in jobs or re.split(r" \(|: | / ", line)[0] in jobs]
    if not starts or starts[0] or len(starts) > expected:
        raise FormatError(f"its {expected} annotations cannot be told apart; put a line with only | between them")
    return [lines[start:stop] for start, stop in pairwise([*starts, len(lines)]) if stop - start > 1]


def _blocks(texts: list[str]) -> list[list[str]]:
    return [lines for text in texts if len(lines := [line for line in text.splitlines() if line]) > 1]


def _job_status(notes: tuple[Annotation, ...], seconds: int | None, run: Status, complete: bool) -> Status | None:
    """None where the page does not show it."""
    if errors := [note.message for note in notes if note.severity == "error"]:
        exited = any("exit code" in error for error in errors)
        return "cancelled" if any(map(_CANCELLED.search, errors)) and not exited else "failed"
    if notes:
        return "passed"  # Errors come before warnings, so none of this job's can have been cut off.
    if run not in ("passed", "failed") or not complete:
        return None
    return "passed" if seconds else "skipped"


FORMAT = Format("actions-summary", _matches, _read, history=True)
