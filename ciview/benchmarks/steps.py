"""The steps of one series: where exactly, how large, and how sure."""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ciview.benchmarks import robust
from ciview.benchmarks.cuts import SHORTEST, Segmentation, segment
from ciview.benchmarks.robust import Floats

FEWEST_RUNS = 2 * SHORTEST
_CONFIRMING = 12  # Runs on each side.
_SLACK = 8  # How far a cut may move when it is placed.
_LAPLACE = 0.8  # The mean absolute deviation, in scales.
_FRESH_RUNS = range(3, _CONFIRMING)
_FRESH_BASELINE = 30
_FRESH = 4.8  # Standard errors.
# By how many noise variances a step must fit better than a line. A slope is cut into a staircase, so more for a stair.
_ABRUPT = 2.5
_ABRUPT_STAIR = 10.0


@dataclass(frozen=True)
class Step:
    at: int  # The first run on the new level.
    earliest: int  # `at` might as well be anywhere from here to `latest`.
    latest: int
    before: float
    after: float
    error: float  # The standard error of after - before.
    runs_before: int
    runs_after: int
    confirmed: bool
    gradual: bool = False  # A slope fits about as well as a step.
    blurred: bool = False  # It is the suite's, and a new mix of fast and slow runners would look the same.

    @property
    def size(self) -> float:
        return self.after - self.before

    def sides(self, values: Floats) -> tuple[Floats, Floats]:
        return values[self.at - self.runs_before : self.at], values[self.at : self.at + self.runs_after]


@dataclass(frozen=True)
class Steps:
    steps: list[Step]
    scale: float
    noise: float


def find_steps(values: Floats, expected: Collection[int] = ()) -> Steps:
    """The lasting steps of a series of at least FEWEST_RUNS, and a fresh one at its end."""
    found = segment(values, expected)
    bounds = [0, *found.cuts, len(values)]
    ranges = []
    for index in range(1, len(bounds) - 1):
        bounds[index], earliest, latest = _place(values, *bounds[index - 1 : index + 2], scale=found.scale)
        ranges.append((earliest, latest))
    if fresh := _fresh_cut(values, bounds[-2], found):
        cut, earliest, latest = _place(values, bounds[-2], fresh, len(values), scale=found.scale)
        bounds.insert(-1, cut)
        ranges.append((earliest, latest))

    levels = [robust.trimmed_mean(values[start:end]) for start, end in pairwise(bounds)]
    confirming = max(SHORTEST, min(_CONFIRMING, len(values) // 4))
    steps = []
    for index, (earliest, latest) in enumerate(ranges):
        start, cut, end = bounds[index : index + 3]
        left, right = cut - start, end - cut
        is_fresh = bool(fresh) and end == len(values)
        error = (max(found.noise, found.scale) if is_fresh else found.noise) * math.sqrt(1 / left + 1 / right)
        margin = (_ABRUPT_STAIR if _is_stair(levels, index) else _ABRUPT) * found.noise**2
        gradual = not is_fresh and _lead_over_line(found.clipped[start:end], left) < margin
        # An exact series has no excursions by chance, so the length of its levels is beside the point.
        confirmed = (
            (len(values) - cut if found.exact else min(left, right)) >= confirming and not is_fresh and not gradual
        )
        before, after = levels[index : index + 2]
        steps.append(Step(cut, earliest, latest, before, after, error, left, right, confirmed, gradual))
    return Steps(steps, found.scale, found.noise)


def fitted_levels(values: Floats, cuts: list[int]) -> Floats:
    """The level that each value is on."""
    levels = np.empty(len(values))
    for start, end in pairwise([0, *cuts, len(values)]):
        levels[start:end] = robust.trimmed_mean(values[start:end])
    return levels


def _place(values: Floats, start: int, cut: int, end: int, *, scale: float) -> tuple[int, int, int]:
    """The likeliest place for a nearby cut, and the first and last that are plausible."""
    before, after = robust.median(values[start:cut]), robust.median(values[cut:end])
    first, last = max(min(start + 3, cut), cut - _SLACK), min(max(end - 3, cut), cut + _SLACK)
    near = values[first:last]
    costs = np.concatenate(([0.0], (np.abs(near - before) - np.abs(near - after)).cumsum()))
    # Taking the noise for Laplace's gives each place a probability.
    weights = np.exp((costs.min() - costs) / (_LAPLACE * scale + 1e-6 * abs(after - before) + 1e-100)).cumsum()
    earliest, latest = (first + weights.searchsorted(weights[-1] * np.array([0.05, 0.95]))).tolist()
    best = first + int(costs.argmin())
    return best, min(earliest, best), max(latest, best)


def _fresh_cut(values: Floats, start: int, found: Segmentation) -> int | None:
    """Where the last few runs left the level that began at `start`. Clipping hides so young a step from `segment`."""
    size = len(values)
    youngest = min(_FRESH_RUNS[-1], (size - start) // 2)
    baseline = values[max(start, size - youngest - _FRESH_BASELINE) : size - youngest]
    if len(baseline) < SHORTEST:
        return None
    level = robust.median(baseline)
    noise = max(found.noise, found.scale, robust.scale(baseline - level))
    recent = (values[: -youngest - 1 : -1] - level).tolist()
    best, cut = _FRESH * noise, None
    for runs in range(_FRESH_RUNS[0], youngest + 1):
        ordered = sorted(recent[:runs])
        # The middle value nearer the old level, so that more than half of the runs must have left it.
        shift = max(ordered[(runs - 1) // 2], -ordered[runs // 2], 0)
        still_away = max(abs(recent[0]), abs(recent[1])) > shift / 2
        if still_away and (contrast := shift / math.sqrt(1 / runs + 1 / len(baseline))) > best:
            best, cut = contrast, size - runs
    return cut


def _is_stair(levels: list[float], index: int) -> bool:
    """Whether the step after this level has a neighbour that goes the same way."""
    rises = [after > before for before, after in pairwise(levels[max(index - 1, 0) : index + 3])]
    return any(one == other for one, other in pairwise(rises))


def _lead_over_line(values: Floats, cut: int) -> float:
    """How much more of the sum of squares a step at `cut` explains than a straight line does."""
    size = len(values)
    centred, time = values - values.mean(), np.arange(size) - (size - 1) / 2
    by_line = (centred @ time) ** 2 / (time @ time)
    by_step = centred[:cut].sum() ** 2 * size / (cut * (size - cut))
    return float(by_step - by_line)
