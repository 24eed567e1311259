"""The declaration of a view. Its method, its command and its page of the manual all come from this."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

import polars as pl

from ciview.frames.columns import Column
from ciview.frames.shape import Shape

FILTERS = ("since", "until", "branch", "workflow", "config", "test", "owner")

Compute = Callable[..., pl.DataFrame]


@dataclass(frozen=True)
class View:
    """Its function's parameters are the parts of `Analysis` that it needs, then `scope`, then the user's arguments."""

    function: Compute
    shape: Shape
    filters: tuple[str, ...]
    span: timedelta | None  # The window that it covers when there is no `since`. None is all history.

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def about(self) -> str:
        return inspect.getdoc(self.function) or ""

    @property
    def needs(self) -> list[str]:
        names = list(inspect.signature(self.function).parameters)
        return names[: names.index("scope")]

    @property
    def arguments(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[len(self.needs) + 1 :]


def view(
    grain: str, *columns: Column | str, terminal: str = "", filters: str = "", span: timedelta | None = None
) -> Callable[[Compute], View]:
    """Declare a function as a view. It takes every filter, unless `filters` names some."""
    shape = Shape(grain, *columns, terminal=terminal)
    return lambda function: View(function, shape, tuple(filters.split()) or FILTERS, span)
