import pytest

from ciview.formats.numbers import parse_duration, parse_number, shows_decimal_comma


@pytest.mark.parametrize(
    ("text", "number", "comma"),
    [("1,234.5", 1234.5, False), ("1.234,5", 1234.5, True), ("1\xa0234,5", 1234.5, True), ("1'234.5", 1234.5, False),
     ("1,234,567", 1234567, False), ("1.234.567", 1234567, True), ("0,125", 0.125, True), ("1.234", 1.234, None),
     ("−3", -3, None), ("3-", -3, None), ("１２", 12, None), ("n/a", None, None), ("inf", None, None)],
)  # fmt: skip
def test_a_number_and_the_mark_that_it_shows(text, number, comma):
    assert (parse_number(text), shows_decimal_comma(text)) == (number, comma)


@pytest.mark.parametrize("text", ["1,234", "1,23,4", "12 apples", "1.2.3"])
def test_what_is_not_surely_a_number_is_an_error(text):
    with pytest.raises(ValueError, match=text):
        parse_number(text)


@pytest.mark.parametrize(
    ("text", "seconds"), [("1h 2m 3s", 3723), ("250µs", 0.00025), ("0,5 s", 0.5), ("1.00:00:01.5", 86401.5), ("3", 180)]
)
def test_a_duration(text, seconds):
    assert parse_duration(text, unit_s=60) == pytest.approx(seconds)
