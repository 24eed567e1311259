"""The text of `cargo bench`: libtest's lines, and Criterion's own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.benchmarks.measurements import is_plain_output, report
from ciview.formats.benchmarks.units import higher_is_better, scale_of
from ciview.records import Batch, Format, Measurement
from ciview.text.decoding import decode
from ciview.text.plain import plain

_LIBTEST = re.compile(r"^test (.+?) +\.\.\. bench: +(\d[\d,.]*) (\S+) \(\+/- (\d[\d,.]*)\)", re.MULTILINE)
# A long name has a line to itself. The three times are an estimate between the ends of its confidence interval.
_CRITERION = re.compile(
    r"^(?P<name>\S(?:.*\S)?)\n? +time: +\[(?P<times>(?:\d[\d.]* [pnuµμm]?s ?){3})\]",
    re.MULTILINE,
)
_BINARY = re.compile(r"^ *Running .*[/\\](\w+)-[0-9a-f]{16}\b.*", re.MULTILINE)
_SAMPLES = re.compile(r"^Benchmarking (.+): Collecting (\d+) samples", re.MULTILINE)
_FAILED = re.compile(r"^test (.+?) +\.\.\. FAILED", re.MULTILINE)


def _matches(head: str) -> bool:
    return ("bench:" in head or "time:" in head) and is_plain_output(head) and bool(_measurements(plain(head)))


def _read(path: Path) -> list[Batch]:
    text = plain(decode(path.read_bytes()))
    if not (measurements := _measurements(text)):
        raise FormatError("it has no line like `test name ... bench: 52 ns/iter (+/- 3)` or `name  time: [...]`")
    return report(measurements, failed=_FAILED.findall(text))


def _measurements(text: str) -> list[Measurement]:
    """A name that several binaries use is another benchmark in each, and takes the binary's before it."""
    parts = ["", *_BINARY.split(text)]
    found = [
        (binary, measurement)
        for binary, output in zip(parts[::2], parts[1::2], strict=True)
        for measurement in (*_libtest(output), *_criterion(output))
    ]
    users = Counter(name for _, name in {(binary, each.benchmark) for binary, each in found})
    return [
        each._replace(benchmark=f"{binary}::{each.benchmark}") if binary and users[each.benchmark] > 1 else each
        for binary, each in found
    ]


def _libtest(text: str) -> Iterator[Measurement]:
    for name, value, unit, spread in _LIBTEST.findall(text):
        yield Measurement(
            name, float(value.replace(",", "")), unit, higher_is_better(unit), float(spread.replace(",", ""))
        )


def _criterion(text: str) -> Iterator[Measurement]:
    samples = {name: int(size) for name, size in _SAMPLES.findall(text)}
    for name, times in _CRITERION.findall(text):
        words = times.split()
        low, value, high = (
            round(float(size) * scale_of(unit).factor * 1e9, 6)
            for size, unit in zip(words[::2], words[1::2], strict=True)
        )
        yield Measurement(name, value, "ns/iter", False, round((high - low) / 2, 6), samples.get(name))


FORMAT = Format("cargo-bench", _matches, _read)
