"""What the kind of a failure, the files of a commit and assumed passes do to causes."""

import pytest

from tests.causes.test_causes import FLAKY, verdict
from tests.causes.test_terms import repaired_by, wanders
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
    load(ci, wanders("." * 20 + "abcd.efg" + "." * 9))
    assert ci.breakages().select("test", "first_bad", "fixed_by").rows() == [(None, sha(20), sha(28))]


def test_a_wandering_failure_is_the_same_breakage_in_other_configs(ci):
    load(ci, wanders("." * 20 + "abcdefgabc" + "." * 9), wanders("." * 21 + "g..abcd" + "." * 11, job="mac"))
    assert ci.breakages().select("config", "first_bad", "fixed_by").rows() == [("linux", sha(20), sha(30))]
    assert set(ci.failures(config="mac")["explanation"]) == {"wandering"}


@pytest.mark.parametrize(("marks", "own"), [("XKKK" + "." * 15, []), ("X" + "K" * 18, ["h"])])
def test_other_words_during_a_wandering_failure_are_part_of_it_unless_they_outlast_it(ci, marks, own):
    load(ci, wanders("." * 20 + "abcdefgabc" + "." * 9), trunk("h", "." * 20 + marks))
    assert ci.breakages().filter(derived=False)["test"].drop_nulls().to_list() == own


def test_new_words_in_a_broken_job_say_nothing_of_other_jobs(ci):
    load(ci, trunk("a", "." * 60 + "KKKKXXXX.."), trunk("b", "." * 64 + "F.....", job="mac"))
    assert ci.failures(test="b")["cause"].to_list() == ["flake"]


def test_a_flake_that_some_config_has_at_every_commit_does_not_wander(ci):
    hits = ["".join("abcdefg"[n % 7] if n % 4 == turn else "." for n in range(60)) for turn in range(4)]
    hits[0] = hits[0][:28] + "abc" + hits[0][31:]
    load(ci, *(wanders(hit, job=f"os{turn}") for turn, hit in enumerate(hits)))
    assert ci.breakages().is_empty()


def test_a_failure_that_turns_up_all_year_is_no_breakage_where_it_happens_to_be_dense(ci):
    hit = "aa..bb..cc..dd.." + "efgabcde" + "..ee..ff..gg.."
    load(ci, [row | {"test": f"{row['test']}{n}"} for row in wanders(hit) for n in range(6)])
    assert "wandering" not in ci.failures()["explanation"]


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


def test_a_breakage_just_after_an_alike_one_says_that_its_cause_may_be_older(ci):
    load(ci, trunk("a", "." * 200 + "KKKKKKKKKKKK.KKKKKKKKKKKK" + "." * 30))
    found = ci.breakages(test="a").sort("started_at")
    assert found.select("first_bad", "failed_before").rows() == [(sha(200), None), (sha(213), sha(211))]
    assert "may be older" in found["evidence"][1]


@pytest.mark.parametrize(("subject", "revert"), [('Revert "CART-11 Add totals"', sha(21)), ("CART-11 Addendum", None)])
def test_a_breakage_names_the_revert_that_ended_it(ci, subject, revert):
    for table in repaired_by(subject).values():
        load(ci, table)
    found = ci.breakages(test="a").row(0, named=True)
    assert (found["reverted_by"], "reverts" in found["evidence"]) == (revert, revert is not None)
