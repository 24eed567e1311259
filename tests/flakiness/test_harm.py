"""Fixes, prices, and what ciview.toml says of clusters, owners and names."""

import polars as pl

from tests.causes.test_causes import FLAKY
from tests.histories import MESSAGES, load, pull_request, result, sha, trunk


def test_a_fix_wins_back_nothing_where_the_change_failed_too(ci):
    proposed = [pull_request("broken", "K", 1, 18), pull_request("sound", "T", 1, 18)]
    load(ci, trunk("broken", "." * 12 + "K" * 8, job="other"), trunk("sound", "." * 20), proposed[1])
    load(ci, proposed[0] | {"job": "other"})
    assert ci.fixes(branch="topic-1").select("fix", "builds_won_back", "builds_lost").rows() == [("broken", 0, 1)]


def test_a_fix_wins_back_only_the_builds_that_nothing_else_loses(ci):
    load(
        ci,
        trunk("often", "F.F.F.F.F.F." + "..F."),
        trunk("with it", "X.X.X.X.X..." + "...."),
        trunk("alone", ".K.K.K......" + "...."),
    )
    assert ci.fixes().select("fix", "builds_won_back", "builds_lost").rows() == [
        ("often", 2, 7),
        ("with it", 5, 5),
        ("alone", 3, 3),
    ]
    figures = dict(ci.summary(since="2026-01-01").select("figure", "value").rows())
    assert (
        figures["builds lost"]
        == sum(value for name, value in figures.items() if name.startswith("builds lost: "))
        == 10
    )
    assert figures["machine time on re-runs"] is None


def test_reruns_are_priced_and_charged_to_what_caused_them(ci):
    ci.path.with_name("ciview.toml").write_text('[prices]\n"gpu-*" = 3.0\n')
    jobs = [
        result(None, "F", 1, duration_s=600),
        result(None, ".", 1, hour=6, run_attempt=2, duration_s=1800, runner="gpu-1"),
    ]
    load(ci, trunk("a", ".F"), result("a", ".", 1, hour=6, run_attempt=2), jobs)
    assert ci.flakiness(test="a").select("builds_lost", "rerun_hours", "rerun_cost", "retry_pass_rate").row(0) == (
        1,
        0.5,
        1.5,
        1,
    )
    assert ci.commits().select("status", "first_try_green").row(0) == ("passed", False)


def test_users_name_merge_and_judge_clusters(ci):
    load(ci, trunk("a", "..K...."), trunk("b", "....X.."), trunk("c", ".....T."))
    keyed = ci.failures(test="a")["cluster"].item()
    cluster = f'ids = ["{keyed}"]\nmatch = "no lease"\nname = "Pool"\ncause = "flake"\nticket = "CI-7"'
    rules = f'infrastructure = ["scale"]\n[[clusters]]\n{cluster}'
    ci.path.with_name("ciview.toml").write_text(rules)
    assert ci.clusters().select("tests", "cause", "ticket").rows() == [
        (2, "flake", "CI-7"),
        (1, "infrastructure", None),
    ]
    assert ci.clusters()["title"][0] == "Pool"


def test_owners_come_from_settings_then_codeowners(ci, tmp_path):
    (tmp_path / "ciview.toml").write_text('[owners]\n"*::test_special" = "@special"\n')
    (tmp_path / "CODEOWNERS").write_text("* @all\n/tests/io/ @io  # Readers.\n/core/src/test/ @jvm @core\n")
    (tmp_path / "core/src/test/java/com/shop").mkdir(parents=True)
    (tmp_path / "core/src/test/java/com/shop/CartTest.java").touch()
    owners = {
        "tests/io/test_csv.py::test_read[a/b]": "@io",
        "tests.io.test_csv.TestRead::test_empty": "@io",
        "tests.io.test_csv::test_special": "@special",
        "com.shop.CartTest::adds": "@jvm @core",
        "tests/test_other.py::test_it": "@all",
    }
    load(ci, [result(test, ".", 0) for test in owners])
    assert dict(ci.flakiness().drop_nulls("test").select("test", "owner").rows()) == owners
    assert ci.flakiness(owner="core")["test"].to_list() == ["com.shop.CartTest::adds"]


def test_a_slower_test_is_a_change(ci):
    load(ci, [result("a", ".", n, duration_s=(2 if n < 30 else 3) + n % 3 / 100) for n in range(60)])
    found = ci.changes().select("kind", "test", "config", "commit", "direction", pl.col("change_pct").round())
    assert found.rows() == [("duration", "a", "linux", sha(30), "regression", 50)]


def test_a_renamed_test_keeps_its_history(ci):
    load(ci, trunk("old.py::test_a", FLAKY[:20]), trunk("new.py::test_b", " " * 20 + FLAKY[20:]))
    ci.path.with_name("ciview.toml").write_text(
        '[renamed]\n"old.py::*" = "new.py::*"\n"new.py::test_a" = "new.py::test_b"'
    )
    assert ci.flakiness().filter(level="test").select("test", "runs", "flakes").rows() == [("new.py::test_b", 40, 7)]
    assert ci.sql("select distinct test from results").item() == "new.py::test_b"


def test_a_flake_that_spreads_through_a_job_is_one_fix_and_a_shared_message_is_not(ci):
    victims = {4: "abc", 11: "bcd", 19: "acde", 26: "abd", 33: "e"}
    waiters = {7: "x", 14: "y", 22: "x", 29: "y"}
    marks = {(n, test): mark for mark, hits in (("X", victims), ("F", waiters)) for n in hits for test in hits[n]}
    first_tries = [result(test, marks.get((n, test), "."), n) for n in range(36) for test in "abcdexy"]
    load(ci, first_tries, [result(test, ".", n, hour=5 * n + 1, run_attempt=2) for n, test in marks])
    assert sorted(ci.fixes().select("fix", "builds_lost").rows()) == [(MESSAGES["X"], 5), ("x", 2), ("y", 2)]


def test_jobs_that_broke_at_one_commit_without_a_word_are_one_fix(ci):
    load(ci, *(trunk(None, "." * 30 + "????", job=job) for job in ("docs", "linux", "mac")))
    assert ci.fixes().select("fix", "cause", "builds_won_back").rows() == [("job docs and 2 more", "breakage", 4)]
