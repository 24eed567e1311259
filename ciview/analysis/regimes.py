"""When a series' flake rate last changed, and how many clean runs would show it fixed."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ciview.analysis.bits import Flags

_EVIDENCE = 6.5  # Log-likelihood ratio. A steady rate passes it about once in a hundred histories.
_LUCK = 0.002  # Hundreds of flaky tests are judged every week.
_FEWEST_CLEAN = 20
_MOST_CLEAN = 299  # Enough to show, with 95% confidence, a rate below 1%.


class Regime(NamedTuple):
    start: int  # Of the last regime that holds a flake.
    clean: int  # Runs since the last flake.
    clean_needed: int


def last_regime(flaked: Flags) -> Regime:
    """`flaked` has one flag a run, in commit order, and at least one is set."""
    last = int(np.flatnonzero(flaked)[-1])
    start, stop = 0, len(flaked)
    while cut := _strongest_cut(flaked[start:stop]):  # Binary segmentation, following the last flake.
        start, stop = (start + cut, stop) if start + cut <= last else (start, start + cut)
    return Regime(start, len(flaked) - 1 - last, clean_runs_needed(int(flaked[start:].sum()), last + 1 - start))


def clean_runs_needed(flakes: int, runs: int) -> int:
    """So many that luck would give them once in 500 times, allowing for doubt about the rate.

    After f flakes in n runs, the chance of m clean runs is close to (n / (n + m)) ** f.
    """
    return min(max(math.ceil(runs * (_LUCK ** (-1 / flakes) - 1)), _FEWEST_CLEAN), _MOST_CLEAN)


def _strongest_cut(flaked: Flags) -> int:
    if len(flaked) < 2:
        return 0
    runs, flakes = np.arange(1, len(flaked) + 1), np.cumsum(flaked.astype(np.int64))
    split = _fit(flakes[:-1], runs[:-1]) + _fit(flakes[-1] - flakes[:-1], runs[-1] - runs[:-1])
    # One flake at either end of a long quiet history is no change of rate.
    return (
        int(split.argmax()) + 1 if flakes[-1] > 1 and split.max() - _fit(flakes[-1:], runs[-1:])[0] > _EVIDENCE else 0
    )


def _fit(flakes: NDArray[np.int64], runs: NDArray[np.int64]) -> NDArray[np.float64]:
    """The log-likelihood at the best rate."""
    return np.asarray(sum(part * np.log(np.maximum(part, 1) / runs) for part in (flakes, runs - flakes)))
