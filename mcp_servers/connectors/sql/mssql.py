"""A query on SQL Server. It has no read-only transaction, so one is rolled back."""

import math
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pymssql

from mcp_servers.calls import ServerUnreachable
from mcp_servers.connectors.sql.databases import CONNECT_SECONDS, Login, Query, QueryFailed, Rows

_ENCRYPTION = {"disable": "off", "prefer": "request", "require": "require", "verify-full": "strict"}


@contextmanager
def rows_of(login: Login, query: Query) -> Iterator[Rows]:
    with closing(_connect(login, query)) as connection:  # Closing rolls back.
        cursor = connection.cursor()
        try:
            cursor.execute(f"SET LOCK_TIMEOUT {query.milliseconds_left()}")
            cursor.execute(*for_driver(query))
            yield [column[0] for column in cursor.description or ()], iter(cursor.fetchone, None)
        except pymssql.Error as error:
            query.milliseconds_left()  # The driver has the server cancel a query that is overdue.
            raise QueryFailed(_message(error)) from None


def for_driver(query: Query) -> tuple[Any, ...]:
    """The driver passes over strings and comments, and leaves any other % as it is."""
    if not query.values:
        return (query.statement.marked(str),)
    return query.statement.marked(lambda name: f"%({name})s"), query.values


def _connect(login: Login, query: Query) -> Any:
    try:
        return pymssql.connect(
            server=login.host,
            port=str(login.port or 1433),
            user=login.user,
            password=login.password,
            database=login.database,
            encryption=_ENCRYPTION[login.tls],
            read_only=True,
            server_side_params=True,
            timeout=math.ceil(query.milliseconds_left() / 1000),
            login_timeout=CONNECT_SECONDS,
            appname="Countersign",
        )
    except pymssql.Error as error:
        raise ServerUnreachable(_message(error)) from None


def _message(error: Exception) -> str:
    """The driver nests the server's words, as bytes, in tuples."""
    said: Any = error.args
    while isinstance(said, tuple) and said:
        said = said[-1]
    return said.decode(errors="replace") if isinstance(said, bytes) else str(said)
