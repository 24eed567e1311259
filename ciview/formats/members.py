"""Members of parsed JSON, whose shape is not to be trusted."""

from __future__ import annotations

from typing import Any


def at(value: object, *keys: str) -> Any:
    """A nested member, or None where any level is absent or null."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
