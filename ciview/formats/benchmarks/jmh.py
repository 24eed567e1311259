"""JMH's `-rf json`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ciview.errors import FormatError
from ciview.formats.benchmarks.measurements import metric_name, number, objects, read_json, report
from ciview.formats.benchmarks.units import higher_is_better
from ciview.formats.members import at
from ciview.records import Batch, Format, Measurement

_START = re.compile(r'\s*\[\s*\{\s*"(?:jmhVersion|benchmark)"')


def _matches(head: str) -> bool:
    return bool(_START.match(head)) and '"primaryMetric"' in head


def _read(path: Path) -> list[Batch]:
    measurements, failed = [], []
    for result in objects(read_json(path), "results"):
        if "primaryMetric" not in result:
            raise FormatError("a result has no `primaryMetric`")
        name = _name(result)
        metric = result["primaryMetric"]
        primary = _measurement(name, metric, higher_is_better(at(metric, "scoreUnit")))
        if primary is None:
            failed.append(name)
            continue
        measurements.append(primary)
        for label, metric in (result.get("secondaryMetrics") or {}).items():
            # A profiler's rate, such as megabytes allocated a second, is not better for being higher.
            cost = higher_is_better(metric.get("scoreUnit")) is False
            if secondary := _measurement(metric_name(name, label.lstrip("·")), metric, False if cost else None):
                measurements.append(secondary)
    return report(measurements, failed=failed)


def _name(result: dict[str, Any]) -> str:
    """One method may be measured in several modes, and with several parameters and numbers of threads."""
    settings = [result["mode"], *(f"{key}={value}" for key, value in sorted((result.get("params") or {}).items()))]
    if result.get("threads", 1) != 1:
        settings.append(f"threads={result['threads']}")
    return f"{result['benchmark']} ({', '.join(settings)})"


def _measurement(name: str, metric: dict[str, Any], direction: bool | None) -> Measurement | None:
    value = number(at(metric, "score"))
    if value is None:
        return None
    samples = sum(map(len, metric.get("rawData") or ())) or None
    return Measurement(name, value, metric.get("scoreUnit"), direction, number(metric.get("scoreError")), samples)


FORMAT = Format("jmh", _matches, _read)
