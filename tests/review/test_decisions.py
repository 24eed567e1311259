"""What came of decisions, and what they do to the list of fixes."""

from datetime import timedelta

import polars as pl
import pytest

from ciview.history import History
from ciview.text.toml import toml_entry
from tests.histories import START, load, pull_request, result, sha, trunk

FLAKY = "..F...F..F...F..F...F..F...F.."  # Until the day of the meeting, which ends after four more commits.
DAY = (START + timedelta(days=6)).date()
COMMITS = 100
TESTS = {
    "held": FLAKY,
    "back": FLAKY + "." * 30 + "F",
    "outage": FLAKY + "." * 30 + "D",
    "broke later": FLAKY + "." * 65 + "TTTTT",
    "stale branch": FLAKY,
    "rare": "F" + "." * 12 + "F" + "." * 12 + "F",
    "steady": (FLAKY * 4).replace("F", "X"),
    "worse": "..F" + "." * 20 + "F" + "." * 46 + "F.FF.F.FF.F.FF.F.F.FF.F.FF.F.",
    "one outage": FLAKY + ".D" + "." * 30 + "F",
    "repaired": "." * 25 + "KKKKKK",
}


def padded(marks):
    return marks.ljust(COMMITS, ".")[:COMMITS]


def decide(ci, *decisions):
    entries = (toml_entry("decisions", {"action": "fixed", "date": DAY} | each) for each in decisions)
    ci.path.with_name("ciview.toml").write_text('[owners]\nback = "@shop/search"\n' + "".join(entries))
    return ci


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    ci = History(tmp_path_factory.mktemp("decisions") / "ci.duckdb")
    load(
        ci,
        *(trunk(test, padded(marks), job=test) for test, marks in TESTS.items()),
        pull_request("stale branch", "F", 1, base=20, hour=200, job="stale branch"),
        trunk("gone", FLAKY, job="held"),
        trunk("gone", padded(""), job="repaired"),
        trunk(None, padded(FLAKY), job="failures only"),
        [row for row in trunk("unseen", FLAKY, job="failures only") if row["status"] == "failed"],
        [
            result(None, mark, n, job="deploy", runner=f"box-{n % 2}")
            for n, mark in enumerate(padded(".D...D.D...D.D...D.D...D.D...D"))
        ],
    )
    return ci


@pytest.fixture(scope="module")
def fixed(shop):
    others = ({"job": "back"}, {"job": "one outage"}, {"runner": "box-1"}, {"cluster": "*gave no lease"})
    decide(shop, *({"test": test} for test in (*TESTS, "gone", "unseen", "misspelt")), *others)
    return {(row["kind"], row["subject"]): row for row in shop.decisions().to_dicts()}


@pytest.mark.parametrize(
    ("kind", "subject", "outcome", "says"),
    [
        ("test", "held", "held", "last failed on 2026-03-07; 72 clean runs"),
        ("test", "back", "came_back", "failed in 1 of 66 runs since the decision, last on 2026-03-14"),
        ("test", "outage", "held", "in another way in 1 run since the decision (OSError"),
        ("test", "broke later", "held", "failed in another way in 5 runs"),
        ("test", "stale branch", "held", "on 2026-03-10, on code from before the fix"),
        ("test", "rare", "too_early", "more needed"),
        ("test", "repaired", "held", "69 clean runs"),
        ("test", "gone", "stopped_running", "has not run where it failed since 2026-03-08"),
        ("test", "unseen", "unknown", "all assumed from passing jobs"),
        ("test", "misspelt", "unknown", "no test of this name"),
        ("job", "back", "came_back", "failed in 1 of 66 runs"),
        ("job", "one outage", "came_back", "failed in 1 of 66 runs"),
        ("runner", "box-1", "held", "35 clean jobs"),
        ("cluster", "*gave no lease", "came_back", "since the decision"),
    ],
)
def test_what_came_of_a_fix(fixed, kind, subject, outcome, says):
    assert fixed[kind, subject]["outcome"] == outcome
    assert says in fixed[kind, subject]["evidence"]


