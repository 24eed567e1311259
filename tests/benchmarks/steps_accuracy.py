"""ciview beside Otava and ruptures' PELT on simulated benchmarks, as a Markdown table.

Needs what `make bench` installs. python tests/benchmarks/steps_accuracy.py [--seed 101]
"""

import argparse
import math

import numpy as np
import polars as pl
import ruptures
from otava.analysis import compute_change_points

from ciview.benchmarks import find_changes

SUITES, WIDTH, RUNS = 20, 10, 200
STEPPING = 3  # Of each suite's benchmarks.
MARGIN = 2  # Commits between a step and the report that finds it.


def signs(rng, many=1):
    return rng.choice([-1, 1], many)


def lone(percent):
    return lambda rng: (rng.integers(30, RUNS - 30, 1), signs(rng) * math.log1p(percent / 100))


def crowded(rng):
    return rng.integers(20, RUNS - 60) + rng.integers(4, 11, 4).cumsum(), signs(rng, 4) * rng.uniform(0.15, 0.4, 4)


def near_an_end(rng):
    return rng.choice([4, RUNS - 4], 1), signs(rng) * math.log(1.25)


CASES = {
    "a 5% step": lone(5),
    "a 10% step": lone(10),
    "crowded steps, 4 to 10 runs apart": crowded,
    "a 25% step, 4 runs from an end": near_an_end,
}


def noise(rng):
    """A suite's logarithms: correlated, heavy-tailed noise of 1 to 3%, a shared part, and some slow runners."""
    own = rng.uniform(0.01, 0.03, WIDTH) * rng.standard_t(4, (RUNS, WIDTH))
    for run in range(1, RUNS):
        own[run] += 0.3 * own[run - 1]
    runner = rng.normal(0, rng.uniform(0, 0.04), RUNS) + (rng.random(RUNS) < 0.03) * rng.uniform(0.1, 0.5, RUNS)
    return own + runner[:, None] * rng.uniform(0.5, 1.5, WIDTH)


def simulate(rng, case):
    """Logarithms, runs by benchmarks, and the (benchmark, run) of each planted step."""
    logs, planted = np.hstack([noise(rng) for _ in range(SUITES)]), set()
    for column in range(logs.shape[1]):
        if column % WIDTH < STEPPING:
            for at, size in zip(*case(rng), strict=True):
                logs[at:, column] += size
                planted.add((column, int(at)))
    return logs, planted


def by_ciview(width, *conditions):
    def find(logs):
        run, column = np.indices(logs.shape).reshape(2, -1)
        values = pl.DataFrame({"position": run, "benchmark": column, "value": np.exp(logs).ravel()})
        values = values.with_columns(suite=pl.col("benchmark") // width, unit=pl.lit("ms"), trunk=True)
        return set(
            find_changes(values).filter(True, *conditions).select(pl.col("benchmark").cast(int), "position").rows()
        )

    return find


def by_series(detect):
    return lambda logs: {(column, int(at)) for column, series in enumerate(logs.T) for at in detect(series.copy())}


def otava(series):
    """With its defaults. It needs a list: in an array it misplaces its windows."""
    return [point.index for point in compute_change_points(np.exp(series).tolist())[0]]


def pelt(series):
    return ruptures.KernelCPD("rbf", min_size=3).fit_predict(series, pen=math.log(RUNS))[:-1]


FINDERS = {
    "ciview": by_ciview(WIDTH),
    "confirmed only": by_ciview(WIDTH, "confirmed"),
    "each series alone": by_ciview(1),
    "Otava": by_series(otava),
    "PELT": by_series(pelt),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=101)
    rng = np.random.default_rng(parser.parse_args().seed)
    false_alarms = dict.fromkeys(FINDERS, 0)
    print(f"| simulated | {' | '.join(FINDERS)} |\n|{'---|' * (len(FINDERS) + 1)}")
    for title, case in CASES.items():
        logs, planted = simulate(rng, case)
        shares = []
        for name, find in FINDERS.items():
            found = find(logs)
            near = {(column, at + off) for column, at in found for off in range(-MARGIN, MARGIN + 1)}
            shares.append(len(planted & near) / len(planted))
            false_alarms[name] += sum(column % WIDTH >= STEPPING for column, _ in found)
        print(f"| {title} | {' | '.join(f'{share:.0%}' for share in shares)} |")
    points = len(CASES) * SUITES * (WIDTH - STEPPING) * RUNS
    rates = (f"{1000 * alarms / points:.2f}" for alarms in false_alarms.values())
    print(f"| false alarms per 1,000 unchanged points | {' | '.join(rates)} |")


if __name__ == "__main__":
    main()
