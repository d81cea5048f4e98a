"""A query on PostgreSQL, through a cursor on the server in a read-only transaction."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import psycopg
from psycopg.types.json import set_json_loads
from psycopg.types.string import TextLoader

from config.core import exact_json
from mcp_servers.calls import ServerUnreachable
from mcp_servers.connectors.sql.databases import (
    CONNECT_SECONDS,
    GRACE_SECONDS,
    Login,
    OutOfTime,
    Query,
    QueryFailed,
    Rows,
)

ROWS_PER_FETCH = 500
_TYPES = {"string": "text", "number": "numeric", "boolean": "boolean", "date": "date"}
# The statement was read with these rules for backslashes, and dates are read in this style.
_SETTINGS = """
SET LOCAL standard_conforming_strings = on;
SET LOCAL DateStyle = ISO;
SET LOCAL IntervalStyle = iso_8601
"""


@contextmanager
def rows_of(login: Login, query: Query) -> Iterator[Rows]:
    names = list(query.values)
    text = query.statement.marked(lambda name: f"(${names.index(name) + 1}::{_type(query, name)})")
    # Closing rolls back. The connection's own `with` would commit.
    with closing(_connect(login)) as connection:
        try:
            connection.execute(_SETTINGS)
            with psycopg.RawServerCursor(connection, "tool") as cursor:
                _limit_time(connection, query)
                cursor.execute(text, list(query.values.values()))
                yield [column.name for column in cursor.description or ()], _fetch(cursor, query)
        except psycopg.errors.QueryCanceled:
            raise OutOfTime from None
        except psycopg.Error as error:
            if connection.broken:
                raise ServerUnreachable("the connection was lost") from None
            said = [error.diag.message_primary or str(error), error.diag.message_hint]
            raise QueryFailed(". ".join(filter(None, said))) from None


def _type(query: Query, name: str) -> str:
    """Stated, so that `:x IS NULL` works. A date takes away an integer, but no bigint."""
    value = query.values[name]
    is_wide = isinstance(value, int) and abs(value) >= 2**31
    return _TYPES.get(query.types[name], "bigint" if is_wide else "integer")


def _connect(login: Login) -> psycopg.Connection[Any]:
    try:
        connection = psycopg.connect(
            host=login.host,
            port=login.port or 5432,
            user=login.user,
            password=login.password,
            passfile=str(Path(os.devnull, "none")),  # This host's own passwords are not lent out.
            dbname=login.database,
            sslmode=login.tls,
            connect_timeout=CONNECT_SECONDS,
            keepalives_idle=GRACE_SECONDS,
            keepalives_interval=GRACE_SECONDS,
            application_name="Countersign",
            client_encoding="UTF8",
        )
    except psycopg.Error as error:
        raise ServerUnreachable(str(error).partition("\n")[0].rpartition("failed: ")[2]) from None
    connection.read_only = True
    connection.adapters.register_loader("interval", TextLoader)
    set_json_loads(exact_json.loads, connection)
    return connection


def _limit_time(connection: psycopg.Connection[Any], query: Query) -> None:
    left = str(query.milliseconds_left())
    connection.execute("SELECT set_config('statement_timeout', %s, true)", [left])


def _fetch(cursor: psycopg.RawServerCursor[Any], query: Query) -> Iterator[Any]:
    wanted = query.max_rows + 1
    for fetched in range(0, wanted, ROWS_PER_FETCH):
        _limit_time(cursor.connection, query)  # Each fetch is a statement, with a clock of its own.
        rows = cursor.fetchmany(min(ROWS_PER_FETCH, wanted - fetched))
        yield from rows
        if len(rows) < ROWS_PER_FETCH:
            return
