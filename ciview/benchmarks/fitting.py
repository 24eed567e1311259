"""Every series' levels and steps, fitted once for all the frames that show them."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass, replace
from itertools import groupby

import polars as pl

from ciview.benchmarks import robust
from ciview.benchmarks.cuts import SHORTEST
from ciview.benchmarks.robust import Floats
from ciview.benchmarks.series import Series, to_points, to_series
from ciview.benchmarks.shared import Shared, shared_noise
from ciview.benchmarks.steps import FEWEST_RUNS, Step, find_steps, fitted_levels

SMALLEST_STEP = 0.01
_OWN = 3.0  # A step this many times the suite's is the benchmark's own.
_FELLOWS = 2  # The steps at one commit that draw a doubtful one to it.


@dataclass(frozen=True)
class SeriesFit:
    """Its numbers are on the scale of `series.values`. The noise is unknown when there are too few runs."""

    series: Series
    steps: list[Step]
    levels: Floats
    scale: float | None = None  # The noise of one run, as measured.
    own_scale: float | None = None  # The same without the part that the suite shares.
    noise: float | None = None  # The mean of n runs errs by noise / √n.


@dataclass(frozen=True)
class Fit:
    points: pl.DataFrame
    series: list[SeriesFit]


def fit(values: pl.DataFrame | Fit) -> Fit:
    """Fit the trunk rows. Pass the result to `find_changes`, `levels` and `noise` to do that only once."""
    if isinstance(values, Fit):
        return values
    points = to_points(values.filter("trunk") if len(values) else values)
    fits = []
    for _, members in groupby(to_series(points), lambda series: series.suite):
        suite = list(members)
        fits += _aligned([_fit_series(*pair) for pair in zip(suite, shared_noise(suite), strict=True)])
    return Fit(points, fits)


def _fit_series(series: Series, shared: Shared) -> SeriesFit:
    values = series.values
    if len(values) < FEWEST_RUNS:
        return SeriesFit(series, [], fitted_levels(values, []))
    if values.min() == values.max():
        return SeriesFit(series, [], values, 0.0, 0.0, 0.0)
    cleaned = values - shared.noise
    found = find_steps(cleaned, shared.steps)
    steps = [_with_suite(step, shared) for step in found.steps if _matters(step, series)]
    levels = fitted_levels(cleaned, [step.at for step in steps])
    return SeriesFit(series, steps, levels, robust.scale(values - levels), found.scale, found.noise)


def _with_suite(step: Step, shared: Shared) -> Step:
    """Removing shared noise sharpens the suite's own steps. They are no surer, and no more abrupt, than they were."""
    for at, common in shared.steps.items():
        if abs(at - step.at) < SHORTEST:
            step = replace(step, error=math.hypot(step.error, common.error))
            if abs(step.size) > _OWN * abs(common.size):
                return step
            gradual = step.gradual or common.gradual
            return replace(step, gradual=gradual, blurred=common.blurred, confirmed=step.confirmed and not gradual)
    return step


def _matters(step: Step, series: Series) -> bool:
    """Whether it is large enough, and shows in the values as measured: removing shared noise can also make a step."""
    if abs(step.size) < (math.log1p(SMALLEST_STEP) if series.logarithmic else SMALLEST_STEP * abs(step.before)):
        return False
    before, after = map(robust.trimmed_mean, step.sides(series.values))
    return step.size != 0 and (after - before) / step.size >= 0.5


def _aligned(fits: list[SeriesFit]) -> list[SeriesFit]:
    """Move a step whose place is in doubt to where other benchmarks of its suite step, so that they are one event."""
    votes = Counter(int(each.series.positions[step.at]) for each in fits for step in each.steps if not step.gradual)
    aligned = []
    for each in fits:
        steps, levels = list(each.steps), each.levels.copy()
        for index, step in enumerate(steps):
            low = steps[index - 1].at + 1 if index else 0
            high = steps[index + 1].at if index + 1 < len(steps) else len(levels)
            places = range(max(step.earliest, low), min(step.latest + 1, high))
            support = {at: votes[int(each.series.positions[at])] for at in places}
            at = max(places, key=support.__getitem__)
            if support[at] >= _FELLOWS and support[at] > support[step.at]:
                levels[min(at, step.at) : max(at, step.at)] = levels[step.at if at < step.at else step.at - 1]
                moved = at - step.at
                steps[index] = replace(
                    step, at=at, runs_before=step.runs_before + moved, runs_after=step.runs_after - moved
                )
        aligned.append(replace(each, steps=steps, levels=levels))
    return aligned
