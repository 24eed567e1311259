import numpy as np
import pytest
from pytest import approx

from ciview.benchmarks import robust
from ciview.benchmarks.cuts import SHORTEST, segment


@pytest.mark.parametrize("size", [1, 2, 9, 40])
def test_medians_agree_with_numpy(rng, size):
    values = rng.normal(size=size)
    assert robust.median(values) == approx(np.median(values))
    naive = [np.median(values[max(at - 3, 0) : at + 4]) for at in range(size)]
    assert robust.running_median(values, 3) == approx(naive)


def test_row_medians_pass_over_gaps(rng):
    table = np.where(rng.random((30, 8)) < 0.3, np.nan, rng.normal(size=(30, 8)))
    assert robust.row_medians(table) == approx(np.nanmedian(table, axis=1))


def test_long_run_deviation_is_the_weighted_sum_of_autocovariances(rng):
    values = rng.normal(size=60).cumsum()
    centred = values - values.mean()
    naive = sum((1 - abs(lag) / 9) * (centred[abs(lag) :] @ centred[: 60 - abs(lag)]) / 60 for lag in range(-8, 9))
    assert robust.long_run_deviation(values) == approx(naive**0.5)


def test_slope_has_the_least_absolute_error(rng):
    along = rng.normal(size=50)
    values = 1.5 * along + rng.standard_cauchy(50)
    assert robust.slope(values, along) == min(values / along, key=lambda slope: np.abs(values - slope * along).sum())


def test_a_cut_has_the_least_squared_error(rng):
    for at in rng.integers(25, 75, 20):
        found = segment(rng.normal(size=100) + 3 * (np.arange(100) >= at))
        errors = {
            cut: cut * found.clipped[:cut].var() + (100 - cut) * found.clipped[cut:].var()
            for cut in range(SHORTEST, 101 - SHORTEST)
        }
        assert min(errors, key=errors.get) in found.cuts
