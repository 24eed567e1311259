"""Robot Framework's output.xml, with the reruns that `rebot --merge` folds into it."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path, PureWindowsPath
from xml.etree.ElementTree import Element

from ciview.formats.reports import building, xml
from ciview.formats.reports.building import Attempt, Test
from ciview.records import Batch, Format

_STATUSES = building.outcomes(passed="pass", failed="fail", skipped="skip")
_MERGED = re.compile(r"(?:New|Old) status:\s*(PASS|FAIL|SKIP)\s*(?:(?:New|Old) message:)?")
_UNREACHED = re.compile(r"Test execution stopped due to|.* occurred and exit-on-(?:failure|error) mode is in use")
_SIGNAL = "Execution terminated by signal"


def _read(path: Path) -> Iterator[Batch]:
    tree = xml.parse(path, ("robot",))
    tests = [test for suite in _top_suites(tree.root) for test in _tests(suite, "", tree)]
    statuses = (*tree.root.findall("suite/status"), *tree.root.findall(".//test/status"))  # A merged suite has no time.
    yield building.report(
        tests,
        times=[_time(status, "start") for status in statuses],
        cut_short=tree.cut_short,
        warnings=tree.warnings,
        interrupted=any(test.attempts[-1].message == _SIGNAL for test in tests),
        running=[each.get("name", "") for each in tree.unfinished if each.tag == "test"],
    )


def _top_suites(root: Element) -> list[Element]:
    """As they were run, and as the log names them: Rebot gathers outputs under a new suite, or renames the only one."""
    suites = root.findall("suite")
    merged = any(_MERGED.search(re.sub(r"<[^<>]*>", "", status.text or "")) for status in root.iter("status"))
    if merged or not root.get("generator", "").startswith("Rebot"):
        return suites
    for suite in suites:
        if source := suite.get("source"):
            name = PureWindowsPath(source).name.removesuffix(".robot").split("__", 1)[-1].replace("_", " ").strip()
            suite.set("name", name.title() if name.islower() else name)
    return [
        each for suite in suites for each in ([suite] if suite.get("source") else suite.findall("suite") or [suite])
    ]


def _tests(suite: Element, above: str, tree: xml.Tree) -> list[Test]:
    owner = above + suite.get("name", "")
    tests = [test for inner in suite.findall("suite") for test in _tests(inner, f"{owner}.", tree)]
    for test in suite.findall("test"):
        if test not in tree.unfinished and (status := test.find("status")) is not None:
            name = f"{owner}::{test.get('name', '')}"
            tests.append(Test(name, _attempts(name, status)))
    for keyword in suite.findall("kw"):
        status = keyword.find("status[@status='FAIL']")
        if status is not None and keyword.get("type", "").lower() == "teardown":
            said = status.text or keyword.findtext(".//msg[@level='FAIL']", "")
            tests = [_failed_by_teardown(test, f"Parent suite teardown failed:\n{said}") for test in tests]
    return tests


def _failed_by_teardown(test: Test, said: str) -> Test:
    """The file is written as tests end, so it is for its readers to fail them, as Robot's own do."""
    *earlier, last = test.attempts
    return (
        test._replace(attempts=[*earlier, Attempt("failed", last.seconds, said)]) if last.status == "passed" else test
    )


def _attempts(name: str, status: Element) -> list[Attempt]:
    outcome, text = building.outcome(status.get("status"), _STATUSES, name), status.text or ""
    if outcome == "failed" and _UNREACHED.match(text):
        return [building.NEVER_RAN]
    if outcome == "failed" and status.get("critical") == "no":  # Before version 4, how a failure was allowed.
        outcome = "skipped"
    earlier = []
    if text.startswith("*HTML*"):
        text = html.unescape(re.sub(r"<[^<>]*>", "", re.sub(r"<[bh]r>", "\n", text.removeprefix("*HTML*"))))
        _, *merged = _MERGED.split(text)
        if merged:  # The newest comes first.
            text = merged[1]
            olds = zip(merged[2::2], merged[3::2], strict=True)
            earlier = [Attempt(_STATUSES[word.lower()], None, said.strip() or None) for word, said in olds]
    return [*reversed(earlier), Attempt(outcome, _seconds(status), text.strip() or None)]


def _seconds(status: Element) -> float | None:
    if "elapsed" in status.attrib:
        return building.seconds(status.get("elapsed"))
    start, end = _time(status, "start"), _time(status, "end")
    return building.seconds((end - start).total_seconds()) if start and end else None


def _time(element: Element, which: str) -> datetime | None:
    """Before version 7 a time is `starttime="20250311 10:14:28.905"`."""
    text = element.get(which) or element.get(f"{which}time") or ""
    return building.earliest([re.sub(r"^(\d{4})(\d\d)(\d\d) ", r"\1-\2-\3T", text)])


def _matches(head: str) -> bool:
    """A robot's description in URDF has the same root."""
    return xml.root_name(head) == "robot" and bool(re.search(r"<robot\s[^>]*\bgenerat(?:or|ed)=", head))


FORMATS = (Format("robot", _matches, _read),)
