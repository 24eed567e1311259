import numpy as np
import polars as pl
import pytest

from ciview import benchmarks
from ciview.settings import BenchmarkRule
from ciview.text import figures

ABSURD = [1.7e308, -1.7e308, 1e160, 9e49, -9e49, 2e-50, 1e-200, 5e-324, 0, -1, np.inf, -np.inf, np.nan]


def test_a_rate_that_changes_its_prefix_is_one_series(history, steady):
    late = pl.col("position") >= 20
    values = history(
        steady(40),
        value=pl.col("value") * pl.when(late).then(9.0).otherwise(0.012),
        unit=pl.when(late).then(pl.lit("Mbits/sec")).otherwise(pl.lit("Gbits/sec")),
    )
    found = benchmarks.find_changes(values).select("change_pct", "cause", "direction").rows()
    assert found == [(pytest.approx(-25, abs=2), "commit", "regression")]


def test_the_first_rule_that_matches_sets_the_direction(history, steady):
    values = history(steady(1, 3), higher_is_better=False)
    values = pl.concat([benchmarks.VALUES_SCHEMA.to_frame(), values], how="diagonal_relaxed")
    rules = [BenchmarkRule("b0", True, suite="other"), BenchmarkRule("b0", False), BenchmarkRule("b*", True)]
    assert benchmarks.directed(values, rules)["higher_is_better"].to_list() == [False, True, True]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", ["step", "wild"])
def test_absurd_values_give_finite_figures(history, steady, rng, shape):
    table = steady(30, len(ABSURD))
    if shape == "step":
        table[16:] = ABSURD
    else:
        table[:, :6], table[:, 6:] = rng.choice(ABSURD, (30, 6)), rng.choice([9e49, 2e-50], (30, len(ABSURD) - 6))
    values = history(table)
    fit = benchmarks.fit(values)
    views = benchmarks.find_changes(fit), benchmarks.levels(fit), benchmarks.noise(fit)
    for view in (*views, benchmarks.compare(values, "c15", "c16")):
        assert view.select(pl.all_horizontal(pl.col(pl.Float64).is_finite().all())).item()


@pytest.mark.parametrize("value", ABSURD)
def test_absurd_figures_are_short(value):
    change, _ = figures.share_with_interval("change_pct", {"change_pct": value})
    for text in (figures.number(value), figures.duration(value), figures.figure(value, "hours"), change):
        assert len(text) < 20
