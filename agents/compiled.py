"""A version, prepared once per process so that a run needs no query for configuration."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec
from jsonschema.protocols import Validator

from agents.arguments import argument_validator
from agents.models import AgentVersion
from agents.output_schemas import instruction_for
from agents.provider_schemas import provider_schema
from agents.rules.caps import CapSpec
from agents.rules.rule import Rule
from agents.rules.sign_off import SignOff
from agents.skills.pins import skills_prompt
from agents.snapshot import Snapshot, ToolPin
from config.core import exact_json
from mcp_servers.models import definition_hash

PROVIDER_SAFE_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_-]{0,63}")


@dataclass(frozen=True, slots=True)
class CompiledTool:
    key: str
    offered_as: str
    definition_hash: str
    definition: dict[str, Any]
    """As the model gets it."""
    validator: Validator
    approval: SignOff | None
    rules: tuple[Rule, ...]
    caps: tuple[CapSpec, ...]


@dataclass(frozen=True, slots=True)
class CompiledAgent:
    snapshot: Snapshot
    system_prompt: str
    tools: Mapping[str, CompiledTool]
    """By key, such as `ledger.pay`."""
    offered: Mapping[str, CompiledTool]
    """By the name that the model sees, such as `ledger__pay`."""
    tool_definitions: msgspec.Raw | None
    """The `tools` of a model request, already encoded."""


@dataclass(frozen=True, slots=True)
class VersionKey:
    id: int
    digest: str


@lru_cache(maxsize=512)
def compiled_version(version: VersionKey) -> CompiledAgent:
    return compile_snapshot(AgentVersion.objects.get(pk=version.id).snapshot)


def compile_snapshot(snapshot: Snapshot) -> CompiledAgent:
    names = offered_names(snapshot.tools)
    tools = [
        CompiledTool(
            key=pin.key,
            offered_as=names[pin.key],
            definition_hash=definition_hash(pin.description, pin.input_schema),
            definition=_definition(pin, names[pin.key]),
            validator=argument_validator(pin.input_schema),
            approval=pin.approval,
            rules=tuple(rule for rule in snapshot.approval_rules if rule.tool == pin.key),
            caps=tuple(cap for cap in snapshot.caps if cap.tool == pin.key),
        )
        for pin in snapshot.tools
    ]
    definitions = [tool.definition for tool in tools]
    skills = skills_prompt(snapshot.skills)
    shape = instruction_for(snapshot.output_schema) if snapshot.output_schema else ""
    return CompiledAgent(
        snapshot=snapshot,
        system_prompt="\n\n".join(
            filter(None, [snapshot.prompt, snapshot.standing_notes, skills, shape])
        ),
        tools={tool.key: tool for tool in tools},
        offered={tool.offered_as: tool for tool in tools},
        tool_definitions=msgspec.Raw(exact_json.encode(definitions)) if definitions else None,
    )


def offered_names(pins: Sequence[ToolPin]) -> dict[str, str]:
    """`server__tool`, or a stable stand-in where that would clash or a provider would refuse it."""
    plain = {pin.key: f"{pin.server}__{pin.name}" for pin in pins}
    uses = Counter(plain.values())
    return {
        key: name
        if uses[name] == 1 and PROVIDER_SAFE_NAME.fullmatch(name)
        else safe_name(name, key)
        for key, name in plain.items()
    }


def safe_name(name: str, identity: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9_-]|^(?=[0-9-])", "_", name)[:55]
    return f"{readable}_{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def _definition(pin: ToolPin, name: str) -> dict[str, Any]:
    parameters = provider_schema(pin.input_schema)
    function = {"name": name, "description": pin.description, "parameters": parameters}
    return {"type": "function", "function": function}
