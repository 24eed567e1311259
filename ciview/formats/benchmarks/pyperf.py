"""pyperf's JSON, which pyperformance writes too."""

from __future__ import annotations

import re
import statistics
from pathlib import Path

from ciview.formats.benchmarks.measurements import metric_name, number, objects, read_json, report
from ciview.formats.members import at
from ciview.records import Batch, Format, Measurement

_START = re.compile(r'\s*\{\s*"(?:benchmarks|metadata|version)"\s*:')
_RUNS = re.compile(r'"runs"\s*:\s*\[\s*\{\s*"(?:metadata|values|warmups)"')
_UNITS = {"second": "s", "byte": "B", "integer": None}


def _matches(head: str) -> bool:
    return bool(_START.match(head)) and '"benchmarks"' in head and bool(_RUNS.search(head))


def _read(path: Path) -> list[Batch]:
    data = read_json(path)
    measurements, failed = [], []
    for benchmark in objects(at(data, "benchmarks"), "benchmarks"):
        about = (data.get("metadata") or {}) | (benchmark.get("metadata") or {})  # What all share is written once.
        name, unit = about["name"], _UNITS.get(about.get("unit", "second"))
        written = (value for run in objects(benchmark.get("runs"), "runs") for value in run.get("values") or ())
        values = [value for value in map(number, written) if value is not None]
        if not values:
            failed.append(name)
            continue
        measurements.append(
            Measurement(
                metric_name(name, "memory") if unit == "B" else name,  # --track-memory measures under the same name.
                statistics.fmean(values),
                unit,
                False if unit else None,
                statistics.stdev(values) if len(values) > 1 else None,
                len(values),
                about.get("cpu_model_name"),
            )
        )
    return report(measurements, failed=failed)


FORMAT = Format("pyperf", _matches, _read)
