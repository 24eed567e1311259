"""Which job uploaded an artifact. GitHub says only which run did, and when."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from ciview.formats.services.payloads import Execution, Json, time
from ciview.records import Run
from ciview.sources.services.service import Artifact
from ciview.text.times import parse_time

_SLACK = timedelta(seconds=2)
_LATE = timedelta(minutes=1)
_UPLOAD_STEP = re.compile(r"(?i)upload|artifact|archive|publish|store|save")
_WORD = re.compile(r"[a-z]+|\d+(?:\.\d+)*")
_ANY_ARTIFACTS_WORDS = {"test", "tests", "result", "results", "report", "reports", "artifact", "artifacts", "xml"}


def artifact(payload: Json, runs: Sequence[Run], executions: Sequence[Execution]) -> Artifact:
    created = parse_time(payload["created_at"])
    begun = [run for run in runs if run.origin.time and run.origin.time <= created] or runs[:1]
    attempt = begun[-1].origin.run_attempt or 1
    ran = [each for each in executions if each.job.origin.run_attempt == attempt and each.job.status != "skipped"]
    running = [each for each in ran if _during(each.payload, created, _SLACK)]
    if not running and runs[-1].status != "pending":
        # The old upload action's artifacts are dated at the end of their run.
        running = [each for each in ran if _during(each.payload, created, _LATE) or _likeness(payload["name"], each)[0]]
    scores = [_score(payload["name"], created, each) for each in running or ran]
    return Artifact(
        str(payload["id"]),
        payload["name"],
        payload["size_in_bytes"],
        f"/actions/artifacts/{payload['id']}/zip",
        tuple(each for each, score in zip(running or ran, scores, strict=True) if score == max(scores)),
        attempt,
        bool(payload.get("expired")),
    )


def _score(name: str, created: datetime, execution: Execution) -> tuple[float, int]:
    """Being in an upload step at that moment counts for more than one shared word, and for less than two."""
    steps = execution.payload.get("steps") or ()
    uploading = any(
        _UPLOAD_STEP.search(step["name"]) and step.get("conclusion") != "skipped" and _during(step, created, _SLACK)
        for step in steps
    )
    shared, in_order = _likeness(name, execution)
    return shared + 1.5 * uploading, in_order


def _likeness(name: str, execution: Execution) -> tuple[int, int]:
    """The words that the names share, and the pairs of neighbours: `1-2` is shard (1, 2), not (2, 1) or (2, 2)."""
    ours, theirs = _WORD.findall(name.lower()), _WORD.findall((execution.job.origin.job or "").lower())
    words = (Counter(ours) & Counter(theirs)).elements()
    return sum(word not in _ANY_ARTIFACTS_WORDS for word in words), len(set(pairwise(ours)) & set(pairwise(theirs)))


def _during(payload: Json, moment: datetime, slack: timedelta) -> bool:
    start, end = time(payload.get("started_at")), time(payload.get("completed_at"))
    return start is not None and start - _SLACK <= moment and (end is None or moment <= end + slack)
