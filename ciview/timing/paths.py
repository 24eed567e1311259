"""The chain of jobs that decided a build's wait. What a job needs is not held, so it is inferred from times."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import polars as pl

from ciview.frames import Shape, flag, integer, number
from ciview.timeline.clock import CLOCK_SKEW_S, seconds

_PROMPT_S = 60  # A job that is queued later than this after another ended was not waiting for it.

PATHS = Shape(
    "a job on the path of its build",
    integer("row", "Its row among the jobs given"),
    flag("is_last", "It ended last"),
    number("gap_s", "The time from the end of the job before it, or from the trigger, to its start"),
    number("saving_s", "What shortening it could take off the wait; null if a re-run or a pause follows it"),
)


class _Job(NamedTuple):
    """Its times are seconds from its build's trigger."""

    row: int
    build: str
    run: str
    again: bool
    queued: float
    start: float
    end: float


def paths_of(results: pl.DataFrame) -> pl.DataFrame:
    """`results` are gating jobs that passed or failed, each with its times and its build's `triggered_at`."""
    jobs = results.with_row_index("row").select(
        "row",
        "build",
        "run",
        "again",
        queued=seconds("triggered_at", pl.coalesce("queued_at", "started_at")),
        start=seconds("triggered_at", "started_at"),
        end=seconds("triggered_at", "ended_at"),
    )
    ordered = map(_Job._make, jobs.sort("build", "end", "start", "row").iter_rows())
    rows = [step for _, build in groupby(ordered, attrgetter("build")) for step in _path([*build])]
    return pl.DataFrame(rows, PATHS.schema, orient="row")


def _path(jobs: list[_Job]) -> Iterator[tuple[int, bool, float, float | None]]:
    """From the last of one build's jobs, which are in the order of their ends, back to the first."""
    before = _predecessors(jobs)
    at: int | None = len(jobs) - 1
    path: list[int] = []
    prompt = True
    while at is not None:
        path.insert(0, at)
        job, earlier = jobs[at], before[at]
        ready = 0 if earlier is None else jobs[earlier].end
        yield job.row, len(path) == 1, job.start - ready, _saving(jobs, before, path) if prompt else None
        prompt = prompt and job.queued - ready <= _PROMPT_S and (earlier is None or job.again == jobs[earlier].again)
        at = earlier


def _predecessors(jobs: list[_Job]) -> list[int | None]:
    """For each job, the last of its run to end before it was queued."""
    ended: dict[str, list[int]] = {}
    found: list[int | None] = []
    for at, job in enumerate(jobs):
        of_run = ended.setdefault(job.run, [])
        earlier = bisect_right(of_run, min(job.queued + CLOCK_SKEW_S, job.start), key=lambda each: jobs[each].end)
        found.append(of_run[earlier - 1] if earlier else None)
        of_run.append(at)
    return found


def _saving(jobs: list[_Job], before: list[int | None], path: list[int]) -> float:
    """For the first job of `path`. What follows it moves up with it, until it is gone or another job takes its place.

    Any other job that ended before one on the path may be needed by the next, or would itself end last.
    """
    first, followers = path[0], {path[0]}
    saving, others_ended = jobs[first].end - jobs[first].start, jobs[first - 1].end if first else 0
    for at in range(first, len(jobs)):
        if at == first or before[at] in followers:
            followers.add(at)
        else:
            others_ended = jobs[at].end
        if at in path:
            saving = min(saving, jobs[at].end - others_ended)
    return saving
