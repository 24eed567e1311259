"""The comments of pytest-benchmark-commenter, as Markdown or as copied text. "On Repo HEAD" means at the base."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from ciview.errors import FormatError
from ciview.formats.pages.copied_text import UNNAMED_BRANCH, page_text, printed_time, tidy
from ciview.records import Batch, Format, Measurement, Origin, measurement_frame
from ciview.text.figures import count

_METRIC = r"(?:Min|Max|Mean|Median|Ops|Stddev)"
_GAP = r"[ \t|]+"
_HEADER = re.compile(
    rf"^\|? ?Name(?P<metrics>(?:{_GAP}{_METRIC})+?)"
    rf"(?:{_GAP}(?P<compared>{_METRIC}) on Repo `?HEAD`?{_GAP}Change)?[ |]*$",
    re.M,
)
_VALUE = re.compile(r"(?<=[ \t|])\**(\d[\d,]*(?:\.\d+)?(?:e[+-]?\d+)?) ?([KMG]?Ops/s|[mμµun]?s)\**(?=[ \t|]|$)")
_FACTORS = {"": 1.0, "K": 1e3, "M": 1e6, "G": 1e9, "m": 1e-3, "μ": 1e-6, "µ": 1e-6, "u": 1e-6, "n": 1e-9}
_TITLE = re.compile(r"Result of (.*?) ?(?:Benchmark Tests|Benchmarks?)?[ *]*$", re.M)
_TOTAL = re.compile(r"Total Benchmarks:\D{0,40}?(\d+)")
_COMMENTED = re.compile(r"commented\s+(?:on )?(.*)")
_SHA = r"[\[`*]*([0-9a-f]{7,40})\b\S*"
_COMMITS = re.compile(rf"As of commit {_SHA} with merge base {_SHA}")
_PULL_REQUEST = re.compile(r"hud\.pytorch\.org/pr/(?:[\w.-]+/)*(\d{1,9})\b|^\S.* #(\d{1,9})$", re.M)


def _matches(head: str) -> bool:
    text = tidy(head)
    return any(header["compared"] or _TITLE.search(text) for header in _HEADER.finditer(text))


def _read(path: Path) -> Iterator[Batch]:
    text = page_text(path)
    headers = list(_HEADER.finditer(text))
    if not headers:
        raise FormatError("it has no table of benchmarks; expand the comment's details before copying")
    origin = _origin(text)
    if not origin.commit:
        yield Batch(
            warnings=["it names no commits, so it relies on --commit and --base; the base's values need --base"]
        )
    suites, start = Counter[str](), 0
    for header, stop in zip(headers, [*(later.start() for later in headers[1:]), len(text)], strict=True):
        above, start = text[start : header.start()], header.end()
        suite = _numbered(_last(_TITLE, above) or "benchmarks", suites)
        heads, bases = _table(header, text[header.end() : stop])
        if not heads:
            raise FormatError(f"its table of {suite} has no row that can be read")
        total = int(_last(_TOTAL, above) or len(heads))
        warnings = [f"{suite} counts {count(total, 'benchmark')}, but lists {len(heads)}"] * (total != len(heads))
        own = replace(origin, suite=suite, time=printed_time(_last(_COMMENTED, above) or ""))
        yield Batch(own, measurements=measurement_frame(heads), keyed=True, warnings=warnings)
        if bases:
            yield Batch(own, measurements=measurement_frame(bases), keyed=True, at_base=True)


def _origin(text: str) -> Origin:
    commit, base = (_COMMITS.findall(text) or [(None, None)])[-1]
    found = _PULL_REQUEST.search(text)
    pr = int(found[1] or found[2]) if found else None
    return Origin(commit=commit, base=base, pr=pr, branch=None if pr else UNNAMED_BRANCH)


def _last(pattern: re.Pattern[str], text: str) -> str | None:
    return next(reversed(pattern.findall(text)), None)


def _numbered(name: str, seen: Counter[str]) -> str:
    """Namesakes are kept apart: the comment drops the module from a benchmark's name."""
    seen[name] += 1
    return name if seen[name] == 1 else f"{name} ({seen[name]})"


def _table(header: re.Match[str], text: str) -> tuple[list[Measurement], list[Measurement]]:
    """The head's values and the base's, of the metric that the comment compares."""
    metrics = re.findall(_METRIC, header["metrics"])
    metric = header["compared"] or next((name for name in ("Ops", "Mean") if name in metrics), metrics[0])
    if metric not in metrics:
        raise FormatError(f"its table compares {metric}, but has no such column for the head")
    heads, bases, names = list[Measurement](), list[Measurement](), Counter[str]()
    for line in text.splitlines():
        values = list(_VALUE.finditer(line))[-len(metrics) - bool(header["compared"]) :]
        if len(values) < len(metrics):
            if heads and line and not line.startswith("|"):
                break
            continue
        name = _numbered(_name(line[: values[0].start()]), names)
        heads.append(_measurement(name, values[metrics.index(metric)]))
        bases += (_measurement(name, value) for value in values[len(metrics) :])
    return heads, bases


def _name(cell: str) -> str:
    name = cell.strip(" \t|")
    if cell.startswith("|"):
        name = html.unescape(re.sub(r"\\([_*\[\]|<>])", r"\1", re.sub(r"^(\*\*|`)(.*)\1$", r"\2", name)))
    return name


def _measurement(name: str, value: re.Match[str]) -> Measurement:
    """In the units that pytest-benchmark's own reports get, or in seconds."""
    number, is_rate = float(value[1].replace(",", "")), value[2].endswith("Ops/s")
    scaled = number * _FACTORS[value[2].removesuffix("Ops/s" if is_rate else "s")]
    return Measurement(name, float(f"{scaled:.12g}"), "iter/sec" if is_rate else "s", is_rate)


FORMAT = Format("benchmark-comments", _matches, _read, history=True)
