"""Bytes to records. No network, no database."""

from __future__ import annotations

import gc
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from polars.exceptions import PolarsError

from ciview.errors import FormatError, UsageError
from ciview.records import Batch, Format
from ciview.text.decoding import decode

_HEAD_BYTES = 65_536


@cache
def every() -> tuple[Format, ...]:
    """The first that matches reads a file, so the least particular come last."""
    from ciview.formats import benchmarks, logs, pages, reports, services, tables  # A view need not wait for these.

    return (*reports.FORMATS, *services.FORMATS, *pages.FORMATS, *logs.FORMATS, *benchmarks.FORMATS, tables.FORMAT)


def identify(path: Path) -> Format | None:
    """The format of a file, told by its content."""
    with path.open("rb") as file:
        head = decode(file.read(_HEAD_BYTES))
    return next((format for format in every() if format.matches(head)), None)


def named(name: str) -> Format:
    for format in every():
        if format.name == name.lower():
            return format
    raise UsageError(f"there is no format {name!r}; the formats are {', '.join(f.name for f in every())}")


def read(format: Format, path: Path) -> Iterator[Batch]:
    """The file's batches. Whatever is wrong with it is raised as a FormatError."""
    try:
        yield from format.read(path)
    except OSError as error:
        raise FormatError(error.strerror or str(error)) from error
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError, PolarsError) as error:
        raise FormatError(f"it is not valid {format.name}: {_in_words(error)}") from error


def _in_words(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    if isinstance(error, TypeError | AttributeError):
        return f"a value in it is of the wrong kind ({error})"
    return "it is nested too deeply" if isinstance(error, RecursionError) else str(error)


def read_whole(format_name: str, path: Path) -> list[Batch]:
    """`read`, for a worker."""
    collecting = gc.isenabled()
    gc.disable()  # A parse tree has no cycles, and looking for them takes a third of the time.
    try:
        return list(read(named(format_name), path))
    finally:
        if collecting:
            gc.enable()
