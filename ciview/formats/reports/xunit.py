"""xUnit.net's XML, versions 2 and 3."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ciview.formats.reports import building, xml
from ciview.formats.reports.building import Attempt, Test
from ciview.records import Batch, Format
from ciview.text.plain import file_name

_ROOTS = ("assemblies", "assembly")
_STATUSES = building.outcomes(passed="pass", failed="fail", skipped="skip notrun")


def _read(path: Path) -> Iterator[Batch]:
    tree = xml.parse(path, _ROOTS)
    assemblies = [assembly for assembly in tree.root.iter("assembly") if assembly.find("assembly") is None]
    yield building.report(
        [test for assembly in assemblies for test in _tests(assembly)],
        times=(each.get("start-rtf") or f"{each.get('run-date')} {each.get('run-time')}" for each in assemblies),
        hosts=[tree.root.get("computer")],
        cut_short=tree.cut_short,
        warnings=tree.warnings,
        failure=building.counted_failures(*(each.get(key) for each in assemblies for key in ("failed", "errors"))),
    )


def _tests(assembly: Element) -> Iterator[Test]:
    scope = file_name(assembly.get("name"))
    for test in assembly.iter("test"):
        name = building.member_name(test.get("type"), test.get("name") or test.get("method", ""))
        status = building.outcome(test.get("result"), _STATUSES, name)
        yield Test(name, [Attempt(status, building.seconds(test.get("time")), _message(test))], scope)
    for error in assembly.findall("errors/error"):  # Clean-ups that failed.
        yield Test(error.get("name") or building.OUTSIDE_TESTS, [Attempt("failed", None, _message(error))], scope)


def _message(element: Element) -> str | None:
    failure = element.find("failure")
    if failure is None:
        return building.message(element.findtext("reason") or element.findtext("reason/message"))
    return building.message(failure.findtext("message"), failure.findtext("stack-trace"), failure.get("exception-type"))


def _matches(head: str) -> bool:
    """Maven and Windows manifests have an <assembly> too."""
    return xml.root_name(head) in _ROOTS and any(
        sign in head for sign in ("<collection", "test-framework=", "run-date=")
    )


FORMATS = (Format("xunit", _matches, _read),)
