"""The cheapest way to lay a series on flat levels, when each step has a price.

This is optimal partitioning with a bounded loss (Fearnhead and Rigaill, 2019), solved by Viterbi's algorithm over a
grid of levels. A cut is the index of the first run on a new level.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ciview.benchmarks import robust
from ciview.benchmarks.parameters import PARAMETERS as P
from ciview.benchmarks.robust import Floats

_BATCH = 2_000_000  # Runs times levels that are held at once.


@dataclass(frozen=True)
class Runs:
    """A series as the search sees it. Each array has one entry for each run."""

    measured: Floats
    values: Floats  # Without the noise that the suite shares.
    noise: Floats
    step_costs: Floats  # Of a step just before the run.

    def deviations(self, start: int, end: int, level: float) -> Floats:
        return (self.values[start:end] - level) / self.noise[start:end]

    def costs(self, start: int, end: int, level: float) -> Floats:
        return _bounded(self.deviations(start, end, level))


def weigh(values: Floats, *, logarithmic: bool, levels: Floats | None = None, company: Floats | float = 0.0) -> Runs:
    """Estimate the noise. `levels` are an earlier search's, and `company` the share of related series that step."""
    # Differences between neighbours show the noise whatever the steps are.
    differences = np.diff(values, prepend=values[1]) / math.sqrt(2)
    if levels is None:
        overall = robust.scale(differences)
    else:
        residuals = values - levels
        overall = robust.scale(residuals) * robust.correlation_factor(residuals) ** P.correlation
    sizes = np.abs(values[values != 0])
    least = P.least_noise * (1.0 if logarithmic or not len(sizes) else sizes.min())
    noise = np.maximum(P.period_weight * robust.running_scale(differences, P.period), max(overall, least))
    chances = np.full(len(values), math.exp(-P.step_cost)) + P.company * company
    return Runs(values, values, noise, -np.log(chances))


def partition(series: Sequence[Runs]) -> list[list[int]]:
    """The cuts of each series. Many are solved at once, since the loop over runs is what takes the time."""
    pending = sorted(range(len(series)), key=lambda index: -len(series[index].values))
    cuts: dict[int, list[int]] = {}
    while pending:
        size = max(_BATCH // (P.candidates * len(series[pending[0]].values)), 1)
        batch, pending = pending[:size], pending[size:]
        cuts |= dict(zip(batch, _viterbi([series[index] for index in batch]), strict=True))
    return [cuts[index] for index in range(len(series))]


def student(deviations: Floats) -> Floats:
    """The cost of runs that lie so many noises from their level, under Student's t with two degrees of freedom."""
    return 1.5 * np.log1p(deviations * deviations / 2)


def _bounded(deviations: Floats) -> Floats:
    return np.where(np.abs(deviations) > P.far, P.far_cost, np.minimum(student(deviations), P.outlier_cost))


def candidate_levels(runs: Runs) -> Floats:
    """Levels spread over where the values lie. Empty stretches are skipped, so that a rare level gets one too."""
    values = np.sort(robust.running_median(runs.values, 1))
    along = np.minimum(np.diff(values, prepend=values[0]), P.candidate_gap * runs.noise.min()).cumsum()
    levels: Floats = values[along.searchsorted(np.linspace(0, along[-1], P.candidates))]
    return levels


def _viterbi(batch: list[Runs]) -> list[list[int]]:
    """The longest series comes first. The others are padded with runs that cost nothing and allow no step."""
    length, each = len(batch[0].values), np.arange(len(batch))
    # Single precision halves the time.
    costs = np.zeros((length, len(batch), P.candidates), np.float32)
    step_costs = np.full((length, len(batch)), np.inf, np.float32)
    for index, runs in enumerate(batch):
        size = len(runs.values)
        deviations = (runs.values[:, None] - candidate_levels(runs)) / runs.noise[:, None]
        costs[:size, index] = _bounded(deviations.clip(-2 * P.far, 2 * P.far).astype(np.float32))
        step_costs[:size, index] = runs.step_costs

    totals = costs[0].copy()  # Of the cheapest path that ends on each level.
    stepped, origins = np.zeros(costs.shape, bool), np.zeros(step_costs.shape, np.intp)
    for run in range(1, length):
        origins[run] = totals.argmin(axis=1)
        by_step = (totals[each, origins[run]] + step_costs[run])[:, None]
        stepped[run] = by_step < totals
        totals = np.minimum(totals, by_step) + costs[run]

    level, cut = totals.argmin(axis=1), np.zeros(step_costs.shape, bool)
    for run in range(length - 1, 0, -1):
        cut[run] = stepped[run, each, level]
        level = np.where(cut[run], origins[run], level)
    return [np.flatnonzero(column).tolist() for column in cut.T]
