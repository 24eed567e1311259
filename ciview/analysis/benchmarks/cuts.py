"""Where one series changes level: binary segmentation proposes cuts freely, and the weak ones are pruned.

A cut is the index of the first value on the new level.
"""

from __future__ import annotations

import math
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ciview.analysis.benchmarks import robust
from ciview.analysis.benchmarks.robust import Floats

SHORTEST = 5  # Runs on a level.
KEEP = 5.5  # Standard errors.
_KEEP_EXPECTED = 3.0  # Where the place is known beforehand, there is no search to pay for.
_PROPOSE = 2.5
_REACH = 15
_CLIP = 2.0
_LASTING = 25


@dataclass(frozen=True)
class Segmentation:
    cuts: list[int]
    clipped: Floats  # The values with their outliers pulled in.
    scale: float  # The noise of one run.
    noise: float  # The mean of n runs errs by noise / √n, correlation allowed for.


def segment(values: Floats, expected: Collection[int] = ()) -> Segmentation:
    """Cut the series. Less evidence is asked of a cut at an `expected` place."""
    size = len(values)
    trend = robust.running_median(values, min(_REACH, max(size // 4, 4)))
    scale = robust.scale(values - trend)
    deviations = np.minimum(np.maximum(values - trend, -_CLIP * scale), _CLIP * scale)
    clipped = trend + deviations
    # An exact series has no noise but that of the arithmetic.
    noise = max(robust.long_run_deviation(deviations), 1e-9 * float(np.abs(clipped).max()), 1e-100)
    sums = np.concatenate(([0.0], (clipped - clipped[0]).cumsum()))
    cuts = _propose(sums, sorted({0, size, *_spaced(expected, size)}), noise)
    local_noise = noise
    while True:
        cuts = _prune(sums, cuts, noise, expected)
        # The running median follows slow noise, and so hides it. The levels do not.
        bounds = np.array([0, *cuts, size])
        lengths = bounds[1:] - bounds[:-1]
        residuals = clipped - clipped[0] - np.repeat((sums[bounds[1:]] - sums[bounds[:-1]]) / lengths, lengths)
        wider = max(local_noise, robust.autoregressive_deviation(residuals))
        if wider <= noise or not cuts:
            return Segmentation(cuts, clipped, scale, max(noise, wider))
        noise = wider


def _spaced(cuts: Collection[int], size: int) -> list[int]:
    kept = [0]
    for cut in sorted(cuts):
        if kept[-1] + SHORTEST <= cut <= size - SHORTEST:
            kept.append(cut)
    return kept[1:]


def _propose(sums: Floats, bounds: list[int], noise: float) -> list[int]:
    cuts, pending = bounds[1:-1], list(pairwise(bounds))
    while pending:
        start, end = pending.pop()
        if end - start >= 2 * SHORTEST:
            cut, contrast = _best_cut(sums, start, end)
            if contrast > _PROPOSE * noise:
                cuts.append(cut)
                pending += [(start, cut), (cut, end)]
    return sorted(cuts)


def _best_cut(sums: Floats, start: int, end: int) -> tuple[int, float]:
    """The cut with the least squared error, and its CUSUM statistic."""
    size = end - start
    left = np.arange(SHORTEST, size - SHORTEST + 1.0)
    excess = sums[start + SHORTEST : end - SHORTEST + 1] - (sums[start] + left * ((sums[end] - sums[start]) / size))
    gain = excess * excess / (left * (size - left))
    best = int(gain.argmax())
    return start + SHORTEST + best, math.sqrt(gain[best] * size)


def _prune(sums: Floats, cuts: list[int], noise: float, expected: Collection[int]) -> list[int]:
    """Drop the weakest cut and let its neighbours move, until all are strong enough."""
    bounds = [0, *cuts, len(sums) - 1]
    lasting = min(_LASTING, bounds[-1] / 4)

    def strength(index: int) -> float:
        start, cut, end = bounds[index - 1 : index + 2]
        left, right = cut - start, end - cut
        step = abs((sums[end] - sums[cut]) / right - (sums[cut] - sums[start]) / left)
        # Most false alarms are short excursions, so a short side counts for less.
        errors = step / noise / math.sqrt(1 / left + 1 / right) * min(1, left / lasting, right / lasting)
        return float(errors) / (_KEEP_EXPECTED if cut in expected else KEEP)

    strengths = [math.inf, *map(strength, range(1, len(bounds) - 1)), math.inf]
    while (lowest := min(strengths)) < 1:
        weakest = strengths.index(lowest)
        del bounds[weakest], strengths[weakest]
        for index in (weakest - 1, weakest):
            if 0 < index < len(bounds) - 1 and bounds[index] not in expected:
                bounds[index] = _best_cut(sums, bounds[index - 1], bounds[index + 1])[0]
        for index in range(max(weakest - 2, 1), min(weakest + 2, len(bounds) - 1)):
            strengths[index] = strength(index)
    return bounds[1:-1]
