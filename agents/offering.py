"""A version as it stands at this moment: with accepted definitions, less what is unavailable."""

import uuid
from dataclasses import replace
from functools import lru_cache

import msgspec

from agents.compiled import CompiledAgent, VersionKey, compile_snapshot, compiled_version
from agents.live import live_tool
from agents.rules.schemas import changed_fields
from agents.snapshot import ToolPin
from agents.tools.changes import fields_used
from config.core import exact_json
from mcp_servers.models import Transport


@lru_cache(maxsize=512)
def live_version(stamp: uuid.UUID, version: VersionKey) -> CompiledAgent:
    return with_accepted_definitions(compiled_version(version), stamp)


def with_accepted_definitions(agent: CompiledAgent, stamp: uuid.UUID) -> CompiledAgent:
    pins = tuple(_accepted(agent, pin, stamp) for pin in agent.snapshot.tools)
    if all(new is old for new, old in zip(pins, agent.snapshot.tools, strict=True)):
        return agent
    return compile_snapshot(agent.snapshot.model_copy(update={"tools": pins}))


def _accepted(agent: CompiledAgent, pin: ToolPin, stamp: uuid.UUID) -> ToolPin:
    """A pin that is kept although its tool has changed is denied by the gate."""
    pinned, tool = agent.tools[pin.key], live_tool(stamp, pin.key)
    # Nobody accepts a change in code: a new version must pin it.
    if pinned.definition_hash == tool.accepted_hash or tool.endpoint.transport == Transport.PYTHON:
        return pin
    # Accepting checks the live versions' rules, but a rollback can bring older ones back.
    if changed_fields(pin.input_schema, tool.input_schema, fields_used(pinned.rules, pinned.caps)):
        return pin
    return pin.model_copy(
        update={"description": tool.description, "input_schema": tool.input_schema}
    )


def less_unavailable_tools(agent: CompiledAgent, stamp: uuid.UUID) -> CompiledAgent:
    """The model is offered the rest, and told what is missing. The gate still knows every tool."""
    missing = [key for key in agent.tools if not live_tool(stamp, key).is_offered]
    if not missing:
        return agent
    rest = [tool.definition for key, tool in agent.tools.items() if key not in missing]
    notice = (
        f"These tools are unavailable at the moment: {', '.join(missing)}. If a request needs one "
        "of them, say so plainly, do what you can without it, and do not guess its results."
    )
    return replace(
        agent,
        tool_definitions=msgspec.Raw(exact_json.encode(rest)) if rest else None,
        system_prompt=f"{agent.system_prompt}\n\n{notice}",
    )
