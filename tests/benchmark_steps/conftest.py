import numpy as np
import polars as pl
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture
def history():
    """Values from an array of runs by benchmarks. Run 5 is commit c5, column 2 is b2, and keywords replace columns."""

    def history(table, **columns):
        table = np.asarray(table, float).reshape(len(table), -1)
        run, benchmark = np.indices(table.shape).reshape(2, -1)
        return (
            pl.DataFrame({"position": run, "benchmark": benchmark, "value": table.ravel()})
            .with_columns(
                benchmark=pl.format("b{}", "benchmark"),
                commit=pl.format("c{}", "position"),
                unit=pl.lit("ms"),
                trunk=True,
            )
            .with_columns(**columns)
        )

    return history


@pytest.fixture
def steady(rng):
    """Times near 100, with 2% of noise of their own."""
    return lambda runs, benchmarks=1: 100 * np.exp(0.02 * rng.normal(size=(runs, benchmarks)))
