"""A table's cells, as people write them, made into our types."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import polars as pl

from ciview.errors import FormatError
from ciview.formats.numbers import SECONDS_IN, is_no_value, parse_duration, parse_number, shows_decimal_comma
from ciview.formats.tables.containers import Chunk
from ciview.formats.tables.headers import duration_unit
from ciview.records import TIME
from ciview.text.plain import plain
from ciview.text.times import parse_time, shows_day_first

_STATUSES = {
    word: status
    for status, words in {
        "passed": "passed pass passing ok success successful succeeded green expected xpass xpassed ✓ ✔ ✅",
        "failed": "failed fail failing failure error errored timeout timed_out timedout broken red unexpected "
        "not_ok crash crashed rerun startup_failure unstable ✗ ✘ ❌",
        "skipped": "skipped skip ignored disabled notrun not_run not_executed notexecuted xfail xfailed todo "
        "inconclusive neutral not_built blocked cached",
        "cancelled": "cancelled canceled aborted interrupted stale",
        "pending": "pending queued running in_progress waiting action_required",
        "flaky": "flaky flake",
    }.items()
    for word in words.split()
}
_TIME_OUTS = ("timeout", "timed_out", "timedout")
_TRUTHS = dict.fromkeys(("true", "yes", "y", "t", "1"), True) | dict.fromkeys(("false", "no", "n", "f", "0"), False)
_REQUIRED = ("status", "benchmark", "path")
_AS_GIVEN = ("test", "message")
_NUMBERS = ("duration_s", "queued_s", "value", "spread")
_NULLABLE = ("run", "commit", "parent", "base", "branch", "runner", "time", "message", "url", "unit")
_NULL_MARKS = ("NULL", "null", "None", "NaN", "nan", "NA", "N/A", "n/a", "#N/A", "\\N")
_SPREADSHEET_DAY = re.compile(r"(?:3[7-9]|[4-6]\d)\d{3}(?:[.,]\d+)?")  # From 2001 to 2091.
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)


@dataclass(frozen=True)
class Spelling:
    """What the user says of cells that read two ways. Where it is silent, the rest of the column may tell."""

    day_first: bool | None = None
    decimal_comma: bool | None = None

    def flags(self) -> list[str]:
        days = {True: ["--day-first"], False: ["--month-first"], None: []}
        decimals = {True: ["--decimal-comma"], False: ["--decimal-point"], None: []}
        return days[self.day_first] + decimals[self.decimal_comma]


def typed(
    chunk: Chunk,
    names: dict[str, str],
    known: Collection[str],
    spelling: Spelling,
    required: Collection[str] = _REQUIRED,
) -> tuple[pl.DataFrame, dict[str, str]]:
    """The known columns in their types, the others packed into `extra`; and the SQL types of those.

    A status that is a time-out also gives a `reason`.
    """
    frame = chunk.frame.rename(names).with_columns(pl.col(pl.Categorical, pl.Enum, pl.Null, pl.Binary).cast(pl.String))
    frame = pl.DataFrame([_tidied(column) if column.dtype == pl.String else column for column in frame])
    filled = frame.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
    rows = chunk.rows.filter(filled)
    frame = _with_conclusions(_with_whole_times(frame.filter(filled)))
    unit_s = next((SECONDS_IN.get(duration_unit(h) or "", 1.0) for h, n in names.items() if n == "duration_s"), 1.0)
    columns = []
    for column in (column for column in frame if column.name in known):
        if column.name in required and column.has_nulls():
            raise FormatError(f"row {rows.filter(column.is_null())[0]} has no {column.name}")
        if column.name in _NUMBERS:
            unit = unit_s if column.name == "duration_s" else 1.0
            columns.append(_numbers(column, rows, spelling.decimal_comma, chunk.decimal_comma, unit))
        elif column.name == "time":
            columns.append(_times(column, rows, spelling.day_first))
        else:
            columns.append(_words(_text(column), rows))
    if "status" in known and "status" in frame.columns:
        reasons = _parsed(_text(frame["status"]), _reason, pl.String(), rows)
        columns += [reasons.alias("reason")] if reasons.count() else []
    extras = [_text(column) for column in frame if column.name not in known and column.null_count() < len(column)]
    if extras:
        columns.append(pl.DataFrame(extras).select(extra=pl.struct(pl.all()).struct.json_encode()).to_series())
    return pl.DataFrame(columns), {column.name: _sql_type(column) for column in extras}


def _tidied(column: pl.Series) -> pl.Series:
    """Blanks as nulls. Most cells repeat, so only the distinct ones are looked at, and only the odd ones in Python."""
    distinct = column.unique()
    blanks = ["", *_NULL_MARKS] if column.name in _NULLABLE else [""]
    odd = distinct.filter(distinct.str.contains(r"[^ -~\n]|^\s|\s$") | distinct.is_in(blanks))
    if odd.is_empty():
        return column
    texts = (unicodedata.normalize("NFC", plain(text)).replace("\xa0", " ") for text in odd)
    tidy = [None if text.strip() in blanks else text if column.name in _AS_GIVEN else text.strip() for text in texts]
    return column.replace(odd, pl.Series(tidy, dtype=pl.String))


def look_alikes(frame: pl.DataFrame) -> Iterator[str]:
    """Warnings of names that are kept apart, though a slip of the hand may be all that tells them apart."""
    for column in (frame[name] for name in ("branch", "job", "config", "suite") if name in frame.columns):
        seen: dict[str, str] = {}
        for text in column.drop_nulls().unique(maintain_order=True):
            if (first := seen.setdefault(_keyword(text), text)) != text:
                yield f"the column {column.name} has both {first!r} and {text!r}, which were kept apart"


def _with_whole_times(frame: pl.DataFrame) -> pl.DataFrame:
    """A column `time` may be the clock beside a column `date`, or, as in JUnit XML, a duration."""
    if "time" not in frame.columns or frame["time"].dtype == pl.Datetime or frame["time"].is_null().all():
        return frame
    text = _text(frame["time"])
    if "date" in frame.columns and text.str.contains(r"^\d\d?:\d\d").all():
        whole = pl.concat_str(_text(frame["date"]), text, separator=" ", ignore_nulls=True)
        return frame.with_columns(time=whole).drop("date")
    if "duration_s" not in frame.columns and text.str.contains(r"^\d{1,4}([.,]\d+)?([eE]-\d+)?\s*[a-z]*$").all():
        started = [name for name in ("timestamp", "started_at", "date") if name in frame.columns]
        return frame.rename({"time": "duration_s"} | dict.fromkeys(started[:1], "time"))
    return frame


def _with_conclusions(frame: pl.DataFrame) -> pl.DataFrame:
    """In GitHub's lists the status is `completed`, and the conclusion beside it says how."""
    if frame.schema.get("status") != pl.String or frame.schema.get("conclusion") != pl.String:
        return frame
    completed = pl.col("status").str.to_lowercase() == "completed"
    return frame.with_columns(status=pl.when(completed).then("conclusion").otherwise("status"))


