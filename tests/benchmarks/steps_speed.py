"""Time `find_changes` beside ruptures' kernel PELT, on 1,000 benchmarks of 500 runs.

Needs the `bench` extra. Exits with 1 if ciview is the slower.
"""

import math
import sys
import time

import numpy as np
import polars as pl
import ruptures

from ciview.benchmarks import find_changes

BENCHMARKS, RUNS = 1000, 500


def history() -> np.ndarray:
    """Logarithms, runs by benchmarks: heavy-tailed noise, some of it shared, and a 10% step in every other column."""
    rng = np.random.default_rng(1)
    logs = 0.02 * rng.standard_t(3, (RUNS, BENCHMARKS)) + 0.02 * rng.normal(size=(RUNS, 1))
    logs[:, ::2] += math.log(1.1) * (np.arange(RUNS)[:, None] >= rng.integers(50, RUNS - 50, BENCHMARKS // 2))
    return logs


def main() -> None:
    logs = history()
    run, benchmark = np.indices(logs.shape).reshape(2, -1)
    values = pl.DataFrame({"position": run, "benchmark": benchmark, "value": np.exp(logs).ravel()}).with_columns(
        commit="position", unit=pl.lit("ms"), trunk=True
    )

    start = time.process_time()
    found = len(find_changes(values))
    ours = time.process_time() - start

    start = time.process_time()
    detector = ruptures.KernelCPD
    cuts = sum(len(detector("rbf", min_size=5).fit_predict(column.copy(), pen=math.log(RUNS))) - 1 for column in logs.T)
    theirs = time.process_time() - start

    print(f"planted   {BENCHMARKS // 2} steps")
    print(f"ciview    {found} steps in {ours:.2f} CPU s")
    print(f"ruptures  {cuts} steps in {theirs:.2f} CPU s")
    print(f"ratio     {ours / theirs:.2f}")
    sys.exit(ours >= theirs)


if __name__ == "__main__":
    main()
