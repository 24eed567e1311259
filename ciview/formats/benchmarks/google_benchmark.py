"""Google Benchmark's `--benchmark_format=json`: real time, and every counter."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ciview.formats.benchmarks.measurements import metric_name, number, objects, read_json, report, unit_in_name
from ciview.formats.benchmarks.units import higher_is_better
from ciview.formats.members import at
from ciview.records import Batch, Format, Measurement, Origin
from ciview.text.times import parse_time

_START = re.compile(r'\s*\{\s*"(?:context|benchmarks)"\s*:')
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|BigO|RMS)")  # Old versions mark one only by its name.
_THROUGHPUT = {"bytes_per_second": "B/s", "items_per_second": "items/s"}
# Any other number in a row is a counter.
_FIELDS = {"real_time", "cpu_time", "iterations", "threads", "repetitions", "repetition_index", "family_index"}
_FIELDS |= {"per_family_instance_index", "cpu_coefficient", "real_coefficient", "rms"}

_Row = dict[str, Any]


def _matches(head: str) -> bool:
    return bool(_START.match(head)) and '"benchmarks"' in head and ('"real_time"' in head or '"mhz_per_cpu"' in head)


def _read(path: Path) -> list[Batch]:
    data = read_json(path)
    rows = objects(at(data, "benchmarks"), "benchmarks")
    return from_rows(rows, at(data, "context", "num_cpus"), at(data, "context", "date"))


def from_rows(written: list[_Row], cpus: object, date: str | None) -> list[Batch]:
    repetitions: dict[str, list[_Row]] = defaultdict(list)
    aggregates: dict[str, dict[str, _Row]] = defaultdict(dict)
    failed = []
    for row in written:
        suffix = _AGGREGATE.fullmatch(row["name"]) if row.get("run_type") != "iteration" else None
        if row.get("error_occurred") or row.get("error_message") or row.get("skipped"):
            failed.append(row["name"])
        elif "aggregate_name" in row:
            aggregates[row.get("run_name") or row["name"]][row["aggregate_name"]] = row
        elif suffix:
            aggregates[suffix[1]][suffix[2]] = row
        else:
            repetitions[row["name"]].append(row)

    # The file names no CPU model, and its clock rate differs from run to run.
    machine = f"{cpus} CPUs" if cpus else None
    measurements = [each for name, rows in repetitions.items() for row in rows for each in _metrics(name, row, machine)]
    for name, rows in aggregates.items():
        if name not in repetitions and (middle := rows.get("median") or rows.get("mean")):
            measurements += _metrics(name, middle, machine, rows.get("stddev"))
    return report(measurements, _origin(date), failed)


def _metrics(name: str, row: _Row, machine: str | None, deviations: _Row | None = None) -> Iterator[Measurement]:
    samples = row.get("repetitions") if deviations else None
    metrics: dict[str, tuple[str, str | None]] = {"real_time": (name, row.get("time_unit", "ns") + "/iter")}
    for key, written in row.items():
        if key not in _FIELDS and type(written) in (int, float):
            unit = _THROUGHPUT.get(key) or unit_in_name(key) or at(row, "units", key)  # Only the console gives units.
            metrics[key] = metric_name(name, _THROUGHPUT.get(key, key)), unit
    for key, (label, unit) in metrics.items():
        if (value := number(row.get(key))) is not None:
            yield Measurement(label, value, unit, higher_is_better(unit), number(at(deviations, key)), samples, machine)


def _origin(date: str | None) -> Origin:
    try:
        return Origin(time=parse_time(date or ""))
    except ValueError:  # Old versions on Windows wrote it in the machine's locale.
        return Origin()


FORMAT = Format("google-benchmark", _matches, _read)
