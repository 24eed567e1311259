import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ciview.clusters import mask, sign, sign_log

READ_TIMEOUT = "ReadTimeoutError: HTTPSConnectionPool(host='mirror.example', port=443): Read timed out."


def traceback(error, function="quote", file="/builds/shop/app/pricing.py", line=7):
    return (
        "Traceback (most recent call last):\n"
        '  File "/builds/shop/tests/test_shop.py", line 3, in test_shop\n    buy()\n'
        f'  File "{file}", line {line}, in {function}\n    work()\n'
        '  File "/usr/lib/python3.12/site-packages/lib/core.py", line 9, in work\n    step()\n'
        f"{error}"
    )


def java(error, method="borrow"):
    return f"{error}\n\tat org.junit.Assert.fail(Assert.java:87)\n\tat com.shop.Pool.{method}(Pool.java:12)"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("TimeoutError: cart not ready after 1200 ms", "TimeoutError: cart not ready after 87 ms"),
        ("connect ECONNREFUSED 10.0.0.1:5432", "connect ECONNREFUSED 127.0.0.1:41234"),
        ("lease 4d5e6321-06c3-4764 ended Fri Dec 18 10:00:01", "lease ab12cd34-ffff-0000 ended Mon Jan 4 09:12:44"),
        ("cannot lock /tmp/alpha/state", r"cannot lock C:\Users\ci\state"),
        ("连接数据库超时30秒", "连接数据库超时5秒"),
        ("pod web-bzrqx was evicted early", "pod web-7k2mp was evicted early"),
        ("no route to db.eu.internal today", "no route to cache.us.internal today"),
        ("ValueError: unsupported currency 'BRL'", "ValueError: unsupported currency 'SEK'"),
        ("requests.exceptions.HTTPError: 503 Server Error", "HTTPError: 503 Server Error"),
        (traceback("KeyError: 'a1'"), traceback("KeyError: 'b2'", file="/home/ci/app/pricing.py", line=90)),
        (traceback("OSError: the till is locked", "pay"), traceback("OSError: the till is locked", "refund")),
        (java("java.lang.AssertionError", "lambda$borrow$0"), java("java.lang.AssertionError")),
    ],
)
def test_one_cause_is_one_cluster(one, other):
    assert sign(one, "test_a").cluster == sign(other, "test_b").cluster


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("HTTPError: 404 Client Error: oh no", "HTTPError: 403 Client Error: oh no"),
        ("Request failed with status code 404", "Request failed with status code 503"),
        ("assert 404 == 200", "assert 503 == 200"),
        ("expected: <200> but was: <404>", "expected: <200> but was: <503>"),
        ("Process completed with exit code 1.", "Process completed with exit code 137."),
        ("No module named 'redis'", "No module named 'yaml'"),
        ("No such file or directory: '/tmp/x1/keys.pem'", "No such file or directory: '/tmp/x1/menu.json'"),
        ("Command '['make']' returned non-zero exit status 2.", "Command '['git']' returned non-zero exit status 2."),
        ("a.c:1:2: error: 'left' undeclared", "a.c:1:2: error: 'right' undeclared"),
        ("连接数据库超时30秒", "账户余额不足30元"),
        ("KeyError: 'currency'", "KeyError: 'timezone'"),
        (traceback("AssertionError", "quote"), traceback("AssertionError", "refund")),
        (java("java.lang.NullPointerException", "borrow"), java("java.lang.NullPointerException", "release")),
    ],
)
def test_different_causes_stay_apart(one, other):
    assert sign(one, "test_a").cluster != sign(other, "test_a").cluster


@pytest.mark.parametrize(
    ("message", "title"),
    [
        (
            traceback("ZeroDivisionError: division by zero")
            + "\n\nThe above exception was the direct cause of the following exception:\n\n"
            + traceback("shop.JobFailed: job 12 failed", "run"),
            "ZeroDivisionError: division by zero in quote (pricing.py)",
        ),
        (
            "    def test_pay():\n>       pay()\n\ntests/test_pay.py:4: \n_ _ _ _ _\n\n    def pay():\n"
            ">       assert False\nE       assert False\n\nshop/till.py:9: AssertionError",
            "AssertionError: assert False in pay (till.py)",
        ),
        (
            java("java.io.IOException: could not flush") + "\nCaused by: " + java("x.PoolException: all 8 are leased"),
            "PoolException: all … are leased",
        ),
        (
            "TypeError: fetch failed\n    at get (/app/api.js:1:2) {\n  [cause]: Error: connect ECONNRESET 10.0.0.1:80",
            "connect ECONNRESET …",
        ),
        (
            "System.Exception: it broke\n ---> System.NullReferenceException: Object reference not set.\n"
            "   at Shop.Cart.Total(Int32 id) in /src/Cart.cs:line 12",
            "NullReferenceException: Object reference not set. in Total (Cart.cs)",
        ),
        (
            "--- FAIL: TestSync (0.01s)\n    sync_test.go:7: sync: pod web-1: context deadline exceeded",
            "context deadline exceeded",
        ),
        (
            "panic: assignment to entry in nil map [recovered]\n\ngoroutine 6 [running]:\npanic({0x55b8})\n"
            "\t/go/src/runtime/panic.go:860 +0x13a\nshop/cart.Add(0x1)\n\t/src/cart/cart.go:14 +0x10",
            "panic: assignment to entry in nil map in Add (cart.go)",
        ),
        ("thread 'pays' panicked at src/till.rs:4:9:\nthe drawer is stuck open", "the drawer is stuck open"),
        (
            "Build failure\n[1/9] Building\n/src/board/timer.c:93:7: error: no member named 'tick'\nninja: stopped",
            "timer.c: error: no member named 'tick'",
        ),
    ],
)
def test_title_is_the_masked_root_cause(message, title):
    assert sign(message).title == title


