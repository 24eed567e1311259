"""Cucumber's JSON, which behave and others write too. A scenario is a test."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from ciview.formats.members import at
from ciview.formats.reports import building, json
from ciview.formats.reports.building import Attempt, Test
from ciview.formats.reports.json import Object
from ciview.records import Batch, Format
from ciview.text.plain import file_name

_STATUSES = building.outcomes(
    passed="passed",
    failed="failed error hook_error cleanup_error ambiguous undefined pending",
    skipped="skipped untested unknown pending_warn untested_pending untested_undefined",
)


def _read(path: Path) -> Iterator[Batch]:
    document = json.parse_list(path)
    features = json.objects(document, "items")
    yield building.report(
        [test for feature in features for test in _tests(feature)],
        times=[each.get("start_timestamp") for feature in features for each in json.whole(feature, "elements")],
        cut_short=json.is_unfinished(document),
    )


def _tests(feature: Object) -> Iterator[Test]:
    """The examples of an outline share a name. Only a scenario with the same place and steps is a retry."""
    is_behave = "location" in feature
    file = file_name(feature.get("uri") or str(feature.get("location", "")).rpartition(":")[0])
    executions: dict[tuple[str, str], list[list[Attempt]]] = defaultdict(list)
    background: list[Object] = []
    for number, element in enumerate(json.whole(feature, "elements")):
        steps = [step for key in ("before", "steps", "after") for step in json.objects(element, key)]
        if element.get("type") == "background":  # It stands before each scenario that it ran for.
            background = steps
            continue
        name = building.case_name(str(feature.get("name") or ""), str(element.get("name") or ""))
        place = element.get("line") or element.get("location") or f"#{number}"
        identity = repr([place, element.get("id"), [(step.get("name"), step.get("arguments")) for step in steps]])
        executions[name, identity].append([_attempt(name, element, [*background, *steps], 1 if is_behave else 1e-9)])
        background = []
    for (name, _), same in executions.items():
        yield from building.with_retries(name, same, file)


def _attempt(name: str, scenario: Object, steps: list[Object], unit_s: float) -> Attempt:
    ran = [
        (building.outcome(at(step, "result", "status"), _STATUSES, name), step) for step in steps if step.get("result")
    ]
    span = sum(building.seconds(at(step, "result", "duration"), unit_s) or 0 for _, step in ran)
    if reasons := [_reason(step) for status, step in ran if status == "failed"]:
        return Attempt("failed", span, "\n".join(reasons))
    if scenario.get("status"):  # behave's, which alone shows that a hook failed.
        return Attempt(building.outcome(scenario["status"], _STATUSES, name), span)
    return Attempt("passed" if {status for status, _ in ran} == {"passed"} else "skipped", span)


def _reason(step: Object) -> str:
    said = step["result"].get("error_message")
    text = "\n".join(said) if isinstance(said, list) else said
    return str(text or f"{step['result']['status']} step: {step.get('name') or step.get('keyword') or 'a hook'}")


def _matches(head: str) -> bool:
    signs = ("steps", "before", "start_timestamp")
    return any(json.items_have(head, f"elements.{sign}") for sign in signs) and '"keyword"' in head


FORMATS = (Format("cucumber-json", _matches, _read),)
