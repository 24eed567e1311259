"""BenchmarkDotNet's JSON exports, full or brief."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ciview.formats.benchmarks.measurements import metric_name, number, objects, read_json, report
from ciview.formats.members import at
from ciview.records import Batch, Format, Measurement

_START = re.compile(r'\s*\{\s*"(?:Title|HostEnvironmentInfo|Benchmarks)"\s*:')
# `Hashing.Crc: Job-QXKJTB(Runtime=.NET 8.0) [Size=10]`. A job's made-up id may differ from run to run.
_JOB = re.compile(r".*?: (?:Job-[A-Z]{6}\((?P<settings>.*?)\)|(?P<id>.*?)(?:\(.*?\))?)(?: \[.*\])?")


def _matches(head: str) -> bool:
    marks = ('"BenchmarkDotNetVersion"', '"MethodTitle"', '"FullName"')
    return bool(_START.match(head)) and '"Benchmarks"' in head and any(mark in head for mark in marks)


def _read(path: Path) -> list[Batch]:
    data = read_json(path)
    benchmarks = objects(at(data, "Benchmarks"), "benchmarks")
    processor = at(data, "HostEnvironmentInfo", "ProcessorName")
    machine = processor if isinstance(processor, str) else at(processor, "Value")
    jobs = Counter(map(_name, benchmarks))
    measurements, failed = [], []
    for benchmark in benchmarks:
        name, statistics = _name(benchmark), benchmark.get("Statistics")
        if jobs[name] > 1 and (job := _JOB.fullmatch(benchmark.get("DisplayInfo") or "")):
            name += f" ({job['settings'] or job['id']})"
        if (mean := number(at(statistics, "Mean"))) is None:
            failed.append(name)
            continue
        spread, samples = number(at(statistics, "StandardDeviation")), at(statistics, "N")
        measurements += [Measurement(name, mean, "ns", False, spread, samples), *_diagnosed(name, benchmark)]
    return report((each._replace(machine=machine) for each in measurements), failed=failed)


def _name(benchmark: dict[str, Any]) -> str:
    if benchmark.get("FullName"):
        return str(benchmark["FullName"])
    method = ".".join(filter(None, (benchmark.get("Namespace"), benchmark["Type"], benchmark["Method"])))
    return f"{method}({benchmark['Parameters']})" if benchmark.get("Parameters") else method


def _diagnosed(name: str, benchmark: dict[str, Any]) -> Iterator[Measurement]:
    if (allocated := number(at(benchmark, "Memory", "BytesAllocatedPerOperation"))) is not None:
        yield Measurement(metric_name(name, "B/op"), allocated, "B/op", False)
    for metric in benchmark.get("Metrics") or ():
        about, value = metric["Descriptor"], number(metric.get("Value"))
        if value is not None and (allocated is None or about["Id"] != "Allocated Memory"):
            yield Measurement(
                metric_name(name, about["Id"]), value, about.get("Unit"), about.get("TheGreaterTheBetter")
            )


FORMAT = Format("benchmarkdotnet", _matches, _read)
