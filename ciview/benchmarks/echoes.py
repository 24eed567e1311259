"""What the same benchmark did in other suites, such as other platforms, when it stepped in one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ciview.benchmarks import robust
from ciview.benchmarks.fitting import SeriesFit
from ciview.benchmarks.parameters import PARAMETERS as P
from ciview.benchmarks.series import Panel
from ciview.benchmarks.steps import Step


class Echo(NamedTuple):
    """Counts of other suites. One that was not measured then, or is too noisy to tell, is in neither."""

    echoed: int  # It moved the same way.
    silent: int  # It stayed, and would have shown such a step.


class Namesakes:
    """One benchmark's series in every suite."""

    def __init__(self, fits: Sequence[SeriesFit]) -> None:
        self._panel = Panel([each.series for each in fits])
        self._values = self._panel.table([each.series.values for each in fits])
        self._noise = np.array([each.scale for each in fits], float)

    def echo(self, member: int, step: Step) -> Echo:
        """The runs among which the step's place is in doubt count for neither side."""
        rows = self._panel.rows[member]
        first = max(step.earliest - P.context, step.at - step.runs_before)
        last = min(step.latest + P.context, step.at + step.runs_after) - 1
        before = self._values[rows[first] : rows[step.earliest - 1] + 1].T
        after = self._values[rows[step.latest] : rows[last] + 1].T
        sizes = np.isfinite(before).sum(axis=1), np.isfinite(after).sum(axis=1)
        asked = (np.minimum(*sizes) >= P.shortest) & (np.arange(len(self._noise)) != member)
        if not asked.any():
            return Echo(0, 0)
        moved = (robust.row_medians(after[asked]) - robust.row_medians(before[asked])) / step.size
        doubt = P.interval * self._noise[asked] * np.sqrt(1 / sizes[0][asked] + 1 / sizes[1][asked]) / abs(step.size)
        echoed, silent = moved > np.maximum(doubt, P.echo), np.abs(moved) < np.minimum(1 - doubt, P.echo)
        return Echo(int(echoed.sum()), int(silent.sum()))
