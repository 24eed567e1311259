"""Visual Studio's TRX, as `dotnet test --logger trx` writes it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from ciview.formats.reports import building, xml
from ciview.formats.reports.building import Attempt, Test
from ciview.records import Batch, Format
from ciview.text.plain import file_name

_STATUSES = building.outcomes(
    passed="passed passedbutrunaborted completed warning",
    failed="failed error timeout aborted disconnected",
    skipped="notexecuted notrunnable inconclusive pending inprogress",
)


def _read(path: Path) -> Iterator[Batch]:
    tree = xml.parse(path, ["TestRun"])
    methods = {test.get("id"): test.find("TestMethod") for test in tree.root.iter("UnitTest")}
    # A data-driven test is a parent that only sums up its rows.
    results = [result for result in tree.root.iter("UnitTestResult") if result.find("InnerResults/*") is None]
    tests = [_test(result, methods.get(result.get("testId"))) for result in results]
    crashes = [info.findtext("Text", "") for info in tree.root.iter("RunInfo") if info.get("outcome") == "Error"]
    ending = next((summary.get("outcome", "") for summary in tree.root.iter("ResultSummary")), "")
    verdict = f"the run's outcome is {ending}" if _STATUSES.get(ending.lower()) == "failed" else None
    yield building.report(
        tests,
        times=(times.get("start") for times in tree.root.iter("Times")),
        hosts=(result.get("computerName") for result in results),
        cut_short=tree.cut_short,
        warnings=tree.warnings,
        failure="\n".join(crashes) or verdict,
        interrupted=ending in ("Aborted", "Timeout", "Disconnected", "PassedButRunAborted"),
    )


def _test(result: Element, method: Element | None) -> Test:
    definition = {} if method is None else method.attrib
    owner = definition.get("className", "").partition(", ")[0]  # Old versions add the assembly.
    name = building.member_name(owner, result.get("testName") or definition.get("name", ""))
    status = building.outcome(result.get("outcome", "Error"), _STATUSES, name)  # The default is left unwritten.
    message = building.message(
        result.findtext("Output/ErrorInfo/Message"), result.findtext("Output/ErrorInfo/StackTrace")
    )
    attempt = Attempt(status, building.seconds(result.get("duration")), message)
    if result.get("outcome") in ("Pending", "InProgress"):
        attempt = building.NEVER_RAN
    return Test(name, [attempt], file_name(definition.get("codeBase")))


FORMATS = (Format("trx", lambda head: xml.root_name(head) == "TestRun", _read),)
