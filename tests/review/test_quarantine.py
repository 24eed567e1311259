import polars as pl
import pytest

from ciview.cli.documents import runner_arguments
from ciview.history import History
from tests import histories
from tests.histories import load

FLAKY = "..F...F..F" * 4  # Five hours a commit, so this is eight days.
LATER = " " * 40
DECISIONS = [
    ("Decided::test", "quarantined", "03-10"),
    ("Decided::test", "assigned", "03-11"),
    ("Unseen::test", "quarantined", "03-10"),
    ("Calm::*", "quarantined", "03-10"),
    ("Calm::freed", "fixed", "03-12"),
]


def trunk(test, marks, **fields):
    """Each file fails in its own way. Many tests that fail alike would be an outage."""
    kind = test.partition(":")[0]
    return [
        row | {"message": row["message"] and kind + row["message"]} for row in histories.trunk(test, marks, **fields)
    ]


def following(test, mark):
    """It does this whenever a test of FLAKY fails."""
    return trunk(test, (FLAKY * 2).replace("F", mark))


@pytest.fixture(scope="module")
def ci(tmp_path_factory):
    folder = tmp_path_factory.mktemp("quarantine")
    decisions = (f'[[decisions]]\ntest = "{t}"\naction = "{a}"\ndate = 2026-{d}\n' for t, a, d in DECISIONS)
    (folder / "ciview.toml").write_text('[[jobs]]\nmatch = "optional"\ngating = false\n' + "".join(decisions))
    ci, optional = History(folder / "ci.duckdb"), {"job": "optional"}
    load(
        ci,
        *(trunk(test, "." * 80) for test in ("Calm::held", "Calm::freed")),
        *(trunk(test, FLAKY * 2) for test in ("Flaky::test", "Decided::test", "Steps::deploy", "Chain::deploy")),
        following("Steps::use", "s"),
        *(following(f"Chain::{name}", "K") for name in ("read", "write")),
        *(following(f"Together::{name}", "F") for name in ("one", "two", "three")),
        trunk("Skipped::test", FLAKY + "s" * 40),
        trunk("Deleted::test", FLAKY),
        trunk("Broken::test", FLAKY + FLAKY[:30] + "T" * 10),
        trunk("Blocked::deploy", "." * 70 + "X" * 10),
        trunk("Blocked::use", FLAKY + FLAKY[:30] + "s" * 10),
        *(trunk(test, FLAKY) for test in ("Moved::test", "Mended::test")),
        trunk("Moved::test", LATER + FLAKY, **optional),
        trunk("Mended::test", LATER + "." * 40, **optional, config="linux"),
        trunk("Flaky::test", FLAKY * 2, **optional, config="linux"),
    )
    return ci


def test_in_force_is_what_the_team_did(ci):
    entries = ci.quarantine().filter("in_force")
    assert {test: rest for test, *rest in entries.select("test", "config", "how", "ready").rows()} == {
        "Decided::test": ["linux", "decided", False],
        "Unseen::test": [None, "decided", False],
        "Calm::held": ["linux", "decided", True],
        "Skipped::test": ["linux", "skipped", False],
        "Moved::test": ["linux", "may_fail", False],
        "Mended::test": ["linux", "may_fail", True],
    }
    assert entries["age_days"].unique().to_list() == [8]
    assert not entries["recommended"].any()


def test_a_decision_counts_from_its_date(ci):
    assert not ci.quarantine(until="2026-03-09")["in_force"].any()


def test_only_what_runs_and_can_be_spared_is_recommended(ci):
    assert set(ci.quarantine().filter("recommended")["test"]) == {
        "Flaky::test",
        *("Chain::read", "Chain::write"),
        *("Together::one", "Together::two", "Together::three"),
    }


def test_a_flake_of_long_ago_is_not_recommended(tmp_path):
    ci = History(tmp_path / "ci.duckdb")
    load(ci, trunk("old", ("." * 59 + "F") * 3 + "." * 150), trunk("new", ("." * 109 + "F") * 3 + "."))
    assert ci.flakiness().filter(level="test")["verdict"].to_list() == ["flaky", "flaky"]
    assert ci.quarantine()["test"].to_list() == ["new"]


def test_one_crash_does_not_get_a_whole_class_skipped(tmp_path):
    ci, crashed = History(tmp_path / "ci.duckdb"), ["Crash::one", "Crash::two", "Crash::three"]
    failed_at = dict.fromkeys(crashed, 8) | {"Alone::test": 6}
    retried = (histories.result(test, ".", commit, attempt=2) for test, commit in failed_at.items())
    load(ci, *(trunk(test, ("." * at + "F").ljust(10, "."), attempt=1) for test, at in failed_at.items()), *retried)
    assert set(ci.flakiness().filter(verdict="flaky", level="test")["test"]) == set(failed_at)
    assert ci.quarantine()["test"].to_list() == ["Alone::test"]


def test_a_skip_list_keeps_a_decided_test_that_is_ready(ci):
    entries = ci.quarantine().filter(pl.col("in_force"))
    assert runner_arguments(ci, entries, "maven").split() == [
        *("Calm#held", "Decided#test", "Moved#test", "Skipped#test", "Unseen#test")
    ]
