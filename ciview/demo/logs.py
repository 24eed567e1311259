"""A job's log, as GitHub Actions' runner writes it."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import groupby

from ciview.demo.github import TIMED_OUT, setup_ended_at, timed_out
from ciview.demo.wording import file_of
from ciview.demo.world import Job, Run

_EXIT = "##[error]Process completed with exit code 1."


def log(run: Run, job: Job) -> str:
    parts = [(job.started_at, _setup(run, job)), (setup_ended_at(job), _work(job)), (job.ended_at, _clean_up(job))]
    return "".join(
        f"{stamp} {line}\n"
        for time, texts in parts
        for stamp in [f"{time:%Y-%m-%dT%H:%M:%S}.0000000Z"]
        for text in texts
        for line in text.splitlines()
    )


def _setup(run: Run, job: Job) -> Iterator[str]:
    yield "Current runner version: '2.331.0'"
    yield f"Runner name: '{job.runner}'"
    yield from _step("actions/checkout@v5")
    yield f"HEAD is now at {run.commit.sha[:7]} {run.commit.subject}"
    yield from _step("pip install -e '.[test]'")
    if job.failure and job.failed_in == "setup":
        yield from (job.failure.traceback, job.failure.says, _EXIT)
    else:
        yield f"Successfully installed {' '.join(f'{name}-{job.packages[name]}' for name in sorted(job.packages))}"


def _work(job: Job) -> Iterator[str]:
    if job.failure and job.failed_in == "setup":
        return
    yield from _step(job.kind.command)
    if job.failure:
        yield from (job.failure.traceback, job.failure.says)
    elif job.attempts:
        yield from _pytest(job)
    if timed_out(job):
        yield f"##[error]{TIMED_OUT}"
    elif job.causes:
        yield _EXIT


def _pytest(job: Job) -> Iterator[str]:
    last, failed = list({attempt.test: attempt for attempt in job.attempts}.values()), job.failed_tests
    yield _rule("test session starts")
    yield f"collected {len(last)} items"
    for path, attempts in groupby(last, lambda attempt: file_of(attempt.test)):
        yield f"{path} {''.join('F' if each.failure else 's' if each.skipped else '.' for each in attempts)}"
    if failed:
        yield _rule("FAILURES")
        for test, failure in failed.items():
            yield from (_rule(test.partition("::")[2], "_"), failure.traceback)
        yield _rule("short test summary info")
        for test, failure in failed.items():
            yield f"FAILED {file_of(test)}::{test.partition('::')[2]} - {failure.says.splitlines()[0]}"
    skipped = sum(attempt.skipped is not None for attempt in last)
    counts = {"failed": len(failed), "passed": len(last) - len(failed) - skipped, "skipped": skipped}
    tally = ", ".join(f"{number} {word}" for word, number in counts.items() if number)
    yield _rule(f"{tally} in {sum(attempt.seconds for attempt in job.attempts):.2f}s")


def _clean_up(job: Job) -> Iterator[str]:
    yield "Post job cleanup."
    yield from (f"##[warning]{warning}" for warning in job.warnings)
    yield "Cleaning up orphan processes"


def _step(command: str) -> list[str]:
    return [f"##[group]Run {command}", "##[endgroup]"]


def _rule(title: str, character: str = "=") -> str:
    return f"{character * 3} {title} {character * 3}".center(80, character)
