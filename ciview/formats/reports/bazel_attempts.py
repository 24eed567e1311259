"""Bazel retries a whole target, and keeps each earlier JUnit file as test_attempts/attempt_N.xml beside test.xml."""

from __future__ import annotations

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from ciview.formats.reports.building import Attempt, Test, earliest, numbered
from ciview.records import Batch, result_frame

_ATTEMPT = re.compile(r"attempt_(\d+)\.xml")


def parts(path: Path) -> list[Path]:
    """The files of the target's attempts, in order. Any other JUnit file stands alone."""
    is_earlier = path.parent.name == "test_attempts" and _ATTEMPT.fullmatch(path.name)
    if not is_earlier and path.name != "test.xml":
        return [path]
    last = path.parent.with_name("test.xml") if is_earlier else path
    earlier = {
        int(found[1]): file
        for file in last.with_name("test_attempts").glob("*")
        if (found := _ATTEMPT.fullmatch(file.name))
    }
    files = [*(earlier[number] for number in sorted(earlier)), last]
    return [file for file in files if file == path or (file.is_file() and file.stat().st_size)]


def joined(batches: list[Batch]) -> Batch:
    """The reports of a target's attempts as one."""
    executions = [list(batch.results.iter_rows()) if batch.results is not None else [] for batch in batches]
    tests: dict[str, list[Attempt]] = defaultdict(list)
    for rows in executions:
        for name, status, _, span, text in rows:
            tests[name].append(Attempt(status, span, text))
    last = {name: status for name, status, *_ in executions[-1]}
    if last and "failed" not in last.values() and not batches[-1].jobs:
        # An attempt that crashed is one case named after the target, which has now passed.
        for name in tests.keys() - last.keys():
            tests[name] += [Attempt("passed")] * (tests[name][-1].status == "failed")
    origin = replace(batches[-1].origin, time=earliest(batch.origin.time for batch in batches))
    return Batch(
        origin,
        results=result_frame(numbered(Test(name, attempts) for name, attempts in tests.items())),
        jobs=[replace(job, origin=origin) for job in batches[-1].jobs],
        warnings=[warning for batch in batches for warning in batch.warnings],
    )
