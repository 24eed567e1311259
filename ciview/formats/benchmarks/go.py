"""The text of `go test -bench`, as Go's benchmark data format defines it, alone or in the events of `-json`."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.benchmarks.measurements import is_plain_output, metric_name, number, report
from ciview.formats.benchmarks.units import higher_is_better
from ciview.formats.reports import json
from ciview.records import Batch, Format, Measurement
from ciview.text.decoding import decode
from ciview.text.plain import plain

_RESULT = re.compile(
    r"^(?P<name>Benchmark(?![a-z])\S*)[ \t]+\d+"
    r"(?P<metrics>(?:[ \t]+(?:[\d.e+-]+|NaN|[+-]Inf)[ \t]+[\d.]*+\S+)+)[ \t]*$",
    re.MULTILINE,
)
# What a benchmark prints comes between its name and its numbers.
_INTERRUPTED = re.compile(
    r"^(Benchmark\S*) *\t(?! *\d+\t).*\n(?:(?!Benchmark).*\n)*?(?= *\d+\t *[\d.]+ \S)", re.MULTILINE
)
_SETTING = re.compile(r"(pkg|cpu):\s*(.*)")
_BETTER = re.compile(r"Unit (\S+) .*\bbetter=(higher|lower)\b.*")
_FAILED = re.compile(r"--- FAIL: (Benchmark\S*)")
_PROCESSORS = re.compile(r"(?:-\d+)?$")


def _matches(head: str) -> bool:
    return is_plain_output(head) and bool(_RESULT.search(_rejoined(head)))


def _rejoined(text: str) -> str:
    return _INTERRUPTED.sub(r"\1\t", plain(text))


def _read(path: Path) -> list[Batch]:
    return _report(_rejoined(decode(path.read_bytes())))


def benchmarks_in_events(path: Path) -> Batch | None:
    """The measurements in a file of `go test -json`, if it has any."""
    with path.open("rb") as file:
        if not any(b"Benchmark" in line.replace(b"\0", b"") for line in file):  # PowerShell writes UTF-16.
            return None
    # A line may be split between events, and those of packages may alternate.
    outputs: dict[str, list[str]] = defaultdict(list)
    for event in json.events(path):
        if event.get("Action") == "output":
            outputs[event.get("Package", "")].append(event.get("Output", ""))
    text = _rejoined("\n".join(map("".join, outputs.values())))
    return _report(text)[0] if _RESULT.search(text) else None


def _report(text: str) -> list[Batch]:
    suffixes = {name[len(_PROCESSORS.sub("", name)) :] for name, _ in _RESULT.findall(text)}
    if not suffixes:
        raise FormatError("it has no line like `BenchmarkName-8  1000  52.1 ns/op`")
    # The -8 of a name is GOMAXPROCS. It describes the machine, unless `-cpu` varied it.
    suffix = suffixes.pop() if len(suffixes) == 1 else ""
    settings: dict[str, str] = {}
    stated: dict[str, bool] = {}
    measurements = []
    for line in text.splitlines():
        if setting := _SETTING.fullmatch(line):
            settings[setting[1]] = setting[2].strip()
        elif better := _BETTER.fullmatch(line):
            stated[better[1]] = better[2] == "higher"
        elif result := _RESULT.match(line):
            name = result["name"].removesuffix(suffix) + (f" ({settings['pkg']})" if settings.get("pkg") else "")
            machine = " ".join(filter(None, (settings.get("cpu"), suffix and f"(GOMAXPROCS={suffix[1:]})"))) or None
            words = result["metrics"].split()
            measurements += [
                Measurement(
                    name if unit == "ns/op" else metric_name(name, unit),
                    value,
                    unit,
                    stated.get(unit, higher_is_better(unit)),
                    machine=machine,
                )
                for value, unit in zip(map(number, words[::2]), words[1::2], strict=True)
                if value is not None
            ]
    return report(measurements, failed=_FAILED.findall(text))


FORMAT = Format("go-bench", _matches, _read)
