"""hyperfine's `--export-json`."""

from __future__ import annotations

import re
import statistics
from pathlib import Path

from ciview.formats.benchmarks.measurements import metric_name, number, objects, read_json, report
from ciview.formats.members import at
from ciview.records import Batch, Format, Measurement

_START = re.compile(r'\s*\{\s*"results"\s*:\s*\[\s*\{\s*"command"')


def _matches(head: str) -> bool:
    return bool(_START.match(head)) and '"mean"' in head


def _read(path: Path) -> list[Batch]:
    measurements, failed = [], []
    for result in objects(at(read_json(path), "results"), "results"):
        mean, codes = number(result.get("mean")), result.get("exit_codes") or ()
        # Under --ignore-failure a command may always exit 1, as grep does. Mixed codes time different work.
        if mean is None or len(set(codes)) > 1:
            failed.append(result["command"])
        else:
            samples = len(result.get("times") or ()) or None
            measurements.append(Measurement(result["command"], mean, "s", False, number(result.get("stddev")), samples))
            if any(peaks := result.get("memory_usage_byte") or ()):
                name = metric_name(result["command"], "memory")
                measurements.append(Measurement(name, statistics.median(peaks), "B", False, samples=len(peaks)))
    return report(measurements, failed=failed)


FORMAT = Format("hyperfine", _matches, _read)
