"""From a tool's output to a batch of measurements: the steps that every benchmark reader takes."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from ciview.errors import FormatError
from ciview.formats.benchmarks.units import higher_is_better
from ciview.formats.numbers import SECONDS_IN
from ciview.records import Batch, Measurement, Origin, measurement_frame
from ciview.text.decoding import decode
from ciview.text.plain import plain

_LOG_MARKS = re.compile(r"##\[(?:group|error|section)\]|section_start:\d|\x1b_bk;t=|\[Pipeline\] |travis_fold:")


def read_text(path: Path) -> str:
    return plain(decode(path.read_bytes()))


def read_json(path: Path) -> Any:
    try:
        return json.loads(decode(path.read_bytes()))
    except json.JSONDecodeError as error:
        raise json_error(error) from None


def json_error(error: json.JSONDecodeError) -> FormatError:
    return FormatError(f"the JSON is cut short or malformed at line {error.lineno}: {error.msg}")


def objects(items: object, what: str) -> list[dict[str, Any]]:
    """The items, which must be a list of JSON objects."""
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise FormatError(f"it has no list of {what}")
    return items


def number(value: Any) -> float | None:
    """A finite number, even one written as text. Anything else is a missing value."""
    try:
        result = float(value)
    except (TypeError, ValueError):
        return None
    return result if math.isfinite(result) else None


def nanoseconds(size: str, unit: str) -> float:
    """For a tool that picks a unit to suit each value."""
    return round(float(size) * SECONDS_IN[unit] * 1e9, 6)


def unit_in_name(metric: str) -> str | None:
    """The unit at the end of a name such as `peak_bytes` or `rows_per_second`, for a file that gives no other."""
    words = re.split(r"[-_ ]", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", metric))
    unit = " ".join(words[-3:] if words[-2:-1] in (["per"], ["Per"]) else words[-1:])
    return None if unit.lower() in ("min", "h", "b") or higher_is_better(unit) is None else unit


def metric_name(benchmark: str, metric: str) -> str:
    """The name of a benchmark's further metric, spelt as github-action-benchmark does so that histories join up."""
    return f"{benchmark} - {metric}"


def report(
    measurements: Iterable[Measurement], origin: Origin | None = None, failed: Sequence[str] = ()
) -> list[Batch]:
    """The one batch of a single run's report. `failed` names the benchmarks that gave no value."""
    frame = measurement_frame(measurements)
    names = ", ".join(failed[:3]) + (f" and {len(failed) - 3} more" if len(failed) > 3 else "")
    warnings = [f"no value for {names}"] if failed else ["it holds no measurements"] if frame.is_empty() else []
    return [Batch(origin or Origin(), measurements=frame, warnings=warnings)]


def is_plain_output(head: str) -> bool:
    """False for XML, JSON and a CI service's log, any of which may quote a tool's output."""
    return not head.lstrip().startswith(("<", "{", '["', "[{", "[\n")) and not _LOG_MARKS.search(head)
