"""Averages and spreads that outliers do not move.

They sort rather than call `np.median` or `np.quantile`, whose overhead exceeds the work on series this short.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_LAGS = 8
_LARGEST_LOG = 300
_NORMAL_80 = 1.2816  # 80% of a normal variable's deviations are within this many standard ones.


def log_to_percent(difference: float) -> float:
    """A difference of logarithms as a change. The margins of a wild series may be more than a float can hold."""
    return 100 * math.expm1(min(difference, _LARGEST_LOG))


def median(values: Floats) -> float:
    ordered = np.sort(values)
    return float(ordered[(len(values) - 1) // 2] + ordered[len(values) // 2]) / 2


def row_medians(table: Floats) -> Floats:
    """Each row's median over the cells that are not NaN; NaN when all are."""
    ordered, rows = np.sort(table, axis=1), np.arange(len(table))
    sizes = table.shape[1] - np.isnan(table).sum(axis=1)
    result: Floats = (ordered[rows, (sizes - 1) // 2] + ordered[rows, sizes // 2]) / 2
    return result


def running_median(values: Floats, reach: int) -> Floats:
    """The median of each value and its `reach` neighbours on either side, or as many as there are."""
    ordered, sizes = _sorted_windows(values, reach)
    rows = np.arange(len(values))
    result: Floats = (ordered[rows, (sizes - 1) // 2] + ordered[rows, sizes // 2]) / 2
    return result


def quantile(values: Floats, share: float) -> float:
    """The value nearest to having that share of the others below it."""
    return float(np.sort(values)[int(share * (len(values) - 1) + 0.5)])


def trimmed_mean(values: Floats) -> float:
    """The mean without the lowest and the highest fifth."""
    trim = (len(values) + 2) // 5
    kept = np.sort(values)[trim : len(values) - trim]
    return float(kept[0] if kept[0] == kept[-1] else kept.sum() / len(kept))


def scale(deviations: Floats) -> float:
    """The standard deviation, were the noise normal. Unlike the median deviation, it notices a second mode."""
    return quantile(np.abs(deviations), 0.8) / _NORMAL_80


def scatter(values: Floats) -> float:
    """The scale of the values around their median."""
    return scale(values - median(values))


def running_scale(deviations: Floats, reach: int) -> Floats:
    """The scale of each deviation and its `reach` neighbours on either side, or as many as there are."""
    ordered, sizes = _sorted_windows(np.abs(deviations), reach)
    result: Floats = ordered[np.arange(len(sizes)), (0.8 * (sizes - 1) + 0.5).astype(int)] / _NORMAL_80
    return result


def correlation_factor(residuals: Floats) -> float:
    """How many times more a mean errs than if the residuals were independent, with outliers pulled in; at least 1.

    Newey and West's estimate, with Bartlett's weights.
    """
    reach = 2 * scale(residuals)
    clipped = np.clip(residuals, -reach, reach)
    clipped -= clipped.sum() / len(clipped)
    sums, power = np.convolve(clipped, np.ones(_LAGS + 1)), float(clipped @ clipped)
    return math.sqrt(max(float(sums @ sums) / (_LAGS + 1) / power, 1)) if power else 1.0


def slope(values: Floats, along: Floats) -> float:
    """The slope through the origin with the least absolute error."""
    moved = along != 0
    if not moved.any():
        return 0.0
    ratios = values[moved] / along[moved]
    order = np.argsort(ratios)
    weights = np.abs(along[moved])[order].cumsum()
    return float(ratios[order[weights.searchsorted(weights[-1] / 2)]])


def _sorted_windows(values: Floats, reach: int) -> tuple[Floats, NDArray[np.int64]]:
    """Each value's neighbourhood in order, padded at its end, and how many values it holds."""
    size, rows = len(values), np.arange(len(values))
    padded = np.full(size + 2 * reach, np.inf)
    padded[reach : reach + size] = values
    sizes = np.minimum(rows, reach) + np.minimum(rows[::-1], reach) + 1
    return np.sort(sliding_window_view(padded, 2 * reach + 1), axis=1), sizes
