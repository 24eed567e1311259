"""A message's headline is its reason, and a time-out belongs to the place where its test waited."""

import pytest

from ciview.clusters import sign, sign_log
from ciview.formats.logs import explain, failed_tests


@pytest.mark.parametrize(
    ("opening", "reason"),
    [
        ("chart_test.cc:12\nFailed", "the legend overlaps the axis"),
        ("chart_test.cc:12: Failure\nFailed", "the legend overlaps the axis"),
        ("PHPUnit\\Framework\\ExpectationFailedException: Tests\\CartTest::pays", "Expected 200 but received 500."),
        ("Parent suite setup failed:", "The till is locked"),
        ("cart.py:3: DeprecationWarning: total() is going", "the till is locked"),
        ("Failure/Error: expect(weight).to eq(12)", "expected: 12"),
    ],
)
def test_a_place_a_title_or_a_verdict_is_passed_over(opening, reason):
    assert sign(f"{opening}\n{reason}").headline == reason


def test_an_exceptions_words_may_be_on_the_next_line():
    assert sign("Redis::CannotConnectError:\n  no route").headline == "Redis::CannotConnectError: no route"


def test_a_suites_set_up_is_one_failure_and_no_tests_own():
    pays, opens = (sign("Parent suite setup failed:\n1 != 0", test) for test in ("Shop::Pays", "Shop::Opens"))
    assert (pays.cluster, "Pays" in pays.title) == (opens.cluster, False)


def test_a_bare_comparison_is_its_own_tests():
    assert sign("1 != 0", "Shop::Pays").cluster == sign("255 != 0", "Shop::Pays").cluster
    assert sign("1 != 0", "Shop::Pays").cluster != sign("1 != 0", "Shop::Opens").cluster


def test_so_is_a_bare_assertion_in_a_log():
    found = [explain(f"not ok {title}\nexpected: 2") for title in ("1 pays", "7 pays", "2 opens")]
    pays, again, opens = (sign_log(each.headline, each.excerpt, each.test).cluster for each in found)
    assert pays == again != opens


def timed_out(busy, test, margin="        "):
    thread = (
        f'"pool-1" daemon prio=5 tid=9\njava.lang.Thread.State: RUNNABLE\n{margin}at com.shop.{busy}.run({busy}.java:4)'
    )
    threads = f"{thread}\n{margin}at java.lang.Thread.run(Thread.java:750)\n" * 600
    return (
        f"java.util.concurrent.TimeoutException: \nTimed out waiting. Thread diagnostics:\n\n{threads}\n"
        f"\tat com.shop.Waits.waitFor(Waits.java:20)\n\tat com.shop.CartTest.{test}(CartTest.java:9)"
    )


@pytest.mark.parametrize("margin", ["        ", "\t"])
def test_the_other_threads_of_a_dump_do_not_matter(margin):
    pays = sign(timed_out("Poller", "pays", margin))
    assert pays.title.endswith("in pays (CartTest.java)")
    assert pays.cluster == sign(timed_out("Sweeper", "pays", margin)).cluster
    assert pays.cluster != sign(timed_out("Poller", "opens", margin)).cluster


def test_a_dump_in_a_log_has_its_reports_cluster():
    log = f"[ERROR] com.shop.CartTest.pays -- Time elapsed: 9 s <<< ERROR!\n{timed_out('Poller', 'pays')}"
    (result,) = failed_tests(log)
    assert sign(result.message).cluster == sign(timed_out("Sweeper", "pays")).cluster


@pytest.mark.parametrize(
    "message",
    [
        "org.junit.runners.model.TestTimedOutException: test timed out after 9 seconds\n"
        "\tat com.shop.Till.{busy}(Till.java:3)\n\tat com.shop.CartTest.{test}(CartTest.java:9)",
        "panic: test timed out after 1s\ngoroutine 4 [sleep]:\nshop.{busy}()\n\t/srv/till.go:3 +0x1\n"
        "shop.{test}(0x0)\n\t/srv/cart_test.go:9 +0x2",
        "test_cart.py:9: in {test}\n    pay()\ntill.py:3: in {busy}\n    wait()\nE   Failed: Timeout >9.0s",
    ],
    ids=["junit", "go", "pytest"],
)
def test_nor_does_what_the_test_had_called_when_time_ran_out(message):
    pays, again, opens = (
        sign(message.format(busy=busy, test=test)).cluster
        for busy, test in (("read", "pays"), ("write", "pays"), ("read", "opens"))
    )
    assert pays == again != opens
