"""The longer view: the weekly figures over quarters, repairs of trunk, flaky spells, and how each owner fares."""

from collections.abc import Callable

import polars as pl

Answer = Callable[..., pl.DataFrame]  # `Analysis.answer`, by which one view reads another.
