"""Open Test Reporting, from the JUnit Platform or PHPUnit: its events, or the hierarchy that is made of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element

from ciview.formats.reports import building, xml
from ciview.formats.reports.building import Attempt, Test
from ciview.records import Batch, Format

_ROOTS = ("events", "execution")
_STATUSES = building.outcomes(passed="successful", failed="failed errored", skipped="skipped aborted")
_DURATION = re.compile(r"PT(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?")


@dataclass
class _Node:
    """A test, or a container of them."""

    start: Element
    result: Element | None = None
    seconds: float | None = None
    children: list[_Node] = field(default_factory=list)


def _read(path: Path) -> Iterator[Batch]:
    tree = xml.parse(path, _ROOTS)
    roots = _from_events(tree) if tree.root.tag == "events" else [_nested(each) for each in tree.root.findall("root")]
    tests = [test for root in roots for test in _tests(root, "")]
    yield building.report(
        [test for test in tests if test.attempts],
        times=[root.start.get("time") or root.start.get("start") for root in roots],
        hosts=[tree.root.findtext("infrastructure/hostName")],
        cut_short=tree.cut_short,
        warnings=tree.warnings,
        running=[test.name for test in tests if not test.attempts],
    )


def _from_events(tree: xml.Tree) -> list[_Node]:
    roots: list[_Node] = []
    nodes: dict[str | None, _Node] = {}
    for event in tree.root:
        if event.tag == "started" and event not in tree.unfinished:
            parent = nodes.get(event.get("parentId", ""))
            nodes[event.get("id")] = node = _Node(event)
            (parent.children if parent else roots).append(node)
        elif event.tag == "finished" and event.get("id") in nodes:
            node = nodes[event.get("id")]
            start, end = (building.earliest([each.get("time")]) for each in (node.start, event))
            node.result = event.find("result")
            node.seconds = building.seconds((end - start).total_seconds()) if start and end else None
    return roots


def _nested(element: Element) -> _Node:
    found = _DURATION.fullmatch(element.get("duration", ""))
    span = sum(float(n or 0) * unit for n, unit in zip(found.groups(), (3600, 60, 1), strict=True)) if found else None
    return _Node(element, element.find("result"), span, [_nested(child) for child in element.findall("child")])


def _tests(node: _Node, above: str) -> Iterator[Test]:
    """A test that never ended has no attempts. A container counts only where it failed or was skipped whole."""
    title = node.start.findtext("metadata/legacyReportingName") or node.start.get("name", "")
    source = node.start.find("sources/*[@className]")
    owner = above if source is None else source.get("className", "").replace("\\", ".")
    is_class = source is not None and source.tag == "classSource"
    name = owner if is_class else building.case_name(owner, title)
    inner = [test for child in node.children for test in _tests(child, title if source is None else owner)]
    yield from inner
    if node.result is None:
        yield from [] if node.children else [Test(name, [])]
        return
    status = building.outcome(node.result.get("status"), _STATUSES, name)
    is_container = bool(node.children) or node.start.findtext("metadata/type") == "CONTAINER"
    said = building.message(node.result.findtext("reason"), node.result.findtext("throwable"))
    if not said and any(test.failed for test in inner):  # It only repeats a child's failure.
        return
    if not is_container or status == "failed" or (status == "skipped" and not node.children):
        yield Test(name, [Attempt(status, node.seconds, said)])


def _matches(head: str) -> bool:
    return xml.root_name(head) in _ROOTS and "schemas.opentest4j.org/reporting" in head


FORMATS = (Format("open-test-reporting", _matches, _read),)
