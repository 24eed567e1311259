"""`vitest bench --outputJson`."""

from __future__ import annotations

import re
from pathlib import Path

from ciview.formats.benchmarks.measurements import number, objects, read_json, report
from ciview.formats.members import at
from ciview.records import Batch, Format, Measurement

_START = re.compile(r'\s*\{\s*"files"\s*:\s*\[\s*\{\s*"filepath"')


def _matches(head: str) -> bool:
    return bool(_START.match(head)) and '"groups"' in head


def _read(path: Path) -> list[Batch]:
    measurements, failed = [], []
    for file in objects(at(read_json(path), "files"), "files"):
        for group in objects(file.get("groups"), "groups"):
            for result in objects(group.get("benchmarks"), "benchmarks"):
                name, mean = f"{group['fullName']} > {result['name']}", number(result.get("mean"))
                if mean is None:
                    failed.append(name)
                else:
                    spread, samples = number(result.get("sd")), result.get("sampleCount")
                    measurements.append(Measurement(name, mean, "ms", False, spread, samples))
    return report(measurements, failed=failed)


FORMAT = Format("vitest-bench", _matches, _read)
