"""What the kind of a failure, the files of a commit and assumed passes do to causes."""

import pytest

from tests.causes.test_causes import FLAKY, verdict
from tests.histories import load, pull_request, result, sha, trunk


def commits(*paths):
    return [
        {"commit": sha(n), "parent": sha(n - 1), "path": path} for n, own in enumerate(paths) for path in own.split()
    ]


def test_a_commit_that_touches_no_code_is_not_blamed(ci):
    load(ci, trunk("a", "." * 20 + "K" * 8))
    load(ci, commits(*["app.py"] * 20, "README.md docs/usage.rst"))
    assert ci.breakages(test="a").select("external", "first_bad").rows() == [(True, None)]


def test_suspects_are_ranked_by_their_nearness_to_the_test(ci):
    load(ci, trunk("tests/cart/test_total.py::test_tax", "." * 20 + "    KKKK"))
    load(ci, commits(*["app.py"] * 20, "NOTICE", "web/page.js", "cart/total.py", "cart/coupon.py", "web/form.js"))
    ranked = ci.breakages().filter(level="test")["ranked_suspects"].item().to_list()
    assert ranked == [sha(n) for n in (22, 23, 21, 24)]


def test_a_failure_in_a_file_that_the_change_edits_is_not_excused(ci):
    said = {"message": "cart/total.py:12: TimeoutError: worker sent no heartbeat in time"}
    rows = [*trunk("a", FLAKY), pull_request("a", "F", 1, 39), pull_request("a", "F", 2, 38)]
    load(ci, [row | said if row["status"] == "failed" else row for row in rows])
    load(ci, [{"commit": sha(10_001), "path": "cart/total.py"}, {"commit": sha(10_002), "path": "web/total.py"}])
    assert [ci.triage(pr=number)["category"][0] for number in (1, 2)] == ["unknown", "flaky"]
    assert ci.failures(branch="topic-1")["edited_file"][0] == "cart/total.py"


@pytest.mark.parametrize(
    "message",
    [
        "pkg/cart/total.go:12:3: undefined: Tax",
        "error[E0425]: cannot find value `tax` in this scope",
        "src/cart.ts(4,7): error TS2304: Cannot find name 'tax'.",
        "would reformat cart/total.py",
    ],
)
def test_only_a_pass_on_the_same_code_excuses_a_finding(ci, message):
    rows = [*trunk(None, FLAKY), result(None, ".", 2, hour=11, run_attempt=2), pull_request(None, "F", 1, 7)]
    load(ci, [row | {"message": message} if row["status"] == "failed" else row for row in rows])
    assert ci.failures().sort("trunk", "time")["cause"].to_list() == ["breakage", "flake", *["breakage"] * 6]


def test_a_failure_that_wanders_between_tests_is_one_breakage(ci):
    hit = "." * 20 + "abcd.efg" + "." * 9
    load(ci, [result(test, "X" if test == mark else ".", n) for n, mark in enumerate(hit) for test in "abcdefg"])
    assert ci.breakages().select("test", "first_bad", "fixed_by").rows() == [(None, sha(20), sha(28))]


def test_assumed_passes_are_marked_and_mend_nothing(ci):
    marks = "F.FF..F.F..F..FF.F..F.F..F.F.." + "." * 90
    failures = [row for test in ("disabled", "mended") for row in trunk(test, marks) if row["status"] == "failed"]
    later = [result(test, mark, n) for n in (60, 70, 80, 90) for test, mark in (("mended", "."), ("other", "X"))]
    jobs = [row for row in trunk(None, marks) if row["run"] not in {each["run"] for each in later}]
    load(ci, jobs, failures, later)
    assert (verdict(ci, "disabled"), verdict(ci, "mended")) == ("unknown", "fixed")
    runs = ci.executions(ci.flakiness(test="mended")).filter(outcome="passed")
    assert (runs.height - runs["assumed"].sum(), ci.flakiness(test="mended")["assumed_runs"].item()) == (4, 103)
    assert "Its job passed" in ci.failures(test="disabled")["evidence"][0]
    load(ci, [result(None, "?", n) for n in range(120, 200)])
    assert verdict(ci, "mended") == "unknown"


def test_a_test_that_moved_to_another_job_is_neither_flaky_nor_fixed_in_the_old_one(ci):
    here, there = FLAKY + "." * 40, "." * 40 + FLAKY
    failures = [row for row in (*trunk("a", here), *trunk("a", there, job="mac")) if row["status"] == "failed"]
    load(ci, trunk(None, here), trunk(None, there, job="mac"), failures)
    assert (verdict(ci, "a"), verdict(ci, "a", "mac")) == ("unknown", "flaky")


def test_a_breakage_that_one_pass_ends_says_that_it_came_back(ci):
    load(ci, trunk("a", "." * 60 + "KKKKKKK..K" + "." * 30))
    assert ci.breakages(test="a").select("fixed_by", "came_back").rows() == [(sha(67), sha(69))]