def test_the_clean_runs_needed_are_those_of_the_verdict(shop, fixed):
    assert fixed["test", "rare"]["clean_runs_needed"] == shop.flakiness(test="rare")["clean_runs_needed"].item() > 0


def test_the_last_decision_by_date_counts_and_a_window_shows_its_own(shop):
    assigned = {"action": "assigned", "date": DAY - timedelta(days=3), "due": DAY - timedelta(days=2)}
    decide(shop, {"test": "held"}, {"test": "held"} | assigned, {"test": "back"} | assigned | {"owner": "@shop/ci"})

    def outcomes(**filters):
        return shop.decisions(**filters).select("subject", "outcome").rows()

    assert outcomes() == [("back", "overdue"), ("held", "held")]
    assert outcomes(since="2d") == outcomes(owner="shop/ci") == outcomes(owner="shop/search") == [("back", "overdue")]
    assert outcomes(until=assigned["due"]) == [("back", "open"), ("held", "open")]


def test_what_is_accepted_ranks_last_until_it_gets_worse(shop):
    assert set(decide(shop).fixes()["fix"][:2]) == {"steady", "worse"}
    decide(
        shop,
        {"test": "steady", "action": "accepted", "owner": "@shop/ci", "ticket": "CI-1"},
        {"test": "worse", "action": "accepted"},
        {"test": "broke later", "action": "accepted"},
    )
    fixes = shop.fixes().select("fix", "decision", "decision_outcome", "decision_owner", "ticket", "accepted")
    assert fixes.row(0) == ("worse", "accepted", "came_back", None, None, False)
    assert fixes.row(-2) == ("steady", "accepted", "held", "@shop/ci", "CI-1", True)
    # Its flake was accepted, and its later breakage was not.
    assert fixes.filter(fix="broke later").select("decision", "accepted").rows() == [(None, False), ("accepted", True)]


def test_the_demo_shows_every_outcome_but_unknown(home):
    found = History(home / "data" / "demo" / "demo.duckdb").decisions()
    assert set(found["outcome"]) == {"came_back", "overdue", "stopped_running", "open", "too_early", "held"}


def test_a_broken_cluster_must_pass_in_each_of_its_configs(ci):
    load(ci, trunk("a", "." * 30 + "KKKK..", job="quick"), trunk("a", "." * 30 + "KKKK", job="slow"))
    found = decide(ci, {"cluster": ci.clusters()["cluster"].item()}).decisions()
    assert found.select("outcome", "config", "clean_runs_needed").row(0) == ("too_early", "slow", 1)
    assert found["evidence"].item().startswith('last failed with "KeyError')


def test_a_benchmark_is_followed_through_its_steps(ci):
    steps = {"mended": (14, 36), "mended late": (14, 50)} | dict.fromkeys(
        ("not mended", "paid for", "slower again"), (20, 75)
    )
    rows = [
        {key: result("", ".", n)[key] for key in ("run", "commit", "branch", "time")}
        | {"benchmark": name, "suite": name, "unit": "ms"}
        | {"value": 10 + n * 7 % 5 / 50 + 3 * (start <= n < stop) + 4 * (name == "slower again" and n >= 45)}
        for name, (start, stop) in steps.items()
        for n in range(75)
    ]
    load(ci, rows)
    accepted = ({"benchmark": name, "action": "accepted"} for name in ("paid for", "slower again"))
    found = decide(ci, *({"benchmark": name} for name in steps if "mended" in name), *accepted).decisions()
    assert dict(found.select("subject", "outcome").rows()) == {
        "mended": "held",
        "mended late": "came_back",
        "not mended": "came_back",
        "paid for": "held",
        "slower again": "came_back",
    }
    regression = ci.changes(test="paid for").filter(pl.col("commit") == sha(20))
    assert found.filter(subject="paid for")["last_seen"].item() == regression["time"].item()
