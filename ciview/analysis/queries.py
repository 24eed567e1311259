"""The user's own SQL, which may only read."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

import duckdb
import polars as pl

from ciview.analysis.snapshot import Snapshot
from ciview.analysis.tables import TABLES, FrameOf, defined
from ciview.errors import UsageError
from ciview.store.database import Connection

_ONLY_READS = "the query must be one SELECT: `ciview sql` only reads"


def run_sql(
    query: str, snapshots: Sequence[Snapshot], views: Mapping[str, FrameOf], values: Mapping[str, object]
) -> pl.DataFrame:
    """Answer a query that only reads. Just the tables and views that it names are computed."""
    if re.fullmatch(r"(?i)\s*show\s+tables[\s;]*", query):  # DuckDB would list the frames behind them too.
        return pl.DataFrame({"name": [*TABLES, *views]})
    try:
        nested = _as_subquery(query)
        given = {name.lower(): value for name, value in values.items() if isinstance(value, pl.DataFrame)}
        wanted = {name: f for name, f in {**TABLES, **views}.items() if _mentions(query, name) and name not in given}
        parameters = {name: value for name, value in values.items() if name.lower() not in given}
        with defined(snapshots, wanted) as connection:
            for name, frame in given.items():
                connection.register(name, frame.to_arrow())
            return _interruptibly(connection, nested, parameters)
    except duckdb.CatalogException as error:
        known = f"The tables are {', '.join(TABLES)}; the views are {', '.join(views)}"
        raise UsageError(
            f"{str(error).splitlines()[0]}\n{known}" if "Table with" in str(error) else str(error)
        ) from None
    except duckdb.Error as error:
        raise UsageError(_ONLY_READS if "must be at the top level" in str(error) else str(error)) from None


def _as_subquery(query: str) -> str:
    """A SELECT may hold a COPY in its WITH clause, and so write any file. A subquery may not."""
    statements = duckdb.extract_statements(query)
    reads = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)  # The second is a PIVOT.
    if len(statements) != 1 or statements[0].type not in reads:
        raise UsageError(_ONLY_READS)
    text = bytearray(query.encode())
    for at, _ in duckdb.tokenize(query):
        if text[at : at + 1] == b";":
            text[at] = ord(" ")
    nested = f"from ({text.decode()}\n)"
    try:
        duckdb.extract_statements(nested)
    except duckdb.ParserException:
        raise UsageError(_ONLY_READS) from None
    return nested


def _mentions(query: str, name: str) -> bool:
    if re.match(r"(?i)\s*(?:show|describe)\s+(?:all\s+)?tables\b", query) or "information_schema" in query.lower():
        return True
    return (
        re.search(rf"(?i)(?:\b(?:from|join|describe|summarize|show|table|pivot|unpivot)|[,(.])\s*\"?{name}\b", query)
        is not None
    )


def _interruptibly(connection: Connection, query: str, parameters: dict[str, object]) -> pl.DataFrame:
    """On the main thread, a runaway join would not notice Ctrl-C."""
    with ThreadPoolExecutor(1) as apart:
        answer = apart.submit(_answer, connection, query, parameters)
        try:
            while not answer.done():
                wait([answer], 0.1)  # Once polars is imported, a signal ends no wait.
        finally:
            while not answer.done():
                connection.interrupt()
                wait([answer], 0.1)
        return answer.result()


def _answer(connection: Connection, query: str, parameters: dict[str, object]) -> pl.DataFrame:
    """The rows, in types that polars, Altair and JSON all take."""
    relation = connection.sql(query, params=parameters or None)
    casts = {
        "HUGEINT": "bigint",
        "DECIMAL": "double",
        "INTERVAL": "text",
        "BIT": "text",
        "BIGNUM": "text",
        "UUID": "text",
    }
    columns = [
        f"#{number}::{casts[kind]}" if (kind := str(sql_type).partition("(")[0]) in casts else f"#{number}"
        for number, sql_type in enumerate(relation.types, 1)
    ]
    names = [name.replace('"', '""') for name in relation.columns]
    named = ", ".join(f'{column} as "{name}"' for column, name in zip(columns, names, strict=True))
    return pl.DataFrame(relation.select(named).pl())
