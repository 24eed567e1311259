"""Numbers as reports and spreadsheets write them."""

from __future__ import annotations

import math
import re
import unicodedata

_NO_VALUE = re.compile(r"|[-–—]|n/?a|na[nt]|none|null|\\N|#(?:n/a|div/0!|value!|ref!|num!|name\?|null!)", re.I)
_SPACES = re.compile(r"(?<=\d)[\s'’](?=\d{3})")
_NEGATIVE = re.compile(r"\(([\d.,]+)\)|([\d.,]+)-")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[,.])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[,.]\d+)?")
_CLOCK = re.compile(r"(?:(\d+)(?:\.| days?,? ))?(\d+):(\d\d):(\d\d(?:[.,]\d+)?)")
_AMOUNT = re.compile(r"(\d[\d., ]*?) ?([a-zμ]+) ?")

SECONDS_IN = {
    unit: seconds
    for seconds, units in {
        1e-12: "ps picosecond picoseconds",
        1e-9: "ns nsec nanos nanosecond nanoseconds",
        1e-6: "us µs μs usec micros microsecond microseconds",  # The micro sign, and Greek mu.
        1e-3: "ms msec millis millisecond milliseconds",
        1.0: "s sec secs second seconds",
        60.0: "m min mins minute minutes",
        3600.0: "h hr hour hours",
    }.items()
    for unit in units.split()
}


def is_no_value(text: str) -> bool:
    """Whether the text is how a person, a spreadsheet or a database says that it has none."""
    return _NO_VALUE.fullmatch(text) is not None


def parse_number(text: str, *, decimal_comma: bool | None = None) -> float | None:
    """The number, or None for a blank or one that is not finite. `decimal_comma` settles `1,234` and `1.234`."""
    digits = _tidied(text)
    if is_no_value(digits):
        return None
    if _EITHER_WAY.fullmatch(digits):
        if decimal_comma is None and "," in digits:
            raise ValueError(
                f"the comma in {text!r} may mark decimals or thousands: add --decimal-comma or --decimal-point"
            )
        digits = digits.replace("." if decimal_comma else ",", "")
    elif (grouped := _GROUPED.fullmatch(digits)) and sum(map(digits.count, ",.")) > 1:
        digits = digits.replace(grouped["mark"], "")
    try:
        number = float(digits.replace(",", "."))
    except ValueError:
        raise ValueError(f"{text[:80]!r} is not a number") from None
    return number if math.isfinite(number) else None


def shows_decimal_comma(text: str) -> bool | None:
    """Whether the number is written with a decimal comma, where it shows."""
    digits = re.sub(r"[^\d.,]", "", _tidied(text))
    marks: list[str] = re.findall("[,.]", digits)
    if not marks or _EITHER_WAY.fullmatch(digits):
        return None
    return (marks[-1] == ",") != (marks.count(marks[-1]) > 1)  # A mark that repeats is between thousands.


def parse_duration(text: str, *, decimal_comma: bool | None = None, unit_s: float = 1.0) -> float | None:
    """Seconds, from `0.25`, `250 ms`, `1m30s` or `00:01:30`. A bare number counts units of `unit_s` seconds."""
    tidy = _tidied(text).lower()[:80]
    if clock := _CLOCK.fullmatch(tidy):
        days, hours, minutes = (int(part or 0) for part in clock.groups()[:3])
        return ((days * 24 + hours) * 60 + minutes) * 60 + float(clock[4].replace(",", "."))
    amounts = _AMOUNT.findall(tidy)
    if amounts and not _AMOUNT.sub("", tidy) and all(unit in SECONDS_IN for _, unit in amounts):
        return sum((parse_number(n, decimal_comma=decimal_comma) or 0) * SECONDS_IN[unit] for n, unit in amounts)
    number = parse_number(text, decimal_comma=decimal_comma)
    return None if number is None else number * unit_s


def _tidied(text: str) -> str:
    text = _SPACES.sub("", unicodedata.normalize("NFKC", text).strip()).replace("−", "-")
    negative = _NEGATIVE.fullmatch(text)
    return f"-{negative[1] or negative[2]}" if negative else text
