"""CSV, TSV, JSON Lines and Parquet, as bounded chunks of untouched cells."""

from __future__ import annotations

import csv
import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from ciview.errors import FormatError
from ciview.text import decode, encoding_of

IsHeader = Callable[[Collection[str]], bool]

_CHUNK_ROWS = 500_000
_CHUNK_BYTES = 32 * 2**20
_TITLE_ROWS = 20


@dataclass(frozen=True)
class Chunk:
    frame: pl.DataFrame
    first_row: int
    last: bool
    decimal_comma: bool | None = None


@dataclass(frozen=True)
class _Header:
    line: int
    separator: str
    names: list[str]


def looks_like_table(head: str, is_header: IsHeader) -> bool:
    if head.startswith("PAR1"):
        return True
    return is_header(keys) if (keys := _json_keys(head)) else _find_header(head, is_header) is not None


def read(path: Path, is_header: IsHeader, wanted: str) -> Iterator[Chunk]:
    with path.open("rb") as file:
        head = decode(file.read(65_536))
    decimal_comma = None
    if head.startswith("PAR1"):
        frames = _parquet(path)
    elif _json_keys(head):
        frames = _json_lines(path)
    elif header := _find_header(head, is_header):
        frames = _separated(path, header)
        decimal_comma = {";": True, ",": False}.get(header.separator)
    else:
        raise FormatError(f"found no header: {wanted}")
    row, frame = 1, next(frames, None)
    while frame is not None:
        following = next(frames, None)
        yield Chunk(frame, row, following is None, decimal_comma)
        row, frame = row + frame.height, following


def _json_keys(head: str) -> list[str]:
    try:
        first = json.loads(head.lstrip().partition("\n")[0])
    except (ValueError, RecursionError):
        return []
    return list(first) if isinstance(first, dict) else []


def _find_header(head: str, is_header: IsHeader) -> _Header | None:
    for number, line in enumerate(head.replace("\r\n", "\n").replace("\r", "\n").split("\n")[:_TITLE_ROWS]):
        for separator in ",;\t|":
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if len(names) > 1 and is_header(names):
                return _Header(number, separator, names)
    return None


def _encoding(path: Path) -> str:
    """A file may be plain ASCII for a long way before the first byte that tells."""
    with path.open("rb") as file:
        while block := file.read(2**20):
            if not block.isascii() or b"\0" in block[:4]:
                return encoding_of(block + file.read(3))
    return "utf-8"


def _separated(path: Path, header: _Header) -> Iterator[pl.DataFrame]:
    import pyarrow
    from pyarrow import csv as arrow_csv

    names = [name or f"column_{number}" for number, name in enumerate(header.names, 1)]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise FormatError(f"it has two columns named {min(repeated)}")
    encoding = _encoding(path).removesuffix("-sig")
    reading = arrow_csv.ReadOptions(
        block_size=_CHUNK_BYTES, skip_rows=header.line + 1, column_names=names, encoding=encoding, use_threads=False
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=header.separator,
        newlines_in_values=True,
        invalid_row_handler=lambda row: "error" if row.text.strip(header.separator + " \t") else "skip",
    )
    as_text = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string()))
    try:
        with arrow_csv.open_csv(path, reading, parsing, as_text) as reader:
            yield from map(pl.DataFrame, reader)
    except pyarrow.ArrowInvalid as error:
        if "Empty CSV file" not in str(error) and "Could not skip initial" not in str(error):  # Only a header.
            raise FormatError(str(error).removeprefix("CSV parse error: ")) from None


def _json_lines(path: Path) -> Iterator[pl.DataFrame]:
    names: dict[str, None] = {}
    with path.open(encoding=_encoding(path), errors="replace") as file:
        lines = ((number, line) for number, line in enumerate(file, 1) if line.strip())
        while rows := [_json_object(*line) for line in islice(lines, _CHUNK_ROWS // 5)]:
            names |= dict.fromkeys(name for row in rows for name in row)
            columns = {name: [_cell(row.get(name)) for row in rows] for name in names}
            yield pl.DataFrame(columns, dict.fromkeys(names, pl.String))


def _json_object(number: int, line: str) -> dict[str, object]:
    try:
        row = json.loads(line)
    except ValueError as error:
        raise FormatError(f"line {number} is not JSON: {error}") from None
    if not isinstance(row, dict):
        raise FormatError(f"line {number} is not a JSON object")
    return row


def _cell(value: object) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _parquet(path: Path) -> Iterator[pl.DataFrame]:
    import pyarrow
    from pyarrow import parquet

    try:
        with parquet.ParquetFile(path, pre_buffer=False) as file:
            yield from map(pl.DataFrame, file.iter_batches(_CHUNK_ROWS))
    except pyarrow.ArrowException as error:
        raise FormatError(f"it is not valid Parquet: {error}") from None
