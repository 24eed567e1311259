"""How far one new run lies from what trunk's recent runs lead one to expect."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from ciview.benchmarks import robust
from ciview.benchmarks.robust import Floats
from ciview.benchmarks.series import Series, to_series
from ciview.benchmarks.shared import FEWEST_BENCHMARKS, common_parts, response
from ciview.benchmarks.steps import FEWEST_RUNS as FEWEST_FOR_STEPS
from ciview.benchmarks.steps import find_steps, fitted_levels

HISTORY = 40
FEWEST_RUNS = 8
_SMALLEST_CHANGE = 0.02
_YARDSTICKS = 1.65
_OWN_YARDSTICKS = 1.6
_CLEAR = 4.0  # Scales. A smaller step stays part of the noise.


@dataclass(frozen=True)
class Surprise:
    usual: float  # Trunk's present level.
    limit: float  # How far from it noise may take a run: a difference, of logarithms if `logarithmic`.
    logarithmic: bool
    beyond: bool
    runs: int

    @property
    def limit_pct(self) -> float | None:
        if self.logarithmic:
            return robust.log_to_percent(self.limit)
        return 100 * self.limit / abs(self.usual) if self.usual else None

    def distance(self, one: float, other: float) -> float:
        """The gap between two values, in limits."""
        gap = abs(math.log(other / one) if self.logarithmic and min(one, other) > 0 else other - one)
        return gap / self.limit if self.limit else math.inf if gap else 0.0


def surprises(history: pl.DataFrame, heads: pl.DataFrame) -> dict[int, Surprise]:
    """By series, for the points of one suite that have enough history."""
    columns = ("series", "suite", "dimension", "higher_is_better", "position", "value")
    last = heads.select(columns).with_columns(position=pl.lit(np.iinfo(np.int64).max))
    points = (
        pl.concat([history.select(columns), last])
        .filter(pl.len().over("series") > FEWEST_RUNS)
        .sort("series", "position")
    )
    suite = list(to_series(points))
    levels = [_levels(series.values[:-1]) for series in suite]
    deviations = [series.values - np.append(level, level[-1]) for series, level in zip(suite, levels, strict=True)]
    # The more benchmarks, the further the unluckiest one strays.
    allowance = math.sqrt(1 + math.log(max(len(heads), 1)) / 8)
    found = {}
    for series, level, raw, own in zip(suite, levels, deviations, _own_parts(suite, deviations), strict=True):
        usual = float(level[-1])
        floor = math.log1p(_SMALLEST_CHANGE) if series.logarithmic else _SMALLEST_CHANGE * abs(usual)
        limit = max(_YARDSTICKS * allowance * _yardstick(raw[:-1]), floor)
        if own is not None and abs(raw[-1]) <= limit:
            own_limit = max(_OWN_YARDSTICKS * allowance * _yardstick(own[:-1]), floor)
            # The change must also show as measured, or it is the others that changed.
            if abs(own[-1]) > own_limit and raw[-1] / own[-1] >= 0.5 and abs(raw[-1]) > floor:
                limit = max(own_limit * raw[-1] / own[-1], floor)
        found[points["series"][series.rows.start]] = Surprise(
            math.exp(usual) if series.logarithmic else usual,
            float(limit),
            series.logarithmic,
            bool(abs(raw[-1]) > limit),
            len(level),
        )
    return found


def _levels(values: Floats) -> Floats:
    """Trunk's own steps are neither noise nor the head's doing."""
    if len(values) >= FEWEST_FOR_STEPS:
        found = find_steps(values)
        if cuts := [step.at for step in found.steps if abs(step.size) > _CLEAR * found.scale]:
            return fitted_levels(values, cuts)
    return np.full(len(values), robust.median(values))


def _yardstick(deviations: Floats) -> float:
    """The mean of the three largest deviations: tails are too heavy for a multiple of the typical one."""
    # A short history has seen less of the tail.
    return float(np.sort(np.abs(deviations))[-3:].mean()) * math.sqrt(HISTORY / len(deviations))


def _own_parts(suite: list[Series], deviations: list[Floats]) -> list[Floats | None]:
    """Each series' deviations without what its runs share; None where that cannot be told."""
    parts: list[Floats | None] = [None] * len(suite)
    members = [index for index, series in enumerate(suite) if series.load]
    if len(members) < FEWEST_BENCHMARKS:
        return parts
    positions = np.unique(np.concatenate([suite[index].positions for index in members]))
    rows = [positions.searchsorted(suite[index].positions) for index in members]
    table = np.full((len(positions), len(members)), np.nan)
    for column, index in enumerate(members):
        table[rows[column], column] = suite[index].load * deviations[index]
    for column, (index, common) in enumerate(zip(members, common_parts(table), strict=True)):
        costs, shared = table[rows[column], column], common[rows[column]]
        parts[index] = suite[index].load * (costs - response(costs[:-1], shared[:-1]) * shared)
    return parts
