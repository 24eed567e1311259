"""How far a new commit's runs lie from what trunk's recent runs lead one to expect."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from ciview.benchmarks import robust
from ciview.benchmarks.parameters import PARAMETERS as P
from ciview.benchmarks.partition import weigh
from ciview.benchmarks.robust import Floats
from ciview.benchmarks.series import Panel, Series, to_series
from ciview.benchmarks.shared import common_parts, response
from ciview.benchmarks.steps import find_steps, fitted_levels


@dataclass(frozen=True)
class Surprise:
    """Its limits and distances are differences, of logarithms if `logarithmic`."""

    usual: float  # Trunk's present level.
    away: float  # The head less that.
    limit: float  # How far noise may take this benchmark,
    gate: float  # and the unluckiest of all that are compared.
    logarithmic: bool
    runs: int

    @property
    def limit_pct(self) -> float | None:
        """On the side on which the head lies."""
        if self.logarithmic:
            return abs(robust.log_to_percent(math.copysign(self.limit, self.away)))
        return 100 * self.limit / abs(self.usual) if self.usual else None

    def distance(self, one: float, other: float) -> float:
        return abs(math.log(other / one) if self.logarithmic and min(one, other) > 0 else other - one)


def gate_factor(compared: int, head_runs: int) -> float:
    """How much further than one benchmark the unluckiest of so many strays, in every run of the head."""
    return float(compared ** (P.gate_power / head_runs))


def surprises(history: pl.DataFrame, heads: pl.DataFrame, compared: int) -> dict[int, Surprise]:
    """By series, for the points of one suite that have enough history. `compared` counts those of every suite."""
    columns = ("series", "suite", "benchmark", "dimension", "higher_is_better", "position", "value")
    last = heads.select(columns).with_columns(position=pl.lit(np.iinfo(np.int64).max))
    points = pl.concat([history.select(columns), last]).filter(pl.len().over("series") > P.least_history)
    points = points.sort("series", "position")
    suite = list(to_series(points))
    by_series = {head["series"]: head for head in heads.to_dicts()}
    own_heads = [by_series.get(points["series"][series.rows.start]) for series in suite]
    levels = _levels(suite)
    deviations = [series.values - np.append(level, level[-1]) for series, level in zip(suite, levels, strict=True)]
    # The more benchmarks, the further the unluckiest one strays.
    allowance = math.sqrt(1 + P.suite_allowance * math.log(max(len(heads), 1)))

    found = {}
    for series, head, level, raw, own in zip(
        suite, own_heads, levels, deviations, _own_parts(suite, deviations), strict=True
    ):
        if head is None:
            continue
        usual, runs = math.exp(level[-1]) if series.logarithmic else float(level[-1]), head["head_runs"]
        # Of several runs, the one nearest to trunk counts.
        nearest = min(max(usual, head["low"]), head["high"]) if runs > 1 else head["value"]
        away = math.log(nearest / usual) if series.logarithmic and nearest > 0 else nearest - usual
        allowed = allowance / math.sqrt(min(runs, P.head_runs))
        limit = P.limit * allowed * _yardstick(raw[:-1])
        # Without the suite's share the change may be plainer. It must also show as measured, or the others changed.
        if own is not None and (own_away := own[-1] - raw[-1] + away) and away / own_away >= P.visible:
            limit = min(limit, P.own_limit * allowed * _yardstick(own[:-1]) * away / own_away)
        ceiling = math.log(P.gate_ceiling) if series.logarithmic else math.inf
        factor = gate_factor(compared, runs)
        gate = min(max(ceiling, limit * factor**P.gate_large), limit * factor)
        floor = math.log1p(P.least_change) if series.logarithmic else P.least_change * abs(usual)
        found[head["series"]] = Surprise(
            usual, away, float(max(limit, floor)), float(max(gate, floor)), series.logarithmic, len(level)
        )
    return found


def _levels(suite: list[Series]) -> list[Floats]:
    """Of each history without its head. Trunk's own steps are neither noise nor the head's doing."""
    histories = [weigh(series.values[:-1], logarithmic=series.logarithmic) for series in suite]
    levels = []
    for runs, steps in zip(histories, find_steps(histories), strict=True):
        clear = [step for step in steps if step.confirmed and abs(step.size) > P.clear_step * runs.noise[step.at]]
        flat = np.full(len(runs.values), robust.median(runs.values))
        levels.append(fitted_levels(runs.values, clear) if clear else flat)
    return levels


def _yardstick(deviations: Floats) -> float:
    """The mean of the few largest deviations: tails are too heavy for a multiple of the typical one."""
    # A short history has seen less of the tail.
    return float(np.sort(np.abs(deviations))[-P.yardstick :].mean()) * math.sqrt(P.history / len(deviations))


def _own_parts(suite: list[Series], deviations: list[Floats]) -> list[Floats | None]:
    """Each series' deviations without what its runs share; None where that cannot be told."""
    parts: list[Floats | None] = [None] * len(suite)
    members = [index for index, series in enumerate(suite) if series.load]
    if len(members) < 2:
        return parts
    panel = Panel([suite[index] for index in members])
    commons = common_parts(panel.table([suite[index].load * deviations[index] for index in members]))
    for index, rows, common in zip(members, panel.rows, commons, strict=True):
        shared = suite[index].load * common[rows]
        parts[index] = deviations[index] - response(deviations[index][:-1], shared[:-1]) * shared
    return parts
