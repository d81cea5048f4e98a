"""A query on MySQL or MariaDB, as a prepared statement in a read-only transaction."""

import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

import pymysql
from pymysql.constants import CR, ER, FIELD_TYPE
from pymysql.converters import conversions
from pymysql.cursors import SSCursor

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

_TIME_AS_TEXT = {kind: read for kind, read in conversions.items() if kind != FIELD_TYPE.TIME}


@contextmanager
def rows_of(login: Login, query: Query) -> Iterator[Rows]:
    with closing(_connect(login, query)) as connection:  # Closing rolls back.
        cursor: Any = SSCursor(connection)
        try:
            _set_limits(cursor, query, is_mariadb="MariaDB" in connection.get_server_info())
            cursor.execute("START TRANSACTION READ ONLY")
            _execute(cursor, query)
            yield [column[0] for column in cursor.description or ()], iter(cursor.fetchone, None)
        except pymysql.Error as error:
            query.milliseconds_left()
            if error.args[0] in (ER.QUERY_TIMEOUT, ER.STATEMENT_TIMEOUT):
                raise OutOfTime from None
            if error.args[0] in (CR.CR_SERVER_GONE_ERROR, CR.CR_SERVER_LOST):
                raise ServerUnreachable("the connection was lost") from None
            raise QueryFailed(error.args[-1]) from None
        finally:
            if cursor._result:  # Or the driver would read all the rows that are left, to drop them.
                cursor._result.unbuffered_active = False
            cursor.connection = None


def _set_limits(cursor: SSCursor, query: Query, *, is_mariadb: bool) -> None:
    if is_mariadb:
        cursor.execute("SET max_statement_time = %s / 1000", [query.milliseconds_left()])
    else:
        cursor.execute("SET max_execution_time = %s", [query.milliseconds_left()])
    cursor.execute("SET sql_select_limit = %s", [query.max_rows + 1])


def _execute(cursor: SSCursor, query: Query) -> None:
    """The driver would quote values into the statement. This way the server binds them."""
    variables = {name: f"@value{number}" for number, name in enumerate(query.values)}
    for name, variable in variables.items():
        cursor.execute(f"SET {variable} = %s", [query.values[name]])
    cursor.execute("PREPARE tool FROM %s", [query.statement.marked(lambda _name: "?")])
    bound = ", ".join(variables[name] for name in query.statement.names)
    cursor.execute(f"EXECUTE tool USING {bound}" if bound else "EXECUTE tool")


def _connect(login: Login, query: Query) -> Any:
    try:
        return pymysql.connect(
            host=login.host,
            port=login.port or 3306,
            user=login.user,
            password=login.password.encode(),
            database=login.database,
            charset="utf8mb4",
            conv=_TIME_AS_TEXT,
            ssl=_tls_context(login.tls),
            ssl_disabled=login.tls == "disable",
            connect_timeout=CONNECT_SECONDS,
            read_timeout=query.milliseconds_left() / 1000 + GRACE_SECONDS,
            write_timeout=CONNECT_SECONDS,
            program_name="Countersign",
        )
    except (pymysql.Error, OSError) as error:
        raise ServerUnreachable(str(error.args[-1])) from None


def _tls_context(mode: str) -> ssl.SSLContext | None:
    """With none, the driver encrypts if the server offers to."""
    if mode in ("disable", "prefer"):
        return None
    context = ssl.create_default_context()
    if mode == "require":
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
