"""Google Benchmark's console table, read into the rows that its JSON would have."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ciview.errors import FormatError
from ciview.formats.benchmarks.google_benchmark import from_rows
from ciview.formats.benchmarks.measurements import is_plain_output, read_text
from ciview.records import Batch, Format
from ciview.text.plain import plain

_HEADER = re.compile(r"^Benchmark +Time +CPU +Iterations(.*)", re.MULTILINE)
_NUMBER = r"-?\d[\d.]*(?:e[+-]?\d+)?"
_RESULT = re.compile(rf"(\S.*?) ++({_NUMBER}) ([num]?s) +{_NUMBER} [num]?s +(\d+)(.*)")
_FAILED = re.compile(r"(\S.*?) ++(?:ERROR OCCURRED|SKIPPED): ")
_AMOUNT = rf"(?P<size>{_NUMBER})(?P<prefix>[kKMGTPE]i?|[munpf])?(?P<unit>B/s| items/s|/s|s)?(?!\S)"
_COUNTER = re.compile(rf" +(?:(?P<name>[^\s=][^=]*)=)?{_AMOUNT}")
_OLD_NAMES = {"B/s": "bytes_per_second", " items/s": "items_per_second"}
_UNITS = {"/s": "1/s", "s": "s"}
_CPUS = re.compile(r"^Run on \((\d+) X", re.MULTILINE)
_DATE = re.compile(r"^(\d{4}-\d\d-\d\d[T ]\S+)\nRunning ", re.MULTILINE)


def _matches(head: str) -> bool:
    return "Iterations" in head and is_plain_output(head) and bool(_HEADER.search(plain(head)))


def _read(path: Path) -> list[Batch]:
    text = read_text(path)
    _, *tables = _HEADER.split(text)
    if not tables:
        raise FormatError("it has no table headed `Benchmark  Time  CPU  Iterations`")
    rows = [row for header, table in zip(tables[::2], tables[1::2], strict=True) for row in _rows(header, table)]
    cpus, date = _CPUS.search(text), _DATE.search(text)
    return from_rows(rows, cpus[1] if cpus else None, date[1] if date else None)


def _rows(header: str, table: str) -> Iterator[dict[str, Any]]:
    for line in table.splitlines():
        if failed := _FAILED.match(line):
            yield {"name": failed[1], "error_occurred": True}
        elif result := _RESULT.fullmatch(line):
            name, time, unit, iterations, rest = result.groups()
            # An aggregate counts its repetitions where the others count iterations.
            row = {"name": name, "real_time": time, "time_unit": unit, "repetitions": int(iterations)}
            counters = _counters(rest, header)
            units = {key: _UNITS.get(each["unit"]) for key, each in counters.items()}
            yield {key: _value(each) for key, each in counters.items()} | row | {"units": units}


def _counters(text: str, header: str) -> dict[str, re.Match[str]]:
    """Each is `name=value`, or stands under its name in the header. A label may follow."""
    found: list[re.Match[str]] = []
    while counter := _COUNTER.match(text, found[-1].end() if found else 0):
        found.append(counter)
    columns = header.replace("UserCounters...", "").split()
    if len(columns) > len(found):  # A name has a space, so tell the columns by their right edges.
        columns = [header[each.start() : each.end()].strip() for each in found]
    names = iter(columns)
    named = ((each["name"] or next(names, None) or _OLD_NAMES.get(each["unit"]), each) for each in found)
    return {name: each for name, each in named if name}


def _value(counter: re.Match[str]) -> float:
    prefix = counter["prefix"] or " "
    # Old versions give a throughput in powers of 1,024 without saying so.
    binary = prefix.endswith("i") or counter["unit"] in _OLD_NAMES or counter["name"] == "bytes_per_second"
    power = "fpnum kMGTPE".index(prefix[0].replace("K", "k")) - 5
    return float(float(counter["size"]) * (1024 if binary and power > 0 else 1000) ** power)


FORMAT = Format("google-benchmark-text", _matches, _read)
