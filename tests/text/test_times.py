from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ciview.errors import UsageError
from ciview.text.times import parse_bound, parse_time

WHEN = datetime(2026, 3, 14, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    ["2026-03-14T14:30:00Z", "2026-03-14 14:30", "2026-03-14T20:00:00+0530", "2026-03-14 15:30:00 +0100 CET",
     "2026-03-14T15:30:00 CET", "2026/03/14 14:30:00 UTC", "2026-03-14t14:30:00z", "Sat, 14 Mar 2026 14:30:00 GMT",
     "Sat Mar 14 15:30:00 2026 +0100", "Sat Mar 14 07:30:00 PDT 2026", "March 14th, 2026 at 2:30 pm", "14-Mar-26 14:30",
     "Sat Mar 14 2026 15:30:00 GMT+0100 (Central European Standard Time)", "14.03.2026 14:30", "14/03/26 14:30",
     "3/14/2026 2:30:00 PM", "3/14/2026 14:30 PM",
     "1773498600", "1773498600.0", "1773498600000", "1773498600000000000"],
)  # fmt: skip
def test_one_time_in_many_spellings(text):
    assert parse_time(text) == WHEN


def test_midnight_is_twelve_in_the_morning():
    assert parse_time("Mar 14, 2026 12:05 AM") == WHEN.replace(hour=0, minute=5)


@pytest.mark.parametrize(
    "text",
    ["", "soon", "2026-13-01", "2026-03-14 14:30 IST", "14:30", "42", "31/31/2026", "March 2026", "Mar 14", "Monday",
     "1.2.3", "01 02 2026", "45/03/12", "45-Mar-12", "2026/13/01", "14 Mar 2026 5"],
)  # fmt: skip
def test_what_is_not_surely_a_time_is_an_error(text):
    with pytest.raises(ValueError, match="is not a time"):
        parse_time(text)


def test_a_date_that_reads_two_ways_needs_to_be_told():
    with pytest.raises(ValueError, match="--day-first"):
        parse_time("01/02/2026")
    assert [parse_time("01/02/2026", day_first=first).month for first in (True, False)] == [2, 1]
    assert parse_time("02/02/2026").month == 2


def test_the_order_that_was_told_is_not_overruled():
    with pytest.raises(ValueError, match="is not a time"):
        parse_time("14/03/2026", day_first=False)
    assert parse_time("2026/03/04", day_first=True).month == 3


@given(st.text("0123456789-+:/.TZ PM", max_size=30))
def test_any_text_is_a_time_in_utc_or_a_value_error(text):
    with suppress(ValueError):
        assert parse_time(text).tzinfo == UTC


def test_a_bound_is_a_span_back_or_a_whole_day():
    assert parse_bound("2w", WHEN) == WHEN.replace(month=2, day=28)
    assert parse_bound("2026-03-01", WHEN, end=True) == datetime(2026, 3, 1, 23, 59, 59, 999_999, UTC)
    assert parse_bound("1 March 2026", WHEN, end=True) == parse_bound("2026-03-01", WHEN, end=True)
    assert parse_bound("2026-03-01T00", WHEN, end=True) == datetime(2026, 3, 1, tzinfo=UTC)
    with pytest.raises(UsageError, match="14d"):
        parse_bound("fortnight", WHEN)
