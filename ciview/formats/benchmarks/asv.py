"""One result file of airspeed velocity: results/MACHINE/COMMIT-ENVIRONMENT.json."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from ciview.errors import FormatError
from ciview.formats.benchmarks.measurements import number, read_json
from ciview.formats.benchmarks.units import higher_is_better
from ciview.formats.members import at
from ciview.records import Batch, Commit, Format, Measurement, Origin, measurement_frame

_KIND = re.compile(r"(?:^|\.)(?:(?P<seconds>time|timeraw|Time)|(?P<bytes>mem|peakmem|Mem|PeakMem))(?:_|[A-Z])\w*$")
_START = re.compile(r'\s*\{\s*"(?:commit_hash|date|env_name|env_vars|params|python|requirements|results|version)"')


def _matches(head: str) -> bool:
    return bool(_START.match(head)) and all(key in head for key in ('"commit_hash"', '"env_name"', '"params"'))


def _read(path: Path) -> list[Batch]:
    data = read_json(path)
    if not isinstance(at(data, "results"), dict) or not data.get("commit_hash"):
        raise FormatError("it lacks the `commit_hash` and `results` of an asv result file")
    index = path.absolute().parent.parent / "benchmarks.json"
    units = _declared_units(index, index.stat().st_mtime_ns) if index.is_file() else {}
    params = data.get("params")
    measurements = [
        measurement._replace(machine=at(params, "cpu") or None)
        for name, stored in data["results"].items()
        for measurement in _measurements(name, _columns(name, stored, data), units.get(name) or _implied_unit(name))
    ]
    # asv measures old commits long after the fact, so only the commit's own date puts a history in order.
    time = datetime.fromtimestamp(data["date"] / 1000, UTC) if data.get("date") else None
    suite = "/".join(filter(None, (at(params, "machine"), data.get("env_name")))) or None
    origin = Origin(commit=data["commit_hash"], suite=suite, time=time)
    commit = Commit(data["commit_hash"], committed_at=time)
    return [Batch(origin, measurements=measurement_frame(measurements), commits=[commit], keyed=True)]


@lru_cache(maxsize=4)
def _declared_units(index: Path, modified: int) -> dict[str, str | None]:
    """Cached until the file is `modified`, because each of a thousand result files asks."""
    try:
        declared = read_json(index)
    except FormatError as error:
        raise FormatError(f"benchmarks.json, which holds its units, cannot be read: {error}") from None
    return {name: at(entry, "unit") for name, entry in declared.items()} if isinstance(declared, dict) else {}


def _implied_unit(name: str) -> str | None:
    kind = _KIND.search(name)
    return kind.lastgroup if kind else None


def _columns(name: str, stored: Any, data: dict[str, Any]) -> dict[str, Any]:
    """A benchmark's results in the shape of version 2, whose rows leave out trailing columns that are empty."""
    if "result_columns" in data:
        return dict(zip(data["result_columns"], stored or (), strict=False))
    columns = dict(stored) if isinstance(stored, dict) else {"result": stored}
    if not isinstance(columns.get("result"), list):
        columns["result"] = [columns.get("result")]
    for key in ("q_25", "q_75", "repeat"):
        columns[f"stats_{key}"] = [at(stats, key) for stats in columns.get("stats") or ()]
    return columns | {"version": at(data.get("benchmark_version"), name)}


def _measurements(name: str, columns: dict[str, Any], unit: str | None) -> Iterator[Measurement]:
    """One for each combination of parameters that neither failed (null) nor was skipped (NaN)."""
    for index, arguments in enumerate(itertools.product(*columns.get("params") or ())):
        value, low, high, samples = (
            number(column[index]) if index < len(column := columns.get(key) or ()) else None
            for key in ("result", "stats_q_25", "stats_q_75", "stats_repeat")
        )
        if value is not None:
            yield Measurement(
                f"{name}({', '.join(arguments)})" if arguments else name,
                value,
                unit,
                higher_is_better(unit),
                spread=None if low is None or high is None else (high - low) / 2,
                samples=int(samples) if samples else None,
                definition=columns.get("version"),
            )


FORMAT = Format("asv", _matches, _read, history=True)
