"""Reports that are copies of one execution: Playwright's shards and their merger, Allure's results and their report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from ciview.errors import FormatError
from ciview.records import Batch, Origin
from ciview.sources.inputs import Input
from ciview.sources.parsing import Parsed


def with_copies_together(parsed: Iterable[Parsed]) -> Iterator[Parsed]:
    """Give a copy the folder and time of the report that it is part of.

    With no run to go by, these decide the run. In one run their keyed rows count once; in two, twice.
    """
    held: list[tuple[Input, Batch]] = []
    for item, batches in parsed:
        if item.format.copied and not (item.given.run or item.ci_job.run):
            try:
                held += ((item, batch) for batch in batches)
            except FormatError as error:
                yield item, _raising(error)
        else:
            yield item, batches
    wholes: dict[tuple[Origin, int], tuple[frozenset[int], str, datetime | None]] = {}
    for item, batch in sorted(held, key=lambda pair: -len(pair[1].starts)):
        own = batch.starts, item.folder, batch.origin.time
        starts, folder, time = wholes.get((item.given, min(batch.starts, default=0)), own)
        if not batch.starts <= starts:
            starts, folder, time = own
        wholes.update(((item.given, start), (starts, folder, time)) for start in batch.starts)
        origin = replace(batch.origin, time=time)
        jobs = [replace(job, origin=origin) for job in batch.jobs]
        yield replace(item, folder=folder), [replace(batch, origin=origin, jobs=jobs)]


def _raising(error: FormatError) -> Iterator[Batch]:
    yield from ()
    raise error
