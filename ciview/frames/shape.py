"""The declared grain and columns of a frame."""

from __future__ import annotations

import polars as pl

from ciview.frames.columns import COMMON, Column


class Shape:
    """`grain` ends the sentence "A row is …". A string among `columns` names common ones, separated by spaces."""

    def __init__(self, grain: str, *columns: Column | str, terminal: str = "") -> None:
        self.grain = grain
        self.columns = [c for each in columns for c in _expanded(each)]
        self.schema = pl.Schema((column.name, column.dtype) for column in self.columns)
        self.terminal = terminal.split()  # Those worth a terminal's room. A narrow one drops them from the end.

    def of(self, frame: pl.DataFrame) -> pl.DataFrame:
        """The declared columns, in their order and types, and no others."""
        return frame.select(pl.col(name).cast(dtype) for name, dtype in self.schema.items())

    def pick(self, names: str) -> list[Column]:
        """Some of its columns, for another shape to declare."""
        by_name = {column.name: column for column in self.columns}
        return [by_name[name] for name in names.split()]


def _expanded(columns: Column | str) -> list[Column]:
    return [COMMON[name] for name in columns.split()] if isinstance(columns, str) else [columns]
