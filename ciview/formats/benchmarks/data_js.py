"""The data.js of github-action-benchmark: a whole history as one JSON object after an assignment.

The usual layout lists each suite's runs under `entries`. Version 2 is a matrix of `names` by `runs`.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from ciview.errors import FormatError
from ciview.formats.benchmarks.measurements import json_error, metric_name, number, objects
from ciview.formats.benchmarks.units import higher_is_better, scale_of
from ciview.formats.members import at
from ciview.records import TIME, Batch, Commit, Format, Measurement, measurement_frame
from ciview.text.decoding import decode
from ciview.text.figures import count
from ciview.text.times import parse_time

_ASSIGNMENT = re.compile(r"\s*(?:window\.BENCHMARK_DATA\s*=\s*)?(?=\{)")
_START = re.compile(r'\s*(?:window\.BENCHMARK_DATA\s*=|\{\s*"lastUpdate"\s*:[^{]*"entries"\s*:\s*\{)')
_RANGE = re.compile(r"(?P<kind>±|\+/-|stddev:)?\s*(?P<size>[\d.e+-]+)\s*(?P<percent>%)?")
_SAMPLES = re.compile(r"(\d+) samples|rounds: (\d+)")
_STATED = {"customBiggerIsBetter": True, "customSmallerIsBetter": False}
_BATCH_ROWS = 100_000
_PLACE = pl.Schema({"suite": pl.String(), "commit": pl.String(), "time": TIME, "url": pl.String()})


class _Run(NamedTuple):
    suite: str | None
    commit: Commit
    time: datetime | None
    measurements: list[Measurement]
    blanks: int = 0


def _read(path: Path) -> Iterator[Batch]:
    data = _parse(decode(path.read_bytes()))
    pending: list[_Run] = []
    rows = 0
    for run in _listed_runs(data["entries"]) if "entries" in data else _matrix_runs(data):
        pending.append(run)
        rows += len(run.measurements)
        if rows >= _BATCH_ROWS:
            yield _batch(pending)
            pending, rows = [], 0
    if pending:
        yield _batch(pending)


def _parse(text: str) -> dict[str, Any]:
    start = _ASSIGNMENT.match(text)
    if not start:
        raise FormatError("it does not begin with `window.BENCHMARK_DATA = {`")
    try:
        data: dict[str, Any] = json.JSONDecoder().raw_decode(text, start.end())[0]
    except json.JSONDecodeError as error:
        raise json_error(error) from None
    if not isinstance(data.get("entries"), dict) and not {"runs", "names", "units", "values"} <= data.keys():
        raise FormatError("it has neither `entries` nor `runs`, `names`, `units` and `values`")
    return data


def _listed_runs(entries: dict[str, Any]) -> Iterator[_Run]:
    for suite, runs in entries.items():
        for run in objects(runs, f"runs for {suite!r}"):
            found = [_measurement(bench, run.get("tool", "")) for bench in objects(run.get("benches"), "benches")]
            commit = _commit(run.get("commit"))
            time = parse_time(str(run["date"])) if run.get("date") else commit.committed_at
            measurements = _directed([each for each in found if each], _STATED.get(run.get("tool", "")))
            yield _Run(suite, commit, time, measurements, found.count(None))


def _directed(measurements: list[Measurement], stated: bool | None) -> list[Measurement]:
    """A tool states one direction for its whole suite. Where that mixes kinds of unit, each unit knows better."""
    if stated is None:
        return measurements
    mixed = len({scale_of(each.unit).dimension for each in measurements}) > 1
    return [
        each if mixed and each.higher_is_better is not None else each._replace(higher_is_better=stated)
        for each in measurements
    ]


def _matrix_runs(data: dict[str, Any]) -> Iterator[_Run]:
    runs, units, values = objects(data["runs"], "runs"), data["units"], data["values"]
    if not len(data["names"]) == len(units) == len(values) or any(len(row) != len(runs) for row in values):
        raise FormatError("`values` does not have a row for each name and a column for each run")
    series = [(_name(name), unit, higher_is_better(unit)) for name, unit in zip(data["names"], units, strict=True)]
    for index, run in enumerate(runs):
        commit = _commit(run)
        measurements = [
            Measurement(name, value, unit, direction, machine=run.get("cpu"))
            for (name, unit, direction), row in zip(series, values, strict=True)
            if (value := number(row[index])) is not None
        ]
        yield _Run(None, commit, commit.committed_at, measurements)


def _commit(commit: Any) -> Commit:
    if not at(commit, "id"):
        raise FormatError("a run names no commit")
    return Commit(
        commit["id"],
        subject=(commit.get("message") or "").partition("\n")[0] or None,
        author=at(commit.get("author"), "name") or at(commit.get("author"), "username"),
        committed_at=parse_time(commit["timestamp"]) if commit.get("timestamp") else None,
        url=commit.get("url"),
    )


def _name(name: str) -> str:
    """Go's time keeps the bare name, which it had before the action told a benchmark's metrics apart."""
    return name.removesuffix(metric_name("", "ns/op"))


def _measurement(bench: dict[str, Any], tool: str) -> Measurement | None:
    value = number(bench.get("value"))
    if value is None:
        return None
    # For Go, the action leaves the rest of the line in the unit.
    unit = (bench.get("unit") or "").partition("\t")[0].strip() or None
    samples = _SAMPLES.search(str(bench.get("extra")))
    return Measurement(
        _name(bench["name"]),
        value,
        unit,
        higher_is_better(unit),
        # Catch2 gives its spread a unit of its own, which the action drops.
        None if tool == "catch2" else _spread(str(bench.get("range")), value, tool),
        int(samples[1] or samples[2]) if samples else None,
    )


def _spread(text: str, value: float, tool: str) -> float | None:
    found = _RANGE.fullmatch(text.strip())
    if not found or (size := number(found["size"])) is None:
        return None
    if found["percent"]:
        return abs(value) * size / 100
    # pytest's deviation is of the time, though its value is a rate.
    return size * value**2 if tool == "pytest" else size


def _batch(runs: list[_Run]) -> Batch:
    places = pl.DataFrame(
        [(run.suite, run.commit.commit, run.time, run.commit.url) for run in runs], _PLACE, orient="row"
    )
    owners = [index for index, run in enumerate(runs) for _ in run.measurements]
    frame = measurement_frame(each for run in runs for each in run.measurements)
    blanks = sum(run.blanks for run in runs)
    return Batch(
        measurements=frame.hstack(places[pl.Series(owners, dtype=pl.UInt32)]),
        commits=list({run.commit.commit: run.commit for run in runs}.values()),
        keyed=True,
        warnings=[f"left out {count(blanks, 'value')} with no number"] if blanks else [],
    )


FORMAT = Format("data.js", lambda head: bool(_START.match(head)), _read, history=True)
