"""CSV and its relatives, as spreadsheets save them and as people type them."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import polars as pl

from ciview.errors import FormatError
from ciview.text.decoding import file_encoding

IsHeader = Callable[[Collection[str]], bool]
Rows = tuple[pl.DataFrame, pl.Series]  # Cells, and the number that a spreadsheet would show beside each row.

_MAX_LINE_BYTES = 32 * 2**20
_TITLE_ROWS = 20
_CHUNK_ROWS = 100_000
_WORTH_ARROW_BYTES = 4 * 2**20
_REMARK = re.compile(r"\s*(?:#|```)")


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]
    quoted: bool


def find_header(head: str, is_header: IsHeader) -> Header | None:
    lines = re.split(r"\r\n?|\n", head, maxsplit=_TITLE_ROWS)[:_TITLE_ROWS]
    for number, line in enumerate(lines):
        if line.lstrip().startswith(("|", "{", "<")) or (number and line.startswith("```")):
            return None  # Markdown, JSON or XML, which may only quote a table.
        for separator in ",;\t|":
            names = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            if len(names) > 1 and is_header(names):
                return Header(number, separator, names, separator != "\t" or _quotes_cells(head))
    return None


def _quotes_cells(head: str) -> bool:
    """Many programs join cells with tabs and quote nothing, so that a quotation mark is only text."""
    try:
        list(csv.reader(io.StringIO(head, newline=""), delimiter="\t", strict=True))
    except csv.Error as error:
        return "end of data" in str(error)
    return True


def read(path: Path, header: Header) -> Iterator[Rows]:
    names = [name if name.strip() else f"column_{number}" for number, name in enumerate(header.names, 1)]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise FormatError(f"it has two columns named {min(repeated)}")
    encoding, row = file_encoding(path), header.line + 2
    if path.stat().st_size > _WORTH_ARROW_BYTES:
        for frame in _regular(path, header, names, encoding):
            if frame is None:
                break
            yield _without_headers(frame, pl.int_range(row, row + frame.height, eager=True), header)
            row += frame.height
        else:
            return
    rows = _irregular(path, header, encoding, row)
    while chunk := list(islice(rows, _CHUNK_ROWS)):
        numbers, cells = zip(*chunk, strict=True)
        frame = pl.DataFrame(list(zip(*cells, strict=True)), dict.fromkeys(names, pl.String), orient="col")
        yield _without_headers(frame, pl.Series(numbers), header)


def _without_headers(frame: pl.DataFrame, numbers: pl.Series, header: Header) -> Rows:
    """Files that were joined end to end repeat their header."""
    first, second = (frame.to_series(n).str.strip_chars("\ufeff") != header.names[n] for n in (0, 1))
    return frame.filter(first | second), numbers.filter(first | second)


def _regular(path: Path, header: Header, names: list[str], encoding: str) -> Iterator[pl.DataFrame | None]:
    """The fast way. It ends with None where it meets a row that it cannot read."""
    import pyarrow
    from pyarrow import csv as arrow_csv

    reading = arrow_csv.ReadOptions(
        block_size=_MAX_LINE_BYTES,
        skip_rows=header.line + 1,
        column_names=names,
        encoding=encoding.removesuffix("-sig"),
        use_threads=False,
    )
    parsing = arrow_csv.ParseOptions(
        delimiter=header.separator, quote_char=header.quoted and '"', newlines_in_values=True, ignore_empty_lines=False
    )
    as_text = arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pyarrow.string()))
    try:
        with arrow_csv.open_csv(path, reading, parsing, as_text) as reader:
            for frame in map(pl.DataFrame, reader):
                # Arrow keeps a space after a separator, and then misses the quotation mark behind it.
                if frame.select(pl.any_horizontal(pl.all().str.starts_with(" ").all())).item():
                    raise ValueError
                if frame.height and "\n" in frame[-1, -1]:  # It lets an open quotation run on to the end.
                    raise ValueError
                yield frame
    except ValueError:  # ArrowInvalid and UnicodeDecodeError are kinds of it.
        yield None


def _irregular(path: Path, header: Header, encoding: str, start: int) -> Iterator[tuple[int, list[str]]]:
    """Each row from number `start`, as wide as the header."""
    csv.field_size_limit(_MAX_LINE_BYTES)
    width, row, line = len(header.names), header.line + 1, ""

    def remembered(text: str) -> str:
        nonlocal line
        line = text
        return text

    with path.open(encoding=encoding, errors="replace", newline="") as file:
        quote = '"' if header.quoted else None
        body = map(remembered, islice(bounded_lines(file), header.line + 1, None))
        reader = csv.reader(body, delimiter=header.separator, quotechar=quote, skipinitialspace=True, strict=True)
        ragged = False
        try:
            for row, cells in enumerate(reader, header.line + 2):
                if row < start or not cells or (len(cells) < width and _REMARK.match(cells[0])):
                    continue
                if any(cell.strip() for cell in cells[width:]):
                    raise FormatError(
                        f"row {row} has {len(cells)} cells under {width} headers: "
                        f"put quotes around a cell that holds {header.separator!r}"
                    )
                if len(cells) < width and "".join(cells).strip():
                    if not ragged and not line.endswith(("\n", "\r")):
                        raise FormatError(f"it is cut short in row {row}; remove that row to load the rest")
                    ragged = True  # People leave out the empty cells at the end of a row.
                yield row, cells[:width] + [""] * (width - len(cells))
        except csv.Error as error:
            raise FormatError(f"row {row + 1} has a quotation mark that does not close its cell ({error})") from None


def bounded_lines(file: io.TextIOBase) -> Iterator[str]:
    while line := file.readline(_MAX_LINE_BYTES):
        if len(line) == _MAX_LINE_BYTES:
            raise FormatError(f"it has a line of more than {_MAX_LINE_BYTES // 2**20} MB")
        yield line
