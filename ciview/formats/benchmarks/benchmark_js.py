"""The lines that Benchmark.js prints for `String(event.target)`."""

from __future__ import annotations

import re
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.benchmarks.measurements import is_plain_output, read_text, report
from ciview.records import Batch, Format, Measurement
from ciview.text.plain import plain

_RESULT = re.compile(
    r"^ *+(.+) x (\d[\d,]*(?:\.\d+)?) ops/sec (?:\S{1,3}?)(\d+(?:\.\d+)?)% \((\d+) runs? sampled\)", re.MULTILINE
)
_FAILED = re.compile(r"^(\S.*): $", re.MULTILINE)  # It means to print the error after the name, and prints nothing.


def _matches(head: str) -> bool:
    return " sampled)" in head and is_plain_output(head) and bool(_RESULT.search(plain(head)))


def _read(path: Path) -> list[Batch]:
    text = read_text(path)
    measurements = []
    for name, rate, margin, samples in _RESULT.findall(text):
        value = float(rate.replace(",", ""))
        measurements.append(
            Measurement(name.strip(), value, "ops/sec", True, value * float(margin) / 100, int(samples))
        )
    if not measurements:
        raise FormatError("it has no line like `name x 1,234 ops/sec ±0.91% (88 runs sampled)`")
    return report(measurements, failed=_FAILED.findall(text))


FORMAT = Format("benchmark.js", _matches, _read)
