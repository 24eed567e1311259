"""Steps, noise and comparisons in benchmark histories. docs/benchmarks.md explains the method.

Each function takes a frame of `VALUES_SCHEMA` with one row for each measured value, in any order.
"""

from ciview.benchmarks.bands import levels, noise
from ciview.benchmarks.changes import find_changes
from ciview.benchmarks.comparison import compare
from ciview.benchmarks.fitting import Fit, fit
from ciview.benchmarks.series import VALUES_SCHEMA, directed

__all__ = ["VALUES_SCHEMA", "Fit", "compare", "directed", "find_changes", "fit", "levels", "noise"]
