"""Google Benchmark's `--benchmark_format=json`: real time, and the throughput counters."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ciview.formats.benchmarks.measurements import metric_name, number, objects, read_json, report
from ciview.formats.members import at
from ciview.records import Batch, Format, Measurement, Origin
from ciview.text.times import parse_time

_START = re.compile(r'\s*\{\s*"(?:context|benchmarks)"\s*:')
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")  # Old versions mark one only by its name.
_THROUGHPUT = {"bytes_per_second": "B/s", "items_per_second": "items/s"}

_Row = dict[str, Any]


def _matches(head: str) -> bool:
    return bool(_START.match(head)) and '"benchmarks"' in head and ('"real_time"' in head or '"mhz_per_cpu"' in head)


def _read(path: Path) -> list[Batch]:
    data = read_json(path)
    repetitions: dict[str, list[_Row]] = defaultdict(list)
    aggregates: dict[str, dict[str, _Row]] = defaultdict(dict)
    failed = []
    for row in objects(at(data, "benchmarks"), "benchmarks"):
        suffix = _AGGREGATE.fullmatch(row["name"]) if row.get("run_type") != "iteration" else None
        if row.get("error_occurred") or row.get("error_message") or row.get("skipped"):
            failed.append(row["name"])
        elif "aggregate_name" in row:
            aggregates[row.get("run_name", row["name"])][row["aggregate_name"]] = row
        elif suffix:
            aggregates[suffix[1]][suffix[2]] = row
        else:
            repetitions[row["name"]].append(row)

    context = data.get("context")
    # The file names no CPU model, and its clock rate differs from run to run.
    machine = f"{cpus} CPUs" if (cpus := at(context, "num_cpus")) else None
    measurements = [each for name, rows in repetitions.items() for row in rows for each in _metrics(name, row, machine)]
    for name, rows in aggregates.items():
        if name not in repetitions and (middle := rows.get("median") or rows.get("mean")):
            measurements += _metrics(name, middle, machine, rows.get("stddev"))
    return report(measurements, _origin(at(context, "date")), failed)


def _metrics(name: str, row: _Row, machine: str | None, deviations: _Row | None = None) -> Iterator[Measurement]:
    samples = row.get("repetitions") if deviations else None
    for key, unit in {"real_time": row.get("time_unit", "ns") + "/iter", **_THROUGHPUT}.items():
        if (value := number(row.get(key))) is not None:
            rate = key in _THROUGHPUT
            spread = number(at(deviations, key))
            yield Measurement(metric_name(name, unit) if rate else name, value, unit, rate, spread, samples, machine)


def _origin(date: str | None) -> Origin:
    try:
        return Origin(time=parse_time(date or ""))
    except ValueError:  # Old versions on Windows wrote it in the machine's locale.
        return Origin()


FORMAT = Format("google-benchmark", _matches, _read)
