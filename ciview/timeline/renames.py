"""Old names of tests, joined to their new ones."""

from __future__ import annotations

from collections.abc import Mapping

import polars as pl


def renamed(name: pl.Expr, renames: Mapping[str, str]) -> pl.Expr:
    """A pair of names that end in `*` renames a beginning, as when a file moves. Renames apply in their order."""
    for old, new in renames.items():
        if old.endswith("*") and new.endswith("*"):
            name = name.str.replace(f"^{pl.escape_regex(old[:-1])}", new[:-1].replace("$", "$$"))
        else:
            name = name.replace(old, new)
    return name
