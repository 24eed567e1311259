"""CI history in DuckDB: what is broken, what is only flaky, and what got slower.

    import ciview
    ci = ciview.open()
    ci.flakiness(since="14d")

Programs may rely on the names in `__all__` and on `ciview.charts`. All other modules are internal.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ciview.errors import CiviewError, UsageError

if TYPE_CHECKING:
    from ciview.history import History, open

__all__ = ["CiviewError", "History", "UsageError", "open"]


def __getattr__(name: str) -> Any:
    # On demand, so that `ciview --help` and the workers of a load start without polars or DuckDB.
    if name in ("History", "open"):
        from ciview import history

        return getattr(history, name)
    raise AttributeError(f"module 'ciview' has no attribute {name!r}")
