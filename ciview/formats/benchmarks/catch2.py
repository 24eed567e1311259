"""Catch2's benchmarks, from its console or its XML reporter."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element

from ciview.errors import FormatError
from ciview.formats.benchmarks.measurements import is_plain_output, nanoseconds, number, read_text, report
from ciview.formats.reports import xml
from ciview.records import Batch, Format, Measurement

_ROOTS = ("Catch2TestRun", "Catch")
_TABLE = re.compile(r"^benchmark name +samples +iterations +(?P<third>\w+).*\n(?: .*\n)*-+\n", re.MULTILINE)
_HEADING = re.compile(r"^-{20,}\n((?:(?!-{20}).+\n)+)-{20,}\n.+\n(?:.+\n)*?\.{20,}\n", re.MULTILINE)
_TIME = r"\d[\d.e+-]* (?:[num]?s|m)"
# A long name wraps, and its figures follow its last line. The first time is the run's estimate, if others come after.
_ROW = re.compile(
    rf"^(?P<name>(?:\S.{{0,40}}+ *+\n){{0,20}}\S.*?) ++"
    rf"(?:Benchmark failed|(?P<samples>\d+) +\d+ +(?P<first>{_TIME}) *$"
    rf"(?:\n +(?P<mean>{_TIME}) .*\n +(?P<deviation>{_TIME}) )?)",
    re.MULTILINE,
)


class _Result(NamedTuple):
    case: str
    name: str
    mean: float | None
    deviation: float | None
    samples: int | None


def _matches(head: str) -> bool:
    if xml.root_name(head) in _ROOTS:
        return "<BenchmarkResults" in head
    return is_plain_output(head) and bool(re.search(r"(?m)^benchmark name +samples +iterations", head))


def _read(path: Path) -> list[Batch]:
    text = read_text(path)
    results = list(_from_xml(xml.parse(path, _ROOTS).root) if xml.root_name(text[:4096]) else _from_console(text))
    if not results:
        raise FormatError("it has no table headed `benchmark name`, and no <BenchmarkResults>")
    cases = Counter(name for _, name in {(each.case, each.name) for each in results})
    measurements, failed = [], []
    for case, name, mean, deviation, samples in results:
        full_name = f"{case} / {name}" if cases[name] > 1 else name
        if mean is None:
            failed.append(full_name)
        else:
            measurements.append(Measurement(full_name, mean, "ns", False, deviation, samples))
    return report(measurements, failed=failed)


def _from_xml(parent: Element, case: tuple[str, ...] = ()) -> Iterator[_Result]:
    for element in parent:
        name = " ".join(element.get("name", "").split())
        if element.tag == "BenchmarkResults":
            figures = {child.tag: number(child.get("value")) for child in element}
            samples = int(element.get("samples", 0)) or None
            yield _Result(" ".join(case), name, figures.get("mean"), figures.get("standardDeviation"), samples)
        else:
            yield from _from_xml(element, (*case, name) if element.tag in ("TestCase", "Section") else case)


def _from_console(text: str) -> Iterator[_Result]:
    parts = ["", *_HEADING.split(text)]
    for case, output in zip(parts[::2], parts[1::2], strict=True):
        tables = _TABLE.split(output)
        for third, table in zip(tables[1::2], tables[2::2], strict=True):
            for row in _ROW.finditer(table):
                times = row["first" if third == "mean" else "mean"], row["deviation"]
                mean, deviation = (nanoseconds(*time.split()) if time else None for time in times)
                samples = int(row["samples"] or 0) or None
                yield _Result(" ".join(case.split()), " ".join(row["name"].split()), mean, deviation, samples)


FORMAT = Format("catch2-bench", _matches, _read)
