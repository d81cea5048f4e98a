"""Tools of the platform's own, such as loading a skill. They only read, and reach no other system.

Each checks the caller's access to what it reads. Register one from an app's `ready()`.
"""

import asyncio
import logging
import uuid
from collections.abc import Awaitable, Callable, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import msgspec
from jsonschema.protocols import Validator

from agents.arguments import BadArguments, argument_validator
from agents.compiled import CompiledAgent
from agents.pages.components import Form
from agents.snapshot import Snapshot, SubagentPin
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.database import DatabaseDown
from sessions.engine.active import ActiveRun
from sessions.engine.events import StoredBlock
from sessions.models import ToolCall
from sessions.pages import asking

logger = logging.getLogger(__name__)

MAX_TASK_LENGTH = 100_000


@dataclass(frozen=True, slots=True)
class BuiltinCall:
    run: ActiveRun
    row: ToolCall
    caller: Caller
    stamp: uuid.UUID

    @property
    def arguments(self) -> dict[str, Any]:
        return self.row.arguments


@dataclass(frozen=True, slots=True)
class BuiltinResult:
    text: str
    """For the model."""
    output: Any = None
    """JSON for pages, kept on the call."""
    subject: str = ""
    """What was used, for the trace."""
    succeeded: bool = True


@dataclass(frozen=True)
class BuiltinTool:
    name: str
    """With no double underscore and no hash, so that no catalogue tool is offered under it."""
    description: str
    parameters: dict[str, Any]
    is_offered: Callable[[Snapshot, Set[str]], bool]
    """From the version and the `marks` in the data of the session's blocks. It makes no query."""
    run: Callable[[BuiltinCall], Awaitable[BuiltinResult]] | None = None
    """BadArguments goes back to the model as an error. None if the engine acts on it itself."""
    timeout_seconds: int = 30

    @cached_property
    def validator(self) -> Validator:
        return argument_validator(self.parameters)

    @cached_property
    def definition(self) -> bytes:
        function = {
            "name": self.name,
            "description": self.description,
            "parameters": self.parameters,
        }
        return exact_json.encode({"type": "function", "function": function})


_tools: dict[str, BuiltinTool] = {}


def register(tool: BuiltinTool) -> None:
    _tools[tool.name] = tool


def offered_builtins(snapshot: Snapshot, blocks: list[StoredBlock]) -> dict[str, BuiltinTool]:
    marks = {mark for block in blocks if block.data for mark in block.data.get("marks", ())}
    offered = {name: tool for name, tool in _tools.items() if tool.is_offered(snapshot, marks)}
    offered |= {name: _form_tool(form) for name, form in asking.forms_to_ask(snapshot.page).items()}
    return offered | {pin.offered_as: _as_tool(pin) for pin in snapshot.subagents}


@lru_cache(maxsize=512)
def _form_tool(form: Form) -> BuiltinTool:
    async def show(_call: BuiltinCall) -> BuiltinResult:
        return BuiltinResult(asking.SHOWN, subject=form.name)

    return BuiltinTool(
        name=asking.tool_name(form),
        description=asking.description_of(form),
        parameters=asking.parameters_of(form),
        is_offered=lambda _snapshot, _marks: True,
        run=show,
    )


@lru_cache(maxsize=512)
def _as_tool(pin: SubagentPin) -> BuiltinTool:
    task = {"type": "string", "pattern": r"\S", "maxLength": MAX_TASK_LENGTH}
    return BuiltinTool(
        name=pin.offered_as,
        description=f"Hand a task to the agent {pin.name}: {pin.description}\nIt gets the attached "
        "files and nothing else of this conversation, so state the task in full.",
        parameters={"type": "object", "properties": {"task": task}, "required": ["task"]},
        is_offered=lambda _snapshot, _marks: True,
    )


def tools_to_offer(agent: CompiledAgent, blocks: list[StoredBlock]) -> msgspec.Raw | None:
    """The `tools` of a model request: the agent's, then the platform's."""
    builtins = [tool.definition for tool in offered_builtins(agent.snapshot, blocks).values()]
    if not builtins:
        return agent.tool_definitions
    own = [bytes(agent.tool_definitions)[1:-1]] if agent.tool_definitions else []
    return msgspec.Raw(b"[%b]" % b",".join([*own, *builtins]))


async def run_builtin(call: BuiltinCall) -> BuiltinResult:
    """A fault in one of these is the call's, not the run's."""
    name = call.row.tool
    tool = _tools.get(name) or _form_tool(asking.forms_to_ask(call.run.agent.snapshot.page)[name])
    assert tool.run
    try:
        async with asyncio.timeout(tool.timeout_seconds):
            return await tool.run(call)
    except BadArguments as error:
        return BuiltinResult(str(error), succeeded=False)
    except TimeoutError:
        return BuiltinResult(f"It timed out after {tool.timeout_seconds} seconds.", succeeded=False)
    except DatabaseDown:
        raise
    except Exception:
        logger.exception("The tool %s failed", tool.name)
        return BuiltinResult("It failed on an internal error.", succeeded=False)
