"""Recognise the wordings listed in infrastructure.toml."""

from __future__ import annotations

import re
import tomllib
from functools import cache
from importlib.resources import files


def known_failure(line: str) -> str | None:
    """What failed, if the line is a known failure of a runner, network or device."""
    line = line.lower()
    for pattern, unless, description in _signatures():
        if pattern.search(line) and not (unless and re.search(unless, line)):
            return description
    return None


@cache
def _signatures() -> list[tuple[re.Pattern[str], str | None, str]]:
    # Kept apart, since a pattern that begins with plain text is searched for far faster than a union.
    listed = tomllib.loads(files(__package__).joinpath("infrastructure.toml").read_text(encoding="utf-8"))
    return [
        (re.compile(pattern), signature.get("unless"), signature["description"])
        for signature in listed["signature"]
        for pattern in signature["patterns"]
    ]
