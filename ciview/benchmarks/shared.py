"""The noise that the benchmarks of one run share, because they ran on one machine at one time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ciview.benchmarks import robust
from ciview.benchmarks.parameters import PARAMETERS as P
from ciview.benchmarks.partition import weigh
from ciview.benchmarks.robust import Floats
from ciview.benchmarks.series import Panel, Series
from ciview.benchmarks.steps import FEWEST_RUNS, Step, find_steps, fitted_levels


@dataclass(frozen=True)
class Shared:
    """One series' part in its suite's ups and downs."""

    noise: Floats  # To be subtracted. The suite's lasting steps are not in it.
    steps: dict[int, Step]  # Those steps, by the series' own index, with the error that they add to its sizes.


def shared_noise(suite: Sequence[Series], levels: Sequence[Floats]) -> list[Shared]:
    """For each series of one suite, in order. `levels` keep one benchmark's steps from leaking into the others."""
    result = [Shared(np.zeros(len(series.values)), {}) for series in suite]
    members = [index for index, series in enumerate(suite) if series.load and _varies(series.values)]
    if len(members) < 2:
        return result
    panel = Panel([suite[index] for index in members])
    loads = np.array([series.load for series in panel.series])
    residuals = loads * panel.table([suite[index].values - levels[index] for index in members])
    rises = loads * panel.table([np.diff(levels[index], prepend=levels[index][0]) for index in members])
    # The steps that most benchmarks took together are judged anew, as one series.
    together = (_medians(rises) * (np.abs(_medians(np.sign(rises))) == 1)).cumsum()
    whole = _medians(residuals) + together
    steps = _suite_steps(whole)
    lasting = fitted_levels(whole, steps)
    for index, rows, common in zip(members, panel.rows, common_parts(residuals), strict=True):
        series, noise = suite[index], (common + together - lasting)[rows]
        follows = response(series.load * series.values, noise)
        places = {int(rows.searchsorted(step.at)): replace(step, error=follows * step.error) for step in steps}
        result[index] = Shared(series.load * follows * noise, places)
    return result


def common_parts(table: Floats) -> list[Floats]:
    """For each column of deviations, the median of every row; in a small suite, of the other columns only."""
    if table.shape[1] > P.small_suite:
        return [_medians(table)] * table.shape[1]
    return [_medians(np.delete(table, column, axis=1)) for column in range(table.shape[1])]


def response(costs: Floats, common: Floats) -> float:
    """How strongly a benchmark follows the machine. Differences between neighbours keep steps out of it."""
    return min(max(robust.slope(costs[1:] - costs[:-1], common[1:] - common[:-1]), 0.0), P.steepest)


def _suite_steps(whole: Floats) -> list[Step]:
    steps = find_steps([weigh(whole, logarithmic=True)])[0]
    if steps:
        steps = find_steps([weigh(whole, logarithmic=True, levels=fitted_levels(whole, steps))])[0]
    return [
        replace(step, blurred=abs(step.size) < P.distinct * max(map(robust.scatter, step.sides(whole))))
        for step in steps
    ]


def _medians(table: Floats) -> Floats:
    """Zero for a run of too few benchmarks to tell their own noise from the machine's."""
    enough = np.isfinite(table).sum(axis=1) >= min(table.shape[1], P.many)
    return np.where(enough, robust.row_medians(table), 0.0)


def _varies(values: Floats) -> bool:
    return len(values) >= FEWEST_RUNS and 2 * int(np.count_nonzero(values[1:] - values[:-1])) > len(values)
