"""Calling a tool that is a Python function of this process. Nothing is ever tried twice."""

import asyncio
import inspect
import logging
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pydantic
from asgiref.sync import ThreadSensitiveContext, async_to_sync, sync_to_async
from django.db import connections
from django.utils.translation import gettext as _

from config.core import exact_json
from mcp_servers.calls import Outcome, ToolReply, ToolRequest
from mcp_servers.python.contract import Caller, ToolError
from mcp_servers.python.signatures import PythonTool

logger = logging.getLogger(__name__)

# Not the database's threads, which every run needs. Each may hold one pooled connection.
_threads = ThreadPoolExecutor(8, thread_name_prefix="python-tool")
_any_value: pydantic.TypeAdapter[Any] = pydantic.TypeAdapter(Any)


class _NotStarted(Exception):
    def __init__(self, outcome: Outcome, why: str) -> None:
        self.reply = ToolReply(outcome, why)


async def call_tool(request: ToolRequest, tools: Mapping[str, PythonTool]) -> ToolReply:
    """`tools` are this process's, by key. The caller sets the time limit."""
    tool = tools.get(_key(request))
    if tool is None:
        return ToolReply(Outcome.NOT_SENT, _("its code is not installed in this process"))
    if tool.is_write and not request.only_once:
        # Another release of the package has declared it a read, so the gate let it through.
        return ToolReply(Outcome.NOT_SENT, _("in this process's code it is a write"))
    if inspect.iscoroutinefunction(tool.function):
        return await _run_on_loop(tool, request)
    return await asyncio.get_running_loop().run_in_executor(_threads, _run_in_thread, tool, request)


def _run_in_thread(tool: PythonTool, request: ToolRequest) -> ToolReply:
    try:
        result = _start(tool, request)
        if inspect.isawaitable(result):  # Unless it is awaited, its work has not been done.
            result = async_to_sync(_awaited)(result)
        return _reply_to_result(tool, request, result)
    except BaseException as error:  # Even sys.exit() must not end the server.
        return _reply_to_error(tool, request, error)
    finally:
        connections.close_all()


async def _run_on_loop(tool: PythonTool, request: ToolRequest) -> ToolReply:
    # The ORM's async methods get a thread for this call alone, whose connection ends with it.
    async with ThreadSensitiveContext():
        try:
            return _reply_to_result(tool, request, await _start(tool, request))
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            task = asyncio.current_task()
            if isinstance(error, asyncio.CancelledError) and task and task.cancelling():
                raise
            return _reply_to_error(tool, request, error)
        finally:
            await sync_to_async(connections.close_all)()


async def _awaited(result: Any) -> Any:
    return await result


def _start(tool: PythonTool, request: ToolRequest) -> Any:
    person = request.caller
    caller = Caller(person.username, person.groups, request.approvers, request.idempotency_key)
    try:
        keywords = tool.keywords(request.arguments, caller)
    except pydantic.ValidationError as error:
        faults = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:5])
        why = _("The arguments were refused, so the tool did not run. %s") % "; ".join(faults)
        raise _NotStarted(Outcome.REFUSED, why) from None
    except Exception:
        logger.exception("A validator of the Python tool %s failed", _key(request))
        why = _("The arguments could not be checked, so the tool did not run.")
        raise _NotStarted(Outcome.REFUSED, why) from None
    # Last, and in the function's own thread: once the deadline has passed, a person may record
    # that the call did not happen.
    if time.time() > request.send_by:
        raise _NotStarted(Outcome.NOT_SENT, _("its time ran out before it could start"))
    return tool.function(**keywords)


def _reply_to_result(tool: PythonTool, request: ToolRequest, result: object) -> ToolReply:
    try:
        is_text = isinstance(result, str)
        text = str(result) if is_text else exact_json.dumps(_any_value.dump_python(result))
    except Exception:
        logger.exception("The result of the Python tool %s has no JSON form", _key(request))
        outcome = Outcome.SUCCEEDED if tool.is_write else Outcome.REFUSED
        return ToolReply(outcome, _("The tool ran, but its result cannot be shown."))
    return ToolReply(Outcome.SUCCEEDED, _storable(text))


def _reply_to_error(tool: PythonTool, request: ToolRequest, error: BaseException) -> ToolReply:
    if isinstance(error, _NotStarted):
        return error.reply
    if isinstance(error, ToolError):
        return ToolReply(Outcome.REFUSED, _storable(str(error)) or _("The tool refused."))
    # An exception's text may hold anything, secrets included, so only the log gets it.
    message = "The Python tool %s failed in call %s"
    logger.error(message, _key(request), request.idempotency_key, exc_info=error)
    if tool.is_write:
        return ToolReply(Outcome.NO_ANSWER, _("its code failed, and the server's log says how"))
    return ToolReply(Outcome.REFUSED, _("The tool failed. The server's log says how."))


def _key(request: ToolRequest) -> str:
    return f"{request.endpoint.name}.{request.tool}"


def _storable(text: str) -> str:
    return text.encode(errors="replace").decode()
