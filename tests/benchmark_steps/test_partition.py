from itertools import pairwise

import numpy as np
from pytest import approx

from ciview.benchmarks.partition import candidate_levels, partition, weigh


def level_cost(runs, start, end):
    return min(runs.costs(start, end, level).sum() for level in candidate_levels(runs))


def least_cost(runs):
    """By trying every place for the last cut before every run."""
    best = [0.0]
    for end in range(1, len(runs.values) + 1):
        prices = [0, *runs.step_costs[1:end]]
        best.append(min(best[start] + prices[start] + level_cost(runs, start, end) for start in range(end)))
    return best[-1]


def test_the_cuts_are_the_cheapest_whatever_is_solved_beside_them(rng):
    series = []
    for size in (12, 30, 21, 25):
        values = rng.standard_t(3, size) + 8 * (rng.random(size) < 0.12).cumsum()
        series.append(weigh(values, logarithmic=True, company=1.0 * (rng.random(size) < 0.1)))
    found = partition(series)
    assert sum(map(len, found)) >= 4
    for runs, cuts in zip(series, found, strict=True):
        levels = sum(level_cost(runs, *span) for span in pairwise([0, *cuts, len(runs.values)]))
        assert levels + runs.step_costs[cuts].sum() == approx(least_cost(runs))


def test_a_noisy_period_has_more_noise(rng):
    values = rng.normal(size=300) * np.repeat([0.02, 0.2, 0.02], [130, 40, 130])
    noise = weigh(values, logarithmic=True).noise
    assert noise[140:160].mean() > 4 * noise[:100].mean()
