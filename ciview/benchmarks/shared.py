"""The noise that the benchmarks of one run share, because they ran on one machine at one time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ciview.benchmarks import robust
from ciview.benchmarks.cuts import segment
from ciview.benchmarks.robust import Floats
from ciview.benchmarks.series import Series
from ciview.benchmarks.steps import FEWEST_RUNS, Step, find_steps, fitted_levels

FEWEST_BENCHMARKS = 2
_QUORUM = 3  # Benchmarks in a run.
_SMALL_SUITE = 8  # Up to here a benchmark would noticeably cancel its own noise.
_STEEPEST = 2.0
_DISTINCT = 2.0  # Scales between two levels for single runs on them to be told apart.
_PANEL = 400  # More benchmarks than this tell no more about a run.


@dataclass(frozen=True)
class Shared:
    """One series' part in its suite's ups and downs."""

    noise: Floats  # To be subtracted. The suite's lasting steps are not in it.
    steps: dict[int, Step]  # Those steps, by the series' own index, with the error that they add to its sizes.


def shared_noise(suite: Sequence[Series]) -> list[Shared]:
    """For each series of one suite, in order."""
    result = [Shared(np.zeros(len(series.values)), {}) for series in suite]
    members = [index for index, series in enumerate(suite) if series.load and _varies(series.values)]
    if len(members) < FEWEST_BENCHMARKS:
        return result
    positions = np.unique(np.concatenate([suite[index].positions for index in members]))
    rows = [positions.searchsorted(suite[index].positions) for index in members]
    costs = [suite[index].load * suite[index].values for index in members]
    panel = range(0, len(members), -(-len(members) // _PANEL))

    table = np.full((len(positions), len(panel)), np.nan)
    for column, member in enumerate(panel):
        table[rows[member], column] = costs[member] - robust.median(costs[member])
    # A benchmark's own steps would leak into the others, so they are found once roughly and taken out.
    for column, (member, common) in enumerate(zip(panel, common_parts(table), strict=True)):
        own = costs[member] - response(costs[member], common[rows[member]]) * common[rows[member]]
        table[rows[member], column] = costs[member] - _own_levels(own, costs[member])

    whole = _medians(table)
    steps = [
        replace(step, blurred=abs(step.size) < _DISTINCT * max(map(robust.scatter, step.sides(whole))))
        for step in find_steps(whole).steps
    ]
    cuts = [step.at for step in steps]
    commons = common_parts(table) if len(members) <= _SMALL_SUITE else [whole]
    noises = [common - fitted_levels(common, cuts) for common in commons]
    for member, index in enumerate(members):
        noise = noises[member % len(noises)][rows[member]]
        follows = response(costs[member], noise)
        places = {int(rows[member].searchsorted(step.at)): replace(step, error=follows * step.error) for step in steps}
        result[index] = Shared(suite[index].load * follows * noise, places)
    return result


def common_parts(table: Floats) -> list[Floats]:
    """For each column of deviations, the median of every row; in a small suite, of the other columns only."""
    if table.shape[1] > _SMALL_SUITE:
        return [_medians(table)] * table.shape[1]
    return [_medians(np.delete(table, column, axis=1)) for column in range(table.shape[1])]


def _own_levels(own: Floats, measured: Floats) -> Floats:
    """The levels of `own`, but for the steps that it owes to the other benchmarks."""
    cuts = segment(own).cuts
    seen, shown = (np.diff(fitted_levels(values, cuts)[[0, *cuts]]) for values in (own, measured))
    return fitted_levels(own, [cut for cut, real in zip(cuts, seen * shown >= seen**2 / 2, strict=True) if real])


def _medians(table: Floats) -> Floats:
    """Zero for a run of too few benchmarks to tell their own noise from the machine's."""
    enough = np.isfinite(table).sum(axis=1) >= min(table.shape[1], _QUORUM)
    return np.where(enough, robust.row_medians(table), 0.0)


def _varies(values: Floats) -> bool:
    return len(values) >= FEWEST_RUNS and 2 * int(np.count_nonzero(values[1:] - values[:-1])) > len(values)


def response(costs: Floats, common: Floats) -> float:
    """How strongly a benchmark follows the machine. Differences between neighbours keep steps out of it."""
    return min(max(robust.slope(costs[1:] - costs[:-1], common[1:] - common[:-1]), 0.0), _STEEPEST)
