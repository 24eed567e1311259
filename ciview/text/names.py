"""Catching a misspelt name."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

_SUGGESTED = 3


def no_such(kind: str, wanted: str, names: Iterable[str]) -> str:
    """Says that it is not among the names, with those that hold it or else are spelt most like it."""
    names, part = sorted(names, key=lambda name: (len(name), name)), wanted.strip("*").lower()
    near = [name for name in names if part in name.lower()] or difflib.get_close_matches(wanted, names, _SUGGESTED)
    if not names:
        return f"the history names no {kind}, so none matches {wanted!r}."
    hint = f"; did you mean {' or '.join(map(repr, near[:_SUGGESTED]))}?" if near else "."
    return f"no {kind} in the history matches {wanted!r}{hint}"
