"""Where one series changes level: binary segmentation proposes cuts freely, and the weak ones are pruned.

A cut is the index of the first value on the new level.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from ciview.benchmarks import robust
from ciview.benchmarks.robust import Floats

SHORTEST = 5  # Runs on a level.
KEEP = 5.3  # Standard errors.
_KEEP_EXPECTED = 2.5  # Where the place is known beforehand, there is no search to pay for.
_PROPOSE = 2.5
_REACH = 15  # Of the running median, to each side.
_CLIP = 1.2  # Scales.
_FAR = 25.0  # Scales.
_LOCAL = 0.8  # A level's own scale is a rough estimate, so it counts only when clearly larger.
_LASTING = 25  # Runs on a level for it to count in full.

_Noise = Callable[[int, int], float]  # Of the runs from a start to an end.


@dataclass(frozen=True)
class Segmentation:
    cuts: list[int]
    clipped: Floats  # The values with their outliers pulled in.
    scale: float  # The noise of one run.
    noise: float  # The mean of n runs errs by noise / √n, correlation allowed for.
    exact: bool  # Most values repeat their neighbours', as sizes and counts do.


def segment(values: Floats, expected: Collection[int] = ()) -> Segmentation:
    """Cut the series. Less evidence is asked of a cut at an `expected` place."""
    size = len(values)
    trend, scale = _trend(values)
    deviations = np.minimum(np.maximum(values - trend, -_CLIP * scale), _CLIP * scale)
    clipped = trend + deviations
    sums = np.concatenate(([0.0], (clipped - clipped[0]).cumsum()))
    # An exact series has no noise but that of the arithmetic.
    noise = max(robust.long_run_deviation(deviations), 1e-9 * float(np.abs(clipped).max()), 1e-100)
    cuts = _propose(sums, [0, *_spaced(expected, size), size], noise)
    while True:
        cuts = _prune(sums, cuts, _everywhere(noise), expected)
        # The running median follows slow noise, and so hides it. The levels do not.
        wider = robust.autoregressive_deviation(_residuals(sums, cuts))
        if wider <= noise:
            break
        noise = wider
    # Noise differs between periods, so each cut must also stand out from the runs on its own two sides.
    cuts = _prune(sums, cuts, lambda start, end: max(noise, _LOCAL * robust.scatter(values[start:end])), expected)
    return Segmentation(cuts, clipped, scale, noise, exact=robust.scale(deviations) == 0)


def _trend(values: Floats) -> tuple[Floats, float]:
    """The running median, and the scale of the values around it."""
    trend = robust.running_median(values, min(_REACH, max(len(values) // 4, SHORTEST - 1)))
    brief = robust.running_median(values, SHORTEST - 1)
    scale = max(robust.scale(values - trend), _flicker(values - brief))
    # A short stay on a level far from the others is no outlier. At the very end, it is too young to tell.
    far = np.abs(brief - trend) > _FAR * scale
    far[-SHORTEST:] &= far[-SHORTEST - 1]
    return np.where(far, brief, trend), scale


def _flicker(deviations: Floats) -> float:
    """The scale of coarsely rounded values, most of which do not deviate at all. Zero for any others."""
    flickers = np.abs(deviations[deviations != 0])
    share = len(flickers) / len(deviations)
    return robust.median(flickers) * math.sqrt(share) if 0.02 <= share < 0.5 else 0.0


def _residuals(sums: Floats, cuts: list[int]) -> Floats:
    bounds = np.array([0, *cuts, len(sums) - 1])
    lengths = bounds[1:] - bounds[:-1]
    means: Floats = np.repeat((sums[bounds[1:]] - sums[bounds[:-1]]) / lengths, lengths)
    return sums[1:] - sums[:-1] - means


def _everywhere(noise: float) -> _Noise:
    return lambda start, end: noise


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


def _prune(sums: Floats, cuts: list[int], noise: _Noise, expected: Collection[int]) -> list[int]:
    """Drop the weakest cut and let its neighbours move, until all are strong enough."""
    bounds = [0, *cuts, len(sums) - 1]
    lasting = min(_LASTING, bounds[-1] / 4)

    def strength(index: int) -> float:
        start, cut, end = bounds[index - 1 : index + 2]
        left, right = cut - start, end - cut
        step = abs((sums[end] - sums[cut]) / right - (sums[cut] - sums[start]) / left)
        error = math.sqrt(noise(start, cut) ** 2 / left + noise(cut, end) ** 2 / right)
        # Most false alarms are short excursions, so a short side counts for less.
        errors = step / error * min(1, left / lasting, right / lasting)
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
