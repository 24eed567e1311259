import pytest

from ciview.formats.reports.reasons import reason


@pytest.mark.parametrize(
    ("message", "test", "expected"),
    [
        ("cart.cc:12\nFailed\nno stock", "Cart::Adds", "no stock\ncart.cc:12"),
        ("FAILED:\n  REQUIRE( n == 2 )", "cart::adds", "REQUIRE( n == 2 )"),
        ("Setup failed:\nno stock", "Cart::Adds", "no stock\nSetup failed"),
        ("Shop\\CartTest::testAdds\nno stock", "Shop.CartTest::testAdds", "no stock"),
        ("TypeError: CartTest::testAdds\nno stock", "CartTest::testAdds", "TypeError: no stock"),
        ("CartTest::testAdds with data set #0 (1, 2)\nno stock", "CartTest::testAdds with data set #0", "no stock"),
        ("cart.spec.js:3:1 adds up\nError: no stock", "[webkit] cart.spec.js::cart › adds up", "Error: no stock"),
    ],
)
def test_a_message_opens_with_its_reason(message, test, expected):
    assert reason(message, test) == expected


@pytest.mark.parametrize(
    "message",
    ["Failed", "cart.cc:12\nFailed\n", "Failed to add\nno stock", "timeout\n    at Cart.add", "cart.cc:12\nno stock",
     "waited for timeout\nno stock"],
)  # fmt: skip
def test_any_other_message_stays(message):
    assert reason(message, "Cart::timeout") == message
