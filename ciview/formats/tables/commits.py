"""A plain table of commits: a row for each commit, or for each of its paths or parents."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from ciview.errors import FormatError
from ciview.formats.tables import cells
from ciview.formats.tables.cells import Spelling
from ciview.formats.tables.containers import Chunk
from ciview.formats.tables.headers import COMMIT_COLUMNS, ONLY_OF_COMMITS, UnrelatedTableError
from ciview.records import Batch, Commit

ListsReports = Callable[[Sequence[str]], bool]  # Whether these paths are a manifest's.

_BATCH_COMMITS = 10_000
_MANIFEST = "it lists reports, as a manifest does; load those, and give it with --manifest"


class CommitTable:
    """Gathers a table's chunks, since the rows of one commit may lie anywhere in it."""

    def __init__(self, spelling: Spelling, lists_reports: ListsReports) -> None:
        self._spelling, self._lists_reports = spelling, lists_reports
        self._frames: list[pl.DataFrame] = []
        self._ignored: dict[str, str] = {}

    def add(self, chunk: Chunk, names: dict[str, str]) -> None:
        try:
            frame, ignored = cells.typed(chunk, names, COMMIT_COLUMNS, self._spelling, required=("commit",))
        except FormatError as error:
            if {"parent", "path"}.isdisjoint(names.values()):  # As likely a build's notes on itself.
                raise UnrelatedTableError(str(error)) from None
            raise
        frame = frame.drop("extra", strict=False)
        if frame.width == 1:
            raise UnrelatedTableError("its column time holds durations, and it does not say of what")
        may_be_manifest = "path" in frame.columns and ONLY_OF_COMMITS.isdisjoint(frame.columns)
        if may_be_manifest and not self._frames and self._lists_reports(frame["path"].drop_nulls().to_list()):
            raise UnrelatedTableError(_MANIFEST)
        self._ignored |= ignored
        if frame.height:
            self._frames.append(_by_commit(frame))

    def batches(self) -> Iterator[Batch]:
        if not self._frames:
            return
        rows = _by_commit(pl.concat(self._frames, how="diagonal_relaxed"))
        yield Batch(warnings=[f"the column {name} says nothing of a commit, and was ignored" for name in self._ignored])
        for part in rows.iter_slices(_BATCH_COMMITS):
            yield Batch(commits=[_commit(row) for row in part.iter_rows(named=True)])


def _by_commit(frame: pl.DataFrame) -> pl.DataFrame:
    def gathered(name: str) -> pl.Expr:
        if name not in ("parent", "path"):
            return pl.col(name).drop_nulls().first()
        values = pl.col(name).explode() if frame.schema[name] == pl.List else pl.col(name)
        return values.drop_nulls().unique(maintain_order=True)

    return frame.group_by("commit", maintain_order=True).agg(map(gathered, frame.drop("commit").columns))


def _commit(row: dict[str, Any]) -> Commit:
    names = (
        name for cell in row.get("parent") or () for item in _items(cell) for name in re.findall(r"[^\s,;|]+", item)
    )
    paths = {path.removeprefix("./") for cell in row.get("path") or () for path in _items(cell)}
    return Commit(
        row["commit"],
        parents=tuple(dict.fromkeys(map(cells.parse_commit, names))) or None,
        branch=row.get("branch"),
        subject=row["subject"].strip().partition("\n")[0] if row.get("subject") else None,
        author=row.get("author"),
        committed_at=row.get("time"),
        url=row.get("url"),
        paths=tuple(sorted(paths)) or None,  # A blank cell does not show that it changed nothing.
    )


def _items(cell: str) -> list[str]:
    """JSON and Parquet can hold a list in a cell. A path may also begin with a bracket, as `[id].tsx` does."""
    if cell.startswith('["') or cell == "[]":
        with suppress(ValueError):
            return [str(item) for item in json.loads(cell) if item]
    return [cell]
