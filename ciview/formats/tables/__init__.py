"""Plain tables of results, jobs or benchmarks: the way in for any other system."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from pathlib import Path

import polars as pl

from ciview.errors import FormatError
from ciview.formats.tables import cells, containers
from ciview.records import MEASUREMENT_SCHEMA, ORIGIN_FIELDS, RESULT_SCHEMA, Batch, Format, Job, Origin

_JOB_COLUMNS = ("status", "duration_s", "queued_s", "url", "message", "may_fail", "extra")
_WANTED = "a table needs the columns test and status, job and status, or benchmark and value"


def _kind(columns: Collection[str]) -> str | None:
    if "benchmark" in columns and "value" in columns:
        return "measurements"
    if "status" in columns and "test" in columns:
        return "results"
    return "jobs" if "status" in columns and any(name in columns for name in ("job", "run", "commit")) else None


def _is_header(names: Collection[str]) -> bool:
    return _kind(cells.standard_names(names).values()) is not None


def read(path: Path) -> Iterator[Batch]:
    held = None
    for chunk in containers.read(path, _is_header, _WANTED):
        names = cells.standard_names(chunk.frame.columns)
        kind = _kind(names.values())
        if kind is None:
            raise FormatError(f"{_WANTED}; this one has {', '.join(chunk.frame.columns)}")
        frame, extra_columns = cells.typed(chunk, names, _known_columns(kind))
        if held is not None:
            frame = pl.concat([held, frame], how="diagonal_relaxed")
        # Hold back the last run, which may go on, so that its rows are stored together whatever the chunks.
        whole = frame.height if chunk.last or "run" not in frame.columns else _start_of_last_run(frame["run"])
        held = frame[whole:]
        yield _batch(kind, frame[:whole], extra_columns)


def _known_columns(kind: str) -> set[str]:
    own = {"measurements": MEASUREMENT_SCHEMA, "results": RESULT_SCHEMA, "jobs": (*_JOB_COLUMNS, "attempt")}[kind]
    return {*ORIGIN_FIELDS, *own, "url"} - {"twin", "extra"}


def _start_of_last_run(runs: pl.Series) -> int:
    return runs.ne_missing(runs[-1]).arg_true().last() + 1 if runs.n_unique() > 1 else len(runs)  # type: ignore[operator,return-value]


def _batch(kind: str, frame: pl.DataFrame, extra_columns: dict[str, str]) -> Batch:
    if kind == "measurements":
        return Batch(measurements=_measurements(frame), keyed=True, extra_columns=extra_columns)
    if kind == "jobs":
        return Batch(jobs=_jobs(frame), keyed=True, extra_columns=extra_columns)
    jobs = _jobs(frame.filter(pl.col("test").is_null())) if frame["test"].has_nulls() else []
    unfinished = {"cancelled": "skipped", "pending": "skipped"}
    results = _complete(frame.drop_nulls("test"), RESULT_SCHEMA).with_columns(
        pl.col("status").replace(unfinished), pl.col("attempt").fill_null(1)
    )
    return Batch(results=results if results.height else None, jobs=jobs, keyed=True, extra_columns=extra_columns)


def _complete(frame: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    return frame.with_columns(
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in schema.items()
    )


def _measurements(frame: pl.DataFrame) -> pl.DataFrame:
    from ciview.formats.benchmarks.units import higher_is_better

    frame = _complete(frame.drop_nulls("value"), MEASUREMENT_SCHEMA)
    by_unit = {unit: higher_is_better(unit) for unit in frame["unit"].drop_nulls().unique()}
    implied = pl.col("unit").replace_strict(by_unit, default=None, return_dtype=pl.Boolean)
    return frame.with_columns(pl.col("higher_is_better").fill_null(implied))


def _jobs(frame: pl.DataFrame) -> list[Job]:
    return [
        Job(
            Origin(**{"job_attempt": row.get("attempt")} | {name: row[name] for name in ORIGIN_FIELDS if name in row}),
            **{name: row[name] for name in _JOB_COLUMNS if name in row},
        )
        for row in frame.iter_rows(named=True)
    ]


FORMAT = Format("table", lambda head: containers.looks_like_table(head, _is_header), read, history=True)
