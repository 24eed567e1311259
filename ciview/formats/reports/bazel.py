"""Bazel's build events (`--build_event_json_file`). A target is one test, whatever its shards and runs."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.members import at
from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format

_STATUSES = building.outcomes(
    passed="passed flaky",
    failed="failed timeout remote_failure failed_to_build",
    skipped="no_status incomplete tool_halted_before_testing",
)


def _read(path: Path) -> Iterator[Batch]:
    targets: dict[tuple[str, str], dict[int, list[Object]]] = defaultdict(lambda: defaultdict(list))
    times, kinds, ending = [], set[str](), None
    for event in json.events(path):
        kinds |= event.keys()
        times.append(at(event, "started", "startTimeMillis") or at(event, "started", "startTime"))
        ending = at(event, "finished", "exitCode", "name") or ending
        if "testResult" in event:
            target = at(event, "id", "testResult")
            targets[_key(target)][int(target.get("attempt", 1))].append(event["testResult"])
        elif "testSummary" in event and (key := _key(at(event, "id", "testSummary"))) not in targets:
            targets[key][1].append({"status": event["testSummary"].get("overallStatus")})  # It never ran.
    if "id" not in kinds:
        raise FormatError("it holds no build events")
    tests = [
        Test(label, [_attempt(label, attempts[number]) for number in sorted(attempts)], configuration)
        for (label, configuration), attempts in targets.items()
    ]
    yield building.report(
        tests,
        times=times,
        cut_short=kinds.isdisjoint(("finished", "lastMessage")),
        failure=None if ending in (None, "SUCCESS", "NO_TESTS_FOUND") else f"Bazel ended with {ending}",
        interrupted=ending == "INTERRUPTED",
    )


def _key(target: Object) -> tuple[str, str]:
    return target["label"], (at(target, "configuration", "id") or "")[:7]


def _attempt(label: str, shards: list[Object]) -> Attempt:
    statuses = [building.outcome(shard.get("status") or "no_status", _STATUSES, label) for shard in shards]
    spans = [building.milliseconds(shard.get("testAttemptDurationMillis")) for shard in shards]
    spans = [
        span or building.seconds(shard.get("testAttemptDuration")) for span, shard in zip(spans, shards, strict=True)
    ]
    span = sum(filter(None, spans)) or None
    if "failed" in statuses:
        failed = shards[statuses.index("failed")]
        return Attempt("failed", span, failed.get("statusDetails") or f"{label} {failed['status']}")
    if all(shard.get("cachedLocally") or at(shard, "executionInfo", "cachedRemotely") for shard in shards):
        return Attempt("skipped", None, "cached")
    return building.NEVER_RAN if "skipped" in statuses else Attempt("passed", span)


def _matches(head: str) -> bool:
    return any(json.has(head, f"id.{kind}") for kind in ("started", "testResult", "testSummary"))


FORMATS = (Format("bazel-bep", _matches, _read),)
