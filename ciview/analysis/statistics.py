"""Small statistics that several questions share."""

from __future__ import annotations

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

_Z = 1.959964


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
    hits, tries, other_hits, other_tries = (np.asarray(x, np.int64) for x in (hits, tries, other_hits, other_tries))
    if not hits.size:
        return np.empty(0)
    from scipy.stats import hypergeom  # It takes a second to import, and most histories never ask.

    return np.nan_to_num(hypergeom.sf(hits - 1, tries + other_tries, hits + other_hits, tries), nan=1.0)
