"""A table's headers and cells, as people write them, made into our names and types."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from functools import partial

import polars as pl

from ciview.errors import FormatError
from ciview.formats.numbers import parse_number
from ciview.formats.tables.containers import Chunk
from ciview.records import TIME
from ciview.times import parse_time

_SYNONYMS = {
    "test": "test_name testname testcase test_case test_id nodeid",
    "status": "outcome result conclusion",
    "duration_s": "duration duration_sec duration_secs duration_seconds seconds",
    "message": "error error_message failure_message",
    "time": "timestamp started_at measured_at start_time datetime date",
    "commit": "sha commit_sha commit_id commit_hash head_sha revision",
    "branch": "head_branch branch_name",
    "run": "run_id build_id build_number",
    "job": "job_name",
    "pr": "pr_number pull_request",
    "benchmark": "benchmark_name",
    "unit": "units",
}
_STATUSES = {
    word: status
    for status, words in {
        "passed": "passed pass ok success successful succeeded green",
        "failed": "failed fail failure error errored timeout timed_out timedout broken red",
        "skipped": "skipped skip ignored disabled notrun not_run xfail xfailed todo",
        "cancelled": "cancelled canceled aborted",
        "pending": "pending queued running in_progress",
    }.items()
    for word in words.split()
}
_TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1"), True) | dict.fromkeys(("false", "no", "n", "f", "0"), False)
_REQUIRED = ("status", "benchmark")
_AS_GIVEN = ("test", "message")
_NUMBERS = ("duration_s", "queued_s", "value", "spread")


def _snake_case(text: str) -> str:
    return re.sub(r"\W+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", text).lower()).strip("_")


def standard_names(headers: Collection[str]) -> dict[str, str]:
    """Our name for each header. A synonym counts only where the name itself is absent."""
    names: dict[str, str] = {}
    for header in headers:
        name = _snake_case(header) or "column"
        names[header] = f"{name}_{len(names) + 1}" if name in names.values() else name
    for name, synonyms in _SYNONYMS.items():
        found = [header for synonym in synonyms.split() for header in headers if names[header] == synonym]
        if found and name not in names.values():
            names[found[0]] = name
    return names


def typed(chunk: Chunk, names: dict[str, str], known: Collection[str]) -> tuple[pl.DataFrame, dict[str, str]]:
    """The known columns in their types, the others packed into `extra`; and the SQL types of those."""
    frame = chunk.frame.rename(names).with_columns(pl.col(pl.Categorical, pl.Enum, pl.Null).cast(pl.String))
    frame = frame.with_columns(
        _blank_as_null(pl.col(name), trim=name not in _AS_GIVEN)
        for name, dtype in frame.schema.items()
        if dtype == pl.String
    )
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    rows = filled.arg_true() + chunk.first_row
    frame = frame.filter(filled)
    columns = [_column(column, rows, chunk.decimal_comma) for column in frame if column.name in known]
    extras = [_text(column) for column in frame if column.name not in known and column.null_count() < len(column)]
    if extras:
        columns.append(pl.DataFrame(extras).select(extra=pl.struct(pl.all()).struct.json_encode()).to_series())
    return pl.DataFrame(columns), {column.name: _sql_type(column) for column in extras}


def _blank_as_null(column: pl.Expr, *, trim: bool) -> pl.Expr:
    trimmed = column.str.strip_chars()
    return pl.when(trimmed != "").then(trimmed if trim else column)


def _column(column: pl.Series, rows: pl.Series, decimal_comma: bool | None) -> pl.Series:
    name = column.name
    if name in _REQUIRED and column.has_nulls():
        raise FormatError(f"row {rows.filter(column.is_null())[0]} has no {name}")
    if name in _NUMBERS:
        if isinstance(column.dtype, pl.Duration):
            return column.dt.total_microseconds() / 1e6
        numbers = column.cast(pl.Float64, strict=False)
        if numbers.null_count() > column.null_count():
            numbers = _parsed(column, partial(parse_number, decimal_comma=decimal_comma), pl.Float64(), rows)
        return numbers.set(~numbers.is_finite().fill_null(True), None)
    if name == "time" and isinstance(column.dtype, pl.Datetime):
        zoned = column.dt.convert_time_zone("UTC") if column.dtype.time_zone else column.dt.replace_time_zone("UTC")
        return zoned.cast(TIME)
    if name in _PARSERS:
        return _parsed(_text(column), *_PARSERS[name], rows)
    return _text(column)


def _text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested():
        values = [None if value is None else json.dumps(value, default=str) for value in column.to_list()]
        return pl.Series(column.name, values, pl.String)
    text = column.cast(pl.String)
    # pandas keeps whole numbers as floats when some are missing.
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def _parsed(column: pl.Series, parse: Callable[[str], object], dtype: pl.DataType, rows: pl.Series) -> pl.Series:
    distinct, values = column.drop_nulls().unique(maintain_order=True), []
    for text in distinct:
        try:
            values.append(parse(text))
        except (ValueError, OverflowError) as error:
            raise FormatError(f"row {rows.filter(column == text)[0]}, column {column.name}: {error}") from None
    return column.replace_strict(distinct, pl.Series(values, dtype=dtype), default=None, return_dtype=dtype)


def _status(text: str) -> str:
    if status := _STATUSES.get(text.lower().replace(" ", "_").replace("-", "_")):
        return status
    raise ValueError(f"{text!r} is not a status; write passed, failed or skipped")


def _truth(text: str) -> bool:
    if text.lower() not in _TRUTHS:
        raise ValueError(f"{text!r} is not true or false")
    return _TRUTHS[text.lower()]


def parse_count(text: str) -> int:
    found = re.fullmatch(r"#?(\d{1,9})(?:\.0)?", text)
    if not found or not int(found[1]):
        raise ValueError(f"{text!r} is not a whole number from 1")
    return int(found[1])


def _pull_request(text: str) -> int | None:
    return None if text.lower() in ("false", "0", "none", "null", "n/a", "-") else parse_count(text)


def _sql_type(column: pl.Series) -> str:
    values = column.drop_nulls()
    if values.str.contains(r"^-?(0|[1-9]\d{0,17})$").all():
        return "BIGINT"
    # Text such as version 3.10 would not survive as a number.
    return "DOUBLE" if values.str.contains(r"^-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?$").all() else "VARCHAR"


_PARSERS: dict[str, tuple[Callable[[str], object], pl.DataType]] = {
    "status": (_status, pl.String()),
    "time": (parse_time, TIME),
    "pr": (_pull_request, pl.Int32()),
    **dict.fromkeys(("run_attempt", "job_attempt", "attempt", "samples"), (parse_count, pl.Int32())),
    **dict.fromkeys(("higher_is_better", "may_fail"), (_truth, pl.Boolean())),
}