def _numbers(column: pl.Series, rows: pl.Series, told: bool | None, likely: bool | None, unit_s: float) -> pl.Series:
    if isinstance(column.dtype, pl.Duration):
        return column.dt.total_microseconds() / 1e6
    column = column if column.dtype.is_numeric() else _text(column)
    numbers = column.cast(pl.Float64, strict=False)
    if numbers.null_count() > column.null_count() or (told and column.dtype == pl.String):
        # The container's hint is about commas: with none in the column, 1.234 has a decimal point.
        likely = likely if column.str.contains(",", literal=True).any() else None
        comma = _agreed(column, shows_decimal_comma, likely) if told is None else told
        parse = parse_number if column.name in ("value", "spread") else partial(parse_duration, unit_s=unit_s)
        return _parsed(column, partial(parse, decimal_comma=comma), pl.Float64(), rows)
    numbers = numbers if unit_s == 1 else (numbers * unit_s).round(9)
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def _times(column: pl.Series, rows: pl.Series, day_first: bool | None) -> pl.Series:
    if isinstance(column.dtype, pl.Datetime):
        zoned = column.dt.convert_time_zone("UTC") if column.dtype.time_zone else column.dt.replace_time_zone("UTC")
        return zoned.cast(TIME)
    column = _text(column)
    times = column.str.to_datetime("%+", time_unit="us", time_zone="UTC", strict=False)
    if times.null_count() == column.null_count():
        return times
    day_first = _agreed(column, shows_day_first, None) if day_first is None else day_first
    return _parsed(column, partial(_time, day_first=day_first), TIME, rows)


def _time(text: str, day_first: bool | None) -> datetime | None:
    if _SPREADSHEET_DAY.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    return None if is_no_value(text) else parse_time(text, day_first=day_first)


