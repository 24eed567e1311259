"""A run that its runner failed is never read as green, and one that it passed is never read as red."""

import json

import pytest

from tests.formats.reports.reading import marks, read, saved

FAILURE = '<failure message="no"/>'
OUTSIDE = {"(outside any test)": "F"}


def suite(*cases, name="s", more="", inside=""):
    body = "".join(
        f'<testcase classname="c" name="{case[:-1]}">{FAILURE * (case[-1] == "F")}</testcase>' for case in cases
    )
    return f'<testsuite name="{name}" {more}>{inside}{body}</testsuite>'


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def go(*events):
    return lines(*({"Package": "p"} | dict(zip(("Action", "Test", "Output"), each, strict=False)) for each in events))


def stage(test, when):
    return {"$report_type": "TestReport", "nodeid": f"a.py::{test}", "when": when, "outcome": "passed"}


def is_red(batch):
    return any(job.status == "failed" for job in batch.jobs) or any(m.endswith("F") for m in marks(batch).values())


MAVEN = '<properties><property name="surefire.test.class.path" value="x"/></properties>'
GO = '<properties><property name="go.version" value="go1.24"/></properties>'
JEST = {"numTotalTests": 1, "testResults": [{"assertionResults": [{"fullName": "a", "status": "passed"}]}]}
DART = (
    {"type": "start", "protocolVersion": "0.1.1"},
    {"type": "testStart", "test": {"id": 1, "name": "a", "suiteID": 0}, "time": 0},
    {"type": "testDone", "testID": 1, "result": "success", "time": 1},
)
RUST = {"type": "suite", "event": "started", "test_count": 1}, {"type": "test", "event": "started", "name": "a"}
PYTEST = {"$report_type": "SessionStart"}, stage("a", "setup"), stage("a", "call"), stage("a", "teardown")
RED = {
    "Surefire's namesakes": (suite("aF", "a.", inside=MAVEN), {"c::a": "F", "c::a (2)": "."}),
    "namesakes amid other tests": (suite("aF", "a.", "b."), {"c::a": "F", "c::a (2)": ".", "c::b": "."}),
    "namesakes in two suites": (f"<testsuites>{suite('aF')}{suite('a.')}</testsuites>", {"c::a": "F", "c::a (2)": "."}),
    "an error that only a suite counts": (suite("a.", more='errors="1"'), {"c::a": ".", "s": "F"}),
    "go's -count in JUnit": (suite("AF", "A.", "B.", "B.", inside=GO), {"c::A": "F.", "c::B": ".."}),
    "go's -count": (go(("fail", "TestA"), ("pass", "TestA"), ("fail",)), {"p::TestA": "F."}),
    "go killed in a test": (go(("pass", "TestA"), ("run", "TestB")), {"p::TestA": "."}),
    "pytest's nameless case": (
        '<testsuite name="pytest"><testcase classname="c" name="a"/><testcase time="0.0"/></testsuite>',
        {"c::a": "."} | OUTSIDE,
    ),
    "CTest's missing program": (
        '<testsuite disabled="0"><testcase name="a" classname="a" status="notrun">'
        '<skipped message="Unable to find executable"/></testcase></testsuite>',
        {"a": "F"},
    ),
    "Jest's verdict": (json.dumps(JEST | {"success": False}), {"a": "."} | OUTSIDE),
    "TRX's verdict": (
        '<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>'
        '<UnitTestResult testName="a" outcome="Passed"/></Results><ResultSummary outcome="Aborted"/></TestRun>',
        {"a": "."} | OUTSIDE,
    ),
    "NUnit before 2.5": (
        '<test-results not-run="1"><test-suite name="s" success="False"><results><test-case name="a" success="False"/>'
        '<test-case name="b" executed="False"/></results></test-suite></test-results>',
        {"a": "F", "b": "s"},
    ),
    "TAP short of its plan": ("1..2\nok 1 - a\n", {"a": "."}),
    "TAP beyond its plan": ("1..1\nok 1 - a\nok 2 - b\n", {"a": ".", "b": "."} | OUTSIDE),
    "TAP without a plan": ("ok 1 - a\n", {"a": "."}),
    "TAP that bails out": ("1..2\nok 1 - a\nBail out! no database\n", {"a": "."} | OUTSIDE),
    "TAP's parent alone": ("# Subtest: a\n    ok 1 - b\n    1..2\nnot ok 1 - a\n1..1\n", {"a > b": ".", "a": "F"}),
    "TAP's escaped directive": ("1..1\nnot ok 1 - a \\# TODO\n", {"a # TODO": "F"}),
    "prove's exit status": (
        "t/a.t .. \n1..1\nok 1\nok\nt/b.t .. \n1..1\nok 1\nDubious, test returned 1 (wstat 256, 0x100)\n",
        {"t/a.t::test 1": ".", "t/b.t::test 1": "."} | OUTSIDE,
    ),
    "Dart's late error": (
        lines(*DART, {"type": "error", "testID": 1, "error": "late"}, {"type": "done", "success": False}),
        {"a": "F"},
    ),
    "Dart's verdict": (lines(*DART, {"type": "done", "success": False}), {"a": "."} | OUTSIDE),
    "a Rust binary that crashed": (
        lines(*RUST, *RUST, {"type": "test", "event": "ok", "name": "a"}, {"type": "suite", "event": "ok"}),
        {"a": "."},
    ),
    "pytest interrupted": (
        lines(*PYTEST, stage("b", "setup"), {"$report_type": "SessionFinish", "exitstatus": 2}),
        {"a::a": ".", "a::b": "s"} | OUTSIDE,
    ),
    "pytest killed": (lines(*PYTEST, stage("b", "setup")), {"a::a": ".", "a::b": "s"}),
    "Jenkins's axes": (
        json.dumps({"failCount": 1, "childReports": [
            {"child": {"url": f"https://ci.example/job/shop/os={os}/7/"},
             "result": {"suites": [{"cases": [{"className": "c", "name": "a", "status": status}]}]}}
            for os, status in (("mac", "FAILED"), ("linux", "PASSED"))
        ]}),
        {"os=mac > c::a": "F", "os=linux > c::a": "."},
    ),
    "Cucumber's background": (
        json.dumps([{"name": "f", "keyword": "Feature", "elements": [
            {"type": "background", "steps": [{"result": {"status": "failed"}}]},
            {"name": "a", "steps": [{"result": {"status": "skipped"}}]},
        ]}]),
        {"f::a": "F"},
    ),
}  # fmt: skip
GREEN = {
    "Gradle's retry": (suite("aF", "b.", "a."), {"c::a": "F.", "c::b": "."}),
    "gotestsum's rerun": (suite("TestAF", "TestA.", "TestB.", inside=GO), {"c::TestA": "F.", "c::TestB": "."}),
    "a todo that throws": (
        f'<testsuite failures="1"><testcase name="a"><skipped type="todo"/>{FAILURE}</testcase></testsuite>',
        {"a": "s"},
    ),
    "TAP's todo": ("1..1\n    not ok 1 - b\nnot ok 1 - a # TODO later\n", {"a": "s"}),
    "a point quoted in YAML": ("1..1\nok 1 - a\n  ---\n  output: |\n    not ok 1\n  ...\n", {"a": "."}),
    "nextest's retry": (
        lines(RUST[0], {"type": "test", "event": "ok", "name": "shop::shop$a#2"}, {"type": "suite", "event": "ok"}),
        {"shop::a": "F."},
    ),
    "Cucumber's retry": (
        json.dumps([{"name": "f", "keyword": "Feature", "elements": [
            {"name": "a", "line": 3, "steps": [{"result": {"status": status}}]} for status in ("failed", "passed")
        ]}]),
        {"f::a": "F."},
    ),
}  # fmt: skip


@pytest.mark.parametrize("kind", RED | GREEN)
def test_a_run_keeps_its_colour(tmp_path, kind):
    content, expected = (RED | GREEN)[kind]
    batch = read(saved(tmp_path, content))
    assert (marks(batch), is_red(batch)) == (expected, kind in RED)


def test_tests_that_robot_did_not_reach_did_not_fail(tmp_path):
    said = "Execution terminated by signal", "Test execution stopped due to a fatal error."
    tests = "".join(f'<test name="{n}"><status status="FAIL">{text}</status></test>' for n, text in enumerate(said))
    batch = read(saved(tmp_path, f'<robot generator="Robot 7"><suite name="s">{tests}</suite></robot>'))
    assert marks(batch) == {"s::0": "F", "s::1": "s"}
    assert batch.jobs[0].results_missing
