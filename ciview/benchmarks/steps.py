"""Which cuts of a series are steps: where exactly, how large, and how sure."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ciview.benchmarks import robust
from ciview.benchmarks.parameters import PARAMETERS as P
from ciview.benchmarks.partition import Runs, partition, student
from ciview.benchmarks.robust import Floats

FEWEST_RUNS = 2 * P.shortest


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


def find_steps(series: Sequence[Runs]) -> list[list[Step]]:
    """The steps of each series, which must have at least FEWEST_RUNS."""
    return [_Levels(runs, cuts).steps() if cuts else [] for runs, cuts in zip(series, partition(series), strict=True)]


def fitted_levels(values: Floats, steps: Sequence[Step]) -> Floats:
    """The level that each value is on."""
    levels = np.empty(len(values))
    for start, end in pairwise([0, *(step.at for step in steps), len(values)]):
        levels[start:end] = robust.trimmed_mean(values[start:end])
    return levels


class _Levels:
    """Level `i` lasts from `bounds[i]` to `bounds[i + 1]`, so cut `i` lies between levels `i - 1` and `i`."""

    def __init__(self, runs: Runs, cuts: list[int]) -> None:
        self.runs, self.bounds = runs, [0, *cuts, len(runs.values)]
        self.levels = [robust.trimmed_mean(runs.values[start:end]) for start, end in pairwise(self.bounds)]
        self._gains: dict[tuple[int, ...], float] = {}

    def steps(self) -> list[Step]:
        while len(self.levels) > 1:
            standings = self._standings()
            if (cut := self._cut_to_drop(standings)) is None:
                cuts = range(1, len(self.levels))
                sure = [standing >= self._sure_standing(level) for level, standing in enumerate(standings)]
                ranges = [self._place(cut) for cut in cuts]
                return [self._step(cut, *ranges[cut - 1], sure=sure[cut - 1] and sure[cut]) for cut in cuts]
            del self.bounds[cut], self.levels[cut]
            self.levels[cut - 1] = robust.trimmed_mean(self.runs.values[self.bounds[cut - 1] : self.bounds[cut]])
        return []

    def _cut_to_drop(self, standings: list[float]) -> int | None:
        """First the levels that are too short or only outliers go, and then the cuts that no longer pay."""
        last = len(self.levels) - 1
        lengths = np.diff(self.bounds)
        if lengths.min() < P.shortest:
            return min(self._cuts_around(int(lengths.argmin())), key=self._height)
        # The first level may be the end of a long one. The newest may yet last, so it is always shown.
        margins = [standings[0] / P.first_standing, *(standing / P.standing for standing in standings[1:last])]
        if min(margins) < 1:
            return min(self._cuts_around(margins.index(min(margins))), key=self._height)
        cut = min(range(1, last + 1), key=self._profit)
        return cut if self._profit(cut) < 0 else None

    def _standings(self) -> list[float]:
        """For each level, its distance from the nearer neighbour over that of the series' outliers elsewhere."""
        lengths = np.diff(self.bounds)
        strays = np.abs(self.runs.measured - np.repeat(self.levels, lengths))

        def standing(level: int) -> float:
            # The longer a level lasts, the less the outliers count against it.
            doubt = 1 - lengths[level] / self._lasting(level)
            if doubt <= 0:
                return math.inf
            others = np.delete(strays, slice(*self.bounds[level : level + 2]))
            reach = doubt * robust.quantile(others, 1 - P.outlier_share)
            return min(map(self._height, self._cuts_around(level))) / reach if reach else math.inf

        return [standing(level) for level in range(len(lengths))]

    def _lasting(self, level: int) -> float:
        """The length from which the level is no burst of outliers."""
        lasting = min(P.lasting, len(self.runs.values) / 4)
        return P.shortest if self._is_stair(level) else P.excursion * lasting if self._returns(level) else lasting

    def _sure_standing(self, level: int) -> float:
        is_brief = self.bounds[level + 1] - self.bounds[level] < P.brief
        return P.sure_excursion if is_brief and self._returns(level) else P.sure_standing

    def _returns(self, level: int) -> bool:
        """Whether it leads back to where it began."""
        if level in (0, len(self.levels) - 1):
            return False
        into, out_of = self._rise(level), self._rise(level + 1)
        return abs(into + out_of) < P.undone * max(abs(into), abs(out_of))

    def _is_stair(self, level: int) -> bool:
        """Whether it lies on the way from one level to another."""
        return 0 < level < len(self.levels) - 1 and self._rise(level) * self._rise(level + 1) > 0

    def _cuts_around(self, level: int) -> list[int]:
        return [cut for cut in (level, level + 1) if 0 < cut < len(self.levels)]

    def _rise(self, cut: int) -> float:
        return self.levels[cut] - self.levels[cut - 1]

    def _height(self, cut: int) -> float:
        return abs(self._rise(cut))

    def _profit(self, cut: int) -> float:
        """By how much two levels fit better than one, less the price of the step."""
        start, at, end = key = tuple(self.bounds[cut - 1 : cut + 2])
        if key not in self._gains:
            before, after = self.levels[cut - 1 : cut + 1]
            apart = self.runs.costs(start, at, before).sum() + self.runs.costs(at, end, after).sum()
            singles = (before, after, robust.trimmed_mean(self.runs.values[start:end]))
            self._gains[key] = min(self.runs.costs(start, end, level).sum() for level in singles) - apart
        return float(self._gains[key] - self.runs.step_costs[at])

    def _step(self, cut: int, earliest: int, latest: int, *, sure: bool) -> Step:
        start, at, end = self.bounds[cut - 1 : cut + 2]
        noise = self.runs.noise
        error = math.sqrt(noise[start:at].mean() ** 2 / (at - start) + noise[at:end].mean() ** 2 / (end - at))
        gradual = self._lead_over_slope(cut) < (
            P.abrupt_stair if any(map(self._is_stair, (cut - 1, cut))) else P.abrupt
        )
        plain = self._profit(cut) >= P.sure_gain or self._height(cut) >= P.sure_errors * error
        confirmed = plain and sure and not gradual
        before, after = self.levels[cut - 1 : cut + 1]
        return Step(at, earliest, latest, before, after, error, at - start, end - at, confirmed, gradual)

    def _place(self, cut: int) -> tuple[int, int]:
        """Move the cut to its likeliest place, and give the first and last that hold it nine times in ten."""
        start, end = self.bounds[cut - 1], self.bounds[cut + 1]
        first, last = start + P.shortest, end - P.shortest
        # With no ceiling on the cost, an outlier beside the cut goes to the level that it is nearer.
        before, after = (student(self.runs.deviations(first, last, level)) for level in self.levels[cut - 1 : cut + 1])
        costs = np.append(0, (before - after).cumsum()) + self.runs.step_costs[first : last + 1]
        weights = np.exp(costs.min() - costs).cumsum()
        earliest, latest = (first + weights.searchsorted(weights[-1] * np.array([0.05, 0.95]))).tolist()
        at = self.bounds[cut] = first + int(costs.argmin())
        return min(earliest, at), max(latest, at)

    def _lead_over_slope(self, cut: int) -> float:
        """How many more noise variances the step explains than a straight line does, with outliers pulled in."""
        start, at, end = self.bounds[cut - 1 : cut + 2]
        size, noise = end - start, float(self.runs.noise[start:end].mean())
        levels = np.repeat(self.levels[cut - 1 : cut + 1], [at - start, end - at])
        values = levels + np.clip(self.runs.values[start:end] - levels, -2 * noise, 2 * noise)
        centred, time = (values - values.mean()) / noise, np.arange(size) - (size - 1) / 2
        by_slope = (centred @ time) ** 2 / (time @ time)
        by_step = centred[: at - start].sum() ** 2 * size / ((at - start) * (end - at))
        return float(by_step - by_slope)
