"""Text as a browser copies it from a page, and the dates in it."""

from __future__ import annotations

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from ciview.text.decoding import decode
from ciview.text.plain import plain
from ciview.text.times import parse_time

# With neither a branch nor a pull request, a run would count as trunk's.
UNNAMED_BRANCH = "(pull request)"

_DATE = re.compile(r"\b([A-Z][a-z]{2})[a-z]*( \d{1,2}, \d{4}(?:,? (?:at )?\d{1,2}:\d\d(?: ?[AP]M)?)?)")


def page_text(path: Path) -> str:
    return tidy(decode(path.read_bytes()))


def tidy(text: str) -> str:
    """Browsers copy spaces that do not break, and leave others at the ends of lines."""
    lines = plain(text).replace("\xa0", " ").replace("\u202f", " ").replace("\u200b", "").split("\n")
    return "\n".join(line.strip() for line in lines)


def printed_time(text: str) -> datetime | None:
    """The first date like "Feb 25, 2026 11:19". A page does not name its zone, so it is taken as UTC."""
    if found := _DATE.search(text):
        with suppress(ValueError):
            return parse_time(found[1] + found[2])
    return None