@pytest.mark.parametrize("message", [None, "", "Failed", "Timeout", "Unknown Error", "exit status 1"])
def test_a_bare_verdict_is_one_bland_row(message):
    one, other = sign(message, "board.adc"), sign(message, "kernel.timer")
    assert one.bland
    assert one == other


@pytest.mark.parametrize("message", ["AssertionError", "assert 1 == 2", "expected: <true> but was: <false>"])
def test_an_assertion_with_no_place_belongs_to_its_test(message):
    assert sign(message, "cart::test_total").bland
    assert sign(message, "cart::test_total").cluster != sign(message, "till::test_pay").cluster
    assert sign(message, "cart::test_total[eur]").cluster == sign(message, "cart::test_total[usd]").cluster
    assert sign(message, "shop/cart::TestTotal/eur").cluster == sign(message, "shop/cart::TestTotal/usd").cluster


def test_ids_do_not_drift():
    """Users write ids in ciview.toml, so a change here needs a note in the release."""
    assert sign("TimeoutError: cart not ready after 5 ms").cluster == "a9cd903ddeac"


def test_the_excerpt_of_a_long_message_shows_the_root_cause():
    frames = "\tat java.util.ArrayList.forEach(ArrayList.java:1)\n" * 50
    signature = sign(f"x.Wrapper: outer\n{frames}Caused by: {java('x.PoolException: all 8 are leased')}\n{frames}")
    assert signature.headline == "x.PoolException: all 8 are leased"
    assert signature.excerpt.split("\n") == [
        "x.Wrapper: outer",
        "Caused by: x.PoolException: all 8 are leased",
        "\tat com.shop.Pool.borrow(Pool.java:12)",
    ]


@pytest.mark.parametrize(
    ("message", "word"),
    [
        (traceback("OSError: [Errno 28] No space left on device: '/tmp/t1'"), "disk"),
        ("The runner has received a shutdown signal.", "runner"),
        ("socket.gaierror: [Errno -3] Temporary failure in name resolution", "name resolution"),
        (traceback(f"pip._vendor.urllib3.exceptions.{READ_TIMEOUT}"), "registry"),
        ("Device issue (Flash error?)", "device"),
        ("Error: Failed to download metadata for repo 'appstream': Cannot download repomd.xml", "dependency"),
    ],
)
def test_known_infrastructure(message, word):
    assert word in sign(message).infrastructure


@pytest.mark.parametrize(
    "message",
    [
        "TimeoutError: timed out",
        traceback(f"urllib3.exceptions.{READ_TIMEOUT}"),
        "OSError: [Errno 98] Address already in use",
        "ConnectionRefusedError: [Errno 111] Connection refused",
        "RuntimeError: CUDA error: an illegal memory access was encountered",
        "Process completed with exit code 137.",
        "AssertionError: assert 'No space left on device' in ''",
        "Get https://127.0.0.1:8443: net/http: TLS handshake timeout",
        traceback("KeyError: 'size'") + "\ncaptured: no space left on device",
    ],
)
def test_what_the_code_may_have_caused_is_not_infrastructure(message):
    assert sign(message).infrastructure is None


def test_the_users_infrastructure_patterns():
    patterns = [re.compile(r"rack \d+ lost power")]
    assert "lost power" in sign("Failed\nrack 4 lost power", infrastructure=patterns).infrastructure
    assert "lost power" in sign_log("Failed", "rack 4 lost power", infrastructure=patterns).infrastructure
    assert sign("Failed", infrastructure=patterns).infrastructure is None


def test_a_log_is_signed_by_its_headline_alone():
    headline = "FAILED tests/test_cart.py::test_pay - OSError: the till is locked"
    assert sign_log(headline, "one run").cluster == sign_log(headline, "another").cluster
    assert sign_log(headline, "").cluster == sign(traceback("OSError: the till is locked")).cluster
    assert sign_log("FAIL src/cart.test.js", "").cluster != sign_log("FAIL src/till.test.js", "").cluster


def test_an_explained_exit_code_is_still_bland():
    signature = sign_log("Process completed with exit code 137. (killed by SIGKILL, often for lack of memory)", "")
    assert signature.bland
    assert signature.cluster == sign("Process completed with exit code 137.").cluster


def test_mask():
    assert mask("GET https://a.io/v1/7 gave HTTP 503 at 10:00:01 for 'bob'") == "GET … gave HTTP 503 at … for …"


PIECES = ["E   ", "Traceback (most recent call last):", "Caused by:", "  0: ", "\tat a.B.c(B.java:1)", "panic: ", "'"]
PIECES += [
    "a_test.go:1: ",
    "    Error:  \t",
    "thread 'a' panicked at a.rs:1:1:",
    "a.cc:1: Failure",
    "Failed",
    "\n",
    " ",
]


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=5), max_size=60).map("".join))
def test_any_text_has_a_signature(message):
    signature = sign(message)
    assert signature.title
    assert "\n" not in signature.title + signature.headline
    assert signature.excerpt.count("\n") < 20
    assert signature.bland or signature == sign(message, "some_test")


def test_a_file_named_assert_makes_no_assertion():
    assert sign("cp: error writing '/build/lib/assertions.js': No space left on device").infrastructure
    assert not sign("assert read('/build/log') == 'No space left on device'").infrastructure
