"""What the three kinds of database have in common."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from mcp_servers.calls import Endpoint, ServerUnreachable
from mcp_servers.connectors.sql.definitions import ParameterType
from mcp_servers.connectors.sql.statements import Statement

CONNECT_SECONDS = 10
GRACE_SECONDS = 5
"""How much longer than its own limit we wait for a database that has gone silent."""
TLS_MODES = ("disable", "prefer", "require", "verify-full")

Value = str | int | Decimal | bool | date | None
Rows = tuple[list[str], Iterator[Sequence[Any]]]
"""The names of the columns, and the rows, which are fetched as they are asked for."""


class QueryFailed(Exception):
    """The database is up. The message says what is wrong with this query."""


class OutOfTime(Exception):
    pass


@dataclass(frozen=True, slots=True)
class Login:
    scheme: str
    host: str
    port: int | None
    user: str
    password: str = field(repr=False)
    database: str
    tls: str

    @classmethod
    def of(cls, endpoint: Endpoint) -> "Login":
        """No other option is passed on: some make a driver read or run files of this host."""
        parts = urlsplit(endpoint.url)
        options = dict(parse_qsl(parts.query, keep_blank_values=True))
        tls = options.pop("sslmode", "prefer")
        if options or tls not in TLS_MODES:
            modes = ", ".join(TLS_MODES)
            raise ServerUnreachable(f"its address may have only the option sslmode ({modes})")
        return cls(
            scheme=parts.scheme,
            host=parts.hostname or "",
            port=parts.port,
            user=unquote(parts.username or ""),
            password=endpoint.token,
            database=unquote(parts.path.strip("/")),
            tls=tls,
        )


@dataclass(frozen=True, slots=True)
class Query:
    statement: Statement
    values: dict[str, Value]
    types: dict[str, ParameterType]
    max_rows: int
    deadline: float
    """Seconds since the epoch."""

    def milliseconds_left(self) -> int:
        """Never 0, which to a database means no limit."""
        if (left := int((self.deadline - time.time()) * 1000)) <= 0:
            raise OutOfTime
        return left
