"""The user's own SQL, which may only read."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import duckdb
import polars as pl

from ciview.errors import UsageError
from ciview.store.database import CTRL_C_BUFFER, Connection, one_batch
from ciview.store.public_tables import defined

_ONLY_READS = "the query must be one SELECT: `ciview sql` only reads"
# As DuckDB's parser names what lists tables.
_SHOW_TABLES = '"tables"'
_CATALOGUES = {"information_schema", "__show_tables_expanded"}


def run_sql(
    path: Path,
    query: str,
    values: Mapping[str, object],
    offered: Mapping[str, Sequence[str]],
    frame_of: Callable[[str], pl.DataFrame],
    names: pl.DataFrame,
) -> pl.DataFrame:
    """Answer a query that only reads. Of the `offered` tables and views, just those that it names are computed."""
    everything = [name for group in offered.values() for name in group]
    try:
        nested = _as_subquery(query)
        named = _tables_in(query)
        if _SHOW_TABLES in named:  # DuckDB would list the frames behind them too.
            return pl.DataFrame({"name": everything})
        given = {name.lower(): value for name, value in values.items() if isinstance(value, pl.DataFrame)}
        wanted = [name for name in everything if (name in named or named & _CATALOGUES) and name not in given]
        parameters = {name: value for name, value in values.items() if name.lower() not in given}
        with one_batch(), CTRL_C_BUFFER:  # Not the query's, which should not see what these reads leave behind.
            frames = {name: frame_of(name) for name in wanted}
        with defined(path, frames, names) as connection:
            for name, frame in given.items():
                connection.register(name, frame.to_arrow())
            return _interruptibly(connection, nested, parameters)
    except UnicodeEncodeError:
        raise UsageError("the query is not valid UTF-8") from None
    except duckdb.CatalogException as error:
        known = "The " + "; the ".join(f"{kind} are {', '.join(group)}" for kind, group in offered.items())
        raise UsageError(
            f"{str(error).splitlines()[0]}\n{known}" if "Table with" in str(error) else str(error)
        ) from None
    except duckdb.Error as error:
        raise UsageError(_ONLY_READS if "must be at the top level" in str(error) else str(error)) from None


def _as_subquery(query: str) -> str:
    """A SELECT may hold a COPY in its WITH clause, and so write any file. A subquery may not."""
    text = bytearray(query.encode())
    statements = duckdb.extract_statements(query)
    reads = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)  # The second is a PIVOT.
    if len(statements) != 1 or statements[0].type not in reads:
        raise UsageError(_ONLY_READS)
    for at, _ in duckdb.tokenize(query):
        if text[at : at + 1] == b";":
            text[at] = ord(" ")
    nested = f"from ({text.decode()}\n)"
    try:
        duckdb.extract_statements(nested)
    except duckdb.ParserException:
        raise UsageError(_ONLY_READS) from None
    return nested


def _tables_in(query: str) -> set[str]:
    """The tables and schemas in DuckDB's parse tree. It gives no tree for a PIVOT, so there every word counts."""
    named: set[str] = set()

    def note(node: dict[str, object]) -> dict[str, object]:
        named.update(str(node[key]).lower() for key in ("schema_name", "table_name") if key in node)
        return node

    with duckdb.cursor() as parser:
        tree = json.loads(parser.execute("select json_serialize_sql(?)", [query]).fetchall()[0][0], object_hook=note)
    return set(re.findall(r"\w+", query.lower())) if tree["error"] else named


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
