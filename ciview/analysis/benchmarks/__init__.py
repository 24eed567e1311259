"""Steps, noise and comparisons in benchmark histories. docs/benchmarks.md explains the method.

Each function takes a frame of `VALUES_SCHEMA` with one row for each measured value, in any order.
"""

from ciview.analysis.benchmarks.bands import levels, noise
from ciview.analysis.benchmarks.changes import find_changes
from ciview.analysis.benchmarks.comparison import compare
from ciview.analysis.benchmarks.fitting import Fit, fit
from ciview.analysis.benchmarks.series import VALUES_SCHEMA

__all__ = ["VALUES_SCHEMA", "Fit", "compare", "find_changes", "fit", "levels", "noise"]
