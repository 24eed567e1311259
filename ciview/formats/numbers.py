"""Numbers as reports and spreadsheets write them."""

from __future__ import annotations

import math
import re

_NO_VALUE = {"", "-", "na", "n/a", "#n/a", "none", "null"}
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[,.])\d{3}(?:(?P=mark)\d{3})*(?:(?!(?P=mark))[,.]\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SPACES = re.compile(r"(?<=\d)[\s'](?=\d{3})")


def parse_number(text: str, *, decimal_comma: bool | None = None) -> float | None:
    """The number, or None for a blank or one that is not finite. `decimal_comma` settles what `1,234` means."""
    text = _SPACES.sub("", text.strip())
    if text.lower() in _NO_VALUE:
        return None
    if _EITHER_WAY.fullmatch(text):
        if decimal_comma is None:
            raise ValueError(f"the comma in {text!r} may mark decimals or thousands; write it with a point or none")
        digits = text.replace(",", "." if decimal_comma else "")
    elif (grouped := _GROUPED.fullmatch(text)) and sum(map(text.count, ",.")) > 1:
        digits = text.replace(grouped["mark"], "").replace(",", ".")
    else:
        digits = text.replace(",", ".")
    try:
        number = float(digits)
    except ValueError:
        raise ValueError(f"{text!r} is not a number") from None
    return number if math.isfinite(number) else None