def _agreed(column: pl.Series, shows: Callable[[str], bool | None], default: bool | None) -> bool | None:
    """What the cells that show their spelling say of it, if they agree."""
    shown = set(map(shows, column.drop_nulls().unique())) - {None}
    return default if not shown else shown.pop() if len(shown) == 1 else None


def _words(column: pl.Series, rows: pl.Series) -> pl.Series:
    if column.name == "run" and column.unique().str.contains(r"^\d+\.0$").all():
        column = column.str.strip_suffix(".0")
    return _parsed(column, *_PARSERS[column.name], rows) if column.name in _PARSERS else column


def _run(text: str) -> str:
    """A spreadsheet shortens a long number, and the digits that it drops are those that tell runs apart."""
    if found := re.fullmatch(r"(\d)[.,](\d+)[Ee]\+(\d+)", text):
        if len(found[2]) < int(found[3]):
            raise ValueError(f"{text!r} has lost digits in a spreadsheet; format the column as text")
        return found[1] + found[2][: int(found[3])]
    return unicodedata.normalize("NFKC", text) if text.isdecimal() else text


def _text(column: pl.Series) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Duration:
        values = [None if value is None else json.dumps(value, default=str) for value in column.to_list()]
        return pl.Series(column.name, values, pl.String)
    if column.dtype.is_float():  # pandas keeps whole numbers as floats when some are missing.
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return column.cast(pl.String)


def _parsed(column: pl.Series, parse: Callable[[str], object], dtype: pl.DataType, rows: pl.Series) -> pl.Series:
    distinct, values = column.drop_nulls().unique(maintain_order=True), []
    for text in distinct:
        try:
            values.append(parse(text))
        except (ValueError, OverflowError) as error:
            raise FormatError(f"row {rows.filter(column == text)[0]}, column {column.name}: {error}") from None
    if dtype == pl.String and values == distinct.to_list():
        return column
    return column.replace_strict(distinct, pl.Series(values, dtype=dtype), default=None, return_dtype=dtype)


def _keyword(text: str) -> str:
    return re.sub(r"[\s-]+", "_", unicodedata.normalize("NFKC", text).lower().strip(" .!\ufe0f")).removesuffix(".0")


def _status(text: str) -> str:
    if status := _STATUSES.get(_keyword(text)):
        return status
    raise ValueError(f"{text[:80]!r} is not a status; write passed, failed or skipped")


def _reason(status: str) -> str | None:
    return "timed_out" if _keyword(status) in _TIME_OUTS else None


def _truth(text: str) -> bool | None:
    if _keyword(text) not in _TRUTHS and not is_no_value(text):
        raise ValueError(f"{text[:80]!r} is not true or false")
    return _TRUTHS.get(_keyword(text))


def parse_count(text: str) -> int | None:
    if is_no_value(text):
        return None
    found = re.fullmatch(r"#?(\d{1,9})(?:[.,](?!000$)0+)?", text)  # 1,000 may be a thousand.
    if not found or not int(found[1]):
        raise ValueError(f"{text[:80]!r} is not a whole number from 1")
    return int(found[1])


def parse_pull_request(text: str) -> int | None:
    return None if text.lower() in ("false", "0", "0.0") else parse_count(text)


def parse_commit(text: str) -> str:
    if re.fullmatch(r"\d[.,]\d+E\+\d+", text):
        raise ValueError(f"{text!r} is a hash that a spreadsheet took for a number; format the column as text")
    return text.lower() if re.fullmatch(r"[0-9A-F]{7,64}", text) else text


def _sql_type(column: pl.Series) -> str:
    values = column.drop_nulls()
    if values.str.contains(r"^-?(0|[1-9]\d{0,17})$").all():
        return "BIGINT"
    # Text such as version 3.10 would not survive as a number.
    return "DOUBLE" if values.str.contains(r"^-?(0|[1-9]\d{0,14})(\.0|\.\d*[1-9])?$").all() else "VARCHAR"


_PARSERS: dict[str, tuple[Callable[[str], object], pl.DataType]] = {
    "status": (_status, pl.String()),
    "run": (_run, pl.String()),
    "pr": (parse_pull_request, pl.Int32()),
    **dict.fromkeys(("commit", "base"), (parse_commit, pl.String())),
    **dict.fromkeys(("run_attempt", "job_attempt", "attempt", "samples"), (parse_count, pl.Int32())),
    **dict.fromkeys(("higher_is_better", "may_fail"), (_truth, pl.Boolean())),
}
