"""A test keeps its identity whatever a run puts into its name, and real parameters stay apart."""

import uuid

import polars as pl
import pytest

from ciview.history import History
from ciview.timeline.identity import without_failed_parents
from tests.histories import load, result, sha

RUNS = range(6)
# What a name is in run n, and what it is shown as.
JOINED = {
    "Codec::[1] org.x.Gzip@…": lambda n: f"Codec::[1] org.x.Gzip@{sha(n % 2)[:7]}",
    "Codec::reads(Main$$Lambda…)": lambda n: f"Codec::reads(Main$$Lambda$4{n}/0x000000080{n}c4a208@1f2f924{n})",
    "t::test_open[<Codec object at 0x…>]": lambda n: f"t::test_open[<Codec object at 0x7f51c2af{n}3d0>]",
    "t::test_path[…]": lambda n: f"t::test_path[/tmp/pytest-of-ci/pytest-{n}/data0]",
    "t::test_port[tcp-…]": lambda n: f"t::test_port[tcp-{40_000 + n}]",
    "t::test_port[udp-…]": lambda n: f"t::test_port[udp-{50_000 + n}]",
    "t::test_user[…]": lambda n: f"t::test_user[{['ann', 'bo', 'cy', 'di', 'ed', 'flo'][n]}]",
    "t::test_at[…]": lambda n: f"t::test_at[2026-03-02T09:0{n}:00]",
    "x.com/db::TestOpen/…": lambda n: f"x.com/db::TestOpen/{sha(n)[:12]}",
    "users finds the user …": lambda n: f"users finds the user {uuid.UUID(sha(n)[:32])}",
    "[webkit] a.spec.js::order … is paid": lambda n: f"[webkit] a.spec.js::order {1000 + n} is paid",
}
FIXED = [f"t::test_id[{uuid.UUID(int=n)}]" for n in (1, 2)] + ["t::test_hex[0xdeadbeef]", "t::test_port[tcp-80]"]
# Each is in one run only.
RARE = [result("t::test_id[new]", ".", 5)]
RARE += (result(f"t::test_only_failures[{n}]", "K", n) for n in RUNS)
RARE += (result(f"t::test_{n}00", ".", n) for n in RUNS)


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    ci = History(tmp_path_factory.mktemp("names") / "ci.duckdb")
    varying = [result(name(n), ".F"[n == 3], n) for name in JOINED.values() for n in RUNS]
    load(ci, varying, [result(name, ".", n) for name in FIXED for n in RUNS], RARE)
    return ci


def test_only_what_never_recurs_is_left_out_of_a_name(history):
    counted = dict(history.sql("select test, count(*) from results group by all").rows())
    assert counted == dict.fromkeys([*JOINED, *FIXED], len(RUNS)) | {row["test"]: 1 for row in RARE}


def test_a_joined_test_has_one_record(history):
    assert history.flakiness(test="t::test_path*").select("test", "runs").rows() == [("t::test_path[…]", len(RUNS))]


def test_the_pass_of_a_joined_sibling_proves_no_flake(ci):
    cases = [(f"t[<C object at 0x7f51c2a{n}{n}{k}d0>]", mark, n) for n in (1, 2) for k, mark in enumerate("K.")]
    load(ci, [result(name, mark, 0, run_attempt=n) for name, mark, n in cases])
    assert not ci.failures()["proven"].any()


def test_the_pass_of_a_class_is_a_pass_of_its_tests(ci):
    load(ci, result("x.Cart::sums", "F", 0), result("x.Cart", ".", 0, run_attempt=2), result("x.Car::go", "K", 0))
    proven = ci.failures().filter(level="test").select("test", pl.col("proven").fill_null(False))
    assert dict(proven.rows()) == {"x.Cart::sums": True, "x.Car::go": False}


def test_a_go_test_that_fails_with_its_subtest_is_no_failure_of_its_own():
    names = ["a/b::TestPlan", "a/b::TestPlan/coast", "a/b::TestPlan/coast/night", "a/b::TestPlanet", "GET", "GET/users"]
    failed = pl.DataFrame({"job_id": ["1"] * 6 + ["2"], "attempt": 1, "test": [*names, names[0]]})
    assert sorted(without_failed_parents(failed)["test"]) == sorted([*names[2:], names[0]])
