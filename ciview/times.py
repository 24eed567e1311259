"""Times as people and tools write them. One with no zone is UTC."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from ciview.errors import UsageError

_EPOCH = re.compile(r"\d{9,10}(?:\.\d+)?|(?P<milliseconds>\d{12,13})")
_YEAR_FIRST = re.compile(r"^(\d{4})[/.](\d\d)[/.](\d\d)")
_UTC_WORD = re.compile(r"(?<=\d)\s*(?:UTC|GMT|z)$|(?<=[+-]\d{4}) [A-Z]{3,4}$")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_SPAN = re.compile(r"(\d{1,5})\s*([hdw])")
_SPAN_HOURS = {"h": 1, "d": 24, "w": 168}


def parse_time(text: str) -> datetime:
    """Read ISO 8601 and its near relatives, RFC 2822, or seconds or milliseconds since 1970."""
    text = text.strip()
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(text) / (1000 if epoch["milliseconds"] else 1), UTC)
    try:
        time = datetime.fromisoformat(_UTC_WORD.sub("", _YEAR_FIRST.sub(r"\1-\2-\3", text)))
    except ValueError:
        try:
            time = parsedate_to_datetime(text)
        except ValueError:
            raise ValueError(f"{text!r} is not a time like 2026-03-01T14:30:00Z") from None
    return as_utc(time)


def as_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


def parse_bound(bound: object, newest: datetime, *, end: bool = False) -> datetime:
    """One end of a window: a date, a time, or a span such as `14d` back from `newest`.

    A date that ends a window includes its whole day.
    """
    text = str(bound).strip()
    if span := _SPAN.fullmatch(text):
        return newest - timedelta(hours=int(span[1]) * _SPAN_HOURS[span[2]])
    try:
        time = parse_time(text)
    except ValueError:
        raise UsageError(f"{text!r} is not a date (2026-03-01), a time or a span (36h, 14d, 8w)") from None
    return time + timedelta(days=1, microseconds=-1) if end and _DAY.fullmatch(text) else time
