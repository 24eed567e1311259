"""Bencher Metric Format: each benchmark's measures, or in version 1 a list of them for each set of parameters."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ciview.errors import FormatError
from ciview.formats.benchmarks.measurements import metric_name, number, objects, read_json, report, unit_in_name
from ciview.formats.benchmarks.units import higher_is_better
from ciview.formats.members import at
from ciview.records import Batch, Format, Measurement

_KEY = r'\s*"(?:[^"\\]|\\.)*+"\s*:\s*'
_NUMBERS = r'\{(?:\s*"(?:lower_|upper_)?value"\s*:\s*(?:[\d.eE+-]+|null)\s*,?)+\s*\}'
_ENTRIES = r'\[\s*\{(?:\s*"parameters"[^}]*\}\s*,)?\s*"measures"\s*:\s*\{'
_START = re.compile(rf"\s*\{{{_KEY}(?:\{{{_KEY}{_NUMBERS}|{_ENTRIES})")
# The file names no units. These are those of Bencher's own measures.
_UNITS = {"latency": "ns", "throughput": "ops/s", "file-size": "B", "build-time": "s"}
_MIDDLES = ("value", "typical", "median", "mean")


def _read(path: Path) -> list[Batch]:
    data = read_json(path)
    if not data or not isinstance(data, dict):
        raise FormatError("it is not an object that holds each benchmark's measures")
    measurements, failed = [], []
    for benchmark, entries in data.items():
        for entry in objects([{"measures": entries}] if isinstance(entries, dict) else entries, "measures"):
            parameters = ", ".join(f"{key}={value}" for key, value in sorted((entry.get("parameters") or {}).items()))
            for measure, metrics in entry["measures"].items():
                name = f"{benchmark} ({parameters})" if parameters else benchmark
                name = name if measure.lower() == "latency" else metric_name(name, measure)
                unit = _UNITS.get(measure.lower().replace(" ", "-")) or unit_in_name(measure)
                if found := _measurements(name, unit, metrics):
                    measurements += found
                else:
                    failed.append(name)
    return report(measurements, failed=failed)


def _measurements(name: str, unit: str | None, metrics: dict[str, Any]) -> list[Measurement]:
    """The middle value under the measure's name, and any other, such as a percentile, under its own."""
    middle = next((key for key in _MIDDLES if key in metrics), None)
    low, high = number(at(metrics, "lower_value")), number(at(metrics, "upper_value"))
    spread = None if low is None or high is None else (high - low) / 2
    return [
        Measurement(name, value, unit, higher_is_better(unit), spread)
        if key == middle
        else Measurement(metric_name(name, key), value, unit, higher_is_better(unit))
        for key in metrics
        if key not in ("lower_value", "upper_value") and (value := number(metrics[key])) is not None
    ]


FORMAT = Format("bencher", lambda head: bool(_START.match(head)), _read)
