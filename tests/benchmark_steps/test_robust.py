import numpy as np
import pytest
from pytest import approx

from ciview.benchmarks import robust


@pytest.mark.parametrize("size", [1, 2, 9, 40])
def test_medians_agree_with_numpy(rng, size):
    values = rng.normal(size=size)
    assert robust.median(values) == approx(np.median(values))
    naive = [np.median(values[max(at - 3, 0) : at + 4]) for at in range(size)]
    assert robust.running_median(values, 3) == approx(naive)
    naive = [robust.scale(values[max(at - 3, 0) : at + 4]) for at in range(size)]
    assert robust.running_scale(values, 3) == approx(naive)


def test_row_medians_pass_over_gaps(rng):
    table = np.where(rng.random((30, 8)) < 0.3, np.nan, rng.normal(size=(30, 8)))
    assert robust.row_medians(table) == approx(np.nanmedian(table, axis=1))


@pytest.mark.parametrize(("kept", "factor"), [(-0.5, 1), (0, 1), (0.5, 1.6)])
def test_correlation_widens_the_error_of_a_mean(rng, kept, factor):
    values = rng.normal(size=5000)
    for run in range(1, len(values)):
        values[run] += kept * values[run - 1]
    assert robust.correlation_factor(values) == approx(factor, abs=0.1)


def test_slope_has_the_least_absolute_error(rng):
    along = rng.normal(size=50)
    values = 1.5 * along + rng.standard_cauchy(50)
    assert robust.slope(values, along) == min(values / along, key=lambda slope: np.abs(values - slope * along).sum())
