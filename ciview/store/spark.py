"""The one large reduction, on a Spark cluster that can see an export's files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import polars as pl

from ciview.store.versions import STORE_FOLDER


def reduce_on_spark(session: Any, export: Path, sql: str, holders: pl.DataFrame) -> pl.DataFrame:
    """`sql` names its tables as {results}, {shadowed} and {holders}."""
    tables = {name: session.read.parquet(str(export / STORE_FOLDER / name)) for name in ("results", "shadowed")}
    small = session.createDataFrame(holders.to_arrow()).hint("broadcast")
    return pl.DataFrame(session.sql(sql, holders=small, **tables).toArrow())
