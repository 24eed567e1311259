"""Small statistics that several questions share."""

from __future__ import annotations

import math

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

_Z = 1.959964


def commonest(column: str) -> pl.Expr:
    return pl.col(column).drop_nulls().mode().min()


def wilson(hits: pl.Expr, tries: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
    """The 95% score interval of a share (Wilson, 1927). Null with no tries."""
    hits, tries = hits.cast(pl.Float64), pl.when(tries > 0).then(tries.cast(pl.Float64))
    centre = (hits + _Z**2 / 2) / (tries + _Z**2)
    reach = _Z * (hits * (tries - hits) / tries + _Z**2 / 4).sqrt() / (tries + _Z**2)
    low = pl.when(hits == 0).then(0 * tries).otherwise(centre - reach)
    return low, pl.when(hits == tries).then(1.0).otherwise(centre + reach)


def chance_of_excess(
    hits: ArrayLike, tries: ArrayLike, other_hits: ArrayLike, other_tries: ArrayLike
) -> NDArray[np.float64]:
    """Fisher's exact test, one-sided: the chance of so many of all the hits falling to the first group."""
    columns = (np.asarray(column).tolist() for column in (hits, tries, other_hits, other_tries))
    return np.array([_tail(*row) for row in zip(*columns, strict=True)], np.float64)


def _tail(hits: int, tries: int, other_hits: int, other_tries: int) -> float:
    """Of the hypergeometric distribution. scipy has it, but takes longer to import than a whole analysis."""

    def ways(among: int, chosen: int) -> float:
        return math.lgamma(among + 1) - math.lgamma(chosen + 1) - math.lgamma(among - chosen + 1)

    total, all_ways = hits + other_hits, ways(tries + other_tries, hits + other_hits)
    counts = range(hits, min(total, tries) + 1)
    return sum(math.exp(ways(tries, k) + ways(other_tries, total - k) - all_ways) for k in counts) if hits else 1.0
