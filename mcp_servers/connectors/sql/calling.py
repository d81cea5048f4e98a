"""Running a SQL tool. Each call has a connection of its own, so none sees another's state."""

import asyncio
import importlib
import time
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import Any

from config.core.redaction import without_secrets
from mcp_servers.calls import Endpoint, Outcome, ServerUnreachable, ToolReply, ToolRequest
from mcp_servers.connectors.sql.databases import (
    CONNECT_SECONDS,
    Login,
    OutOfTime,
    Query,
    QueryFailed,
)
from mcp_servers.connectors.sql.definitions import CALLER, SqlTool
from mcp_servers.connectors.sql.statements import BadStatement, read_statement
from mcp_servers.connectors.sql.values import bound_values, result_text

MAX_MESSAGE_LENGTH = 1000


async def call_tool(request: ToolRequest) -> ToolReply:
    return await run_query(
        request.endpoint,
        request.operation or {},
        request.arguments,
        username=request.caller.username,
        deadline=request.send_by,
    )


async def check(endpoint: Endpoint) -> None:
    """Raises ServerUnreachable unless the database lets us in and answers."""
    deadline = time.time() + CONNECT_SECONDS
    reply = await run_query(endpoint, {"statement": "SELECT 1"}, {}, username="", deadline=deadline)
    if reply.outcome is not Outcome.SUCCEEDED:
        raise ServerUnreachable(reply.text.rstrip("."))


async def run_query(
    endpoint: Endpoint,
    operation: dict[str, Any],
    arguments: dict[str, Any],
    *,
    username: str,
    deadline: float,
) -> ToolReply:
    def told(error: Exception) -> str:
        return " ".join(without_secrets(str(error), [endpoint.token]).split())[:MAX_MESSAGE_LENGTH]

    threads = _threads_of(endpoint.name, endpoint.max_concurrent_calls)
    work = threads.submit(_read, endpoint, operation, arguments, username, deadline)
    try:
        return ToolReply(Outcome.SUCCEEDED, await asyncio.wrap_future(work))
    except ServerUnreachable as error:
        return ToolReply(Outcome.NOT_SENT, told(error).rstrip("."), server_is_down=True)
    except OutOfTime:
        return ToolReply(Outcome.REFUSED, "The query ran into its time limit, and was stopped.")
    except (QueryFailed, BadStatement) as error:
        return ToolReply(Outcome.REFUSED, told(error))
    except ValueError as error:  # Such as text that is not in the encoding that its column claims.
        return ToolReply(Outcome.REFUSED, f"The query could not be read: {told(error)}")


@lru_cache(256)
def _threads_of(server_name: str, count: int) -> ThreadPoolExecutor:
    """A slow database holds up its own calls, and nothing else."""
    return ThreadPoolExecutor(count, thread_name_prefix=f"sql-{server_name}")


def _read(
    endpoint: Endpoint,
    operation: dict[str, Any],
    arguments: dict[str, Any],
    username: str,
    deadline: float,
) -> str:
    login, tool = Login.of(endpoint), SqlTool(name="query", **operation)
    # Again, as the server may have become another kind of database since the tool was defined.
    statement = read_statement(tool.statement, login.scheme)
    values = {**bound_values(tool.parameters, arguments), CALLER: username}
    if unbound := set(statement.names) - values.keys():
        raise QueryFailed(f"The statement uses :{min(unbound)}, which is no parameter.")
    query = Query(
        statement,
        values={name: values[name] for name in statement.names},
        types={**{each.name: each.type for each in tool.parameters}, CALLER: "string"},
        max_rows=tool.max_rows,
        deadline=deadline,
    )
    query.milliseconds_left()  # It may have waited for its turn.
    database = importlib.import_module(f"{__package__}.{login.scheme}")
    with database.rows_of(login, query) as found:
        return result_text(found, tool.max_rows)
