"""The text of `cargo bench`: libtest's lines, and Criterion's own."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.benchmarks.measurements import is_plain_output, metric_name, nanoseconds, read_text, report
from ciview.formats.benchmarks.units import higher_is_better
from ciview.records import Batch, Format, Measurement
from ciview.text.plain import plain

# Whatever is printed while a benchmark runs comes between its name and its time.
_LIBTEST = re.compile(
    r"^test (.+?) +\.\.\.(?! (?:ok$|ignored|FAILED))(?:.*\n(?!test .* \.\.\.))*?.*?"
    r"bench: +(\d[\d,.]*) (\S+) \(\+/- (\d[\d,.]*)\)(?: = (\d+) (MB/s))?",
    re.MULTILINE,
)
# A long name has a line to itself. The three times are an estimate between the ends of its confidence interval.
_CRITERION = re.compile(
    r"^(?P<name>\S(?:.*\S)?)\n? +time: +\[(?P<times>(?:\d[\d.]* [pnuµμm]?s ?){3})\]"
    r"(?:\s+thrpt: +\[(?P<rates>(?:\d[\d.]* +\w+/s *){3})\])?",
    re.MULTILINE,
)
_BINARY = re.compile(r"^ *Running .*[/\\](\w+)-[0-9a-f]{16}\b.*", re.MULTILINE)
_SAMPLES = re.compile(r"^Benchmarking (.+): Collecting (\d+) samples", re.MULTILINE)
_FAILED = re.compile(r"^test (.+?) +\.\.\. FAILED", re.MULTILINE)


def _matches(head: str) -> bool:
    return ("bench:" in head or "time:" in head) and is_plain_output(head) and bool(_measurements(plain(head)))


def _read(path: Path) -> list[Batch]:
    text = read_text(path)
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
    for name, value, unit, spread, rate, rate_unit in _LIBTEST.findall(text):
        yield Measurement(
            name, float(value.replace(",", "")), unit, higher_is_better(unit), float(spread.replace(",", ""))
        )
        if rate:
            yield Measurement(metric_name(name, "throughput"), float(rate), rate_unit, True)


def _criterion(text: str) -> Iterator[Measurement]:
    samples = {name: int(size) for name, size in _SAMPLES.findall(text)}
    for name, times, rates in _CRITERION.findall(text):
        words = times.split()
        low, value, high = map(nanoseconds, words[::2], words[1::2])
        yield Measurement(name, value, "ns/iter", False, round((high - low) / 2, 6), samples.get(name))
        if rates:
            rate, unit = rates.split()[2:4]
            yield Measurement(metric_name(name, "throughput"), float(rate), unit, True, samples=samples.get(name))


FORMAT = Format("cargo-bench", _matches, _read)
