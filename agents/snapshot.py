"""Everything that publishing fixes about an agent. Stored versions have this shape."""

import re
from typing import Any, Literal

from agents.behaviour import Compaction, Masked, Memory
from agents.pages.components import Page
from agents.rules.caps import CapSpec
from agents.rules.rule import Rule
from agents.rules.sign_off import SignOff
from config.core import exact_json
from config.core.shapes import ExactNumber, Frozen

MAX_DELEGATION_DEPTH = 3
SUBAGENT_PREFIX = "agent_"


class ModelChoice(Frozen):
    name: str
    """The catalogue entry, whose address and key are live."""
    temperature: ExactNumber | None = None
    top_p: ExactNumber | None = None
    max_tokens: int


class ToolPin(Frozen):
    """A tool as the server defined it at publishing."""

    server: str
    name: str
    description: str
    input_schema: dict[str, Any]
    approval: SignOff | None = None
    """The agent's setting for calls that no rule matches."""

    @property
    def key(self) -> str:
        return f"{self.server}.{self.name}"


class KnowledgePin(Frozen):
    name: str
    """The base, whose content and readers are live."""
    use: Literal["tool", "prompt"] = "tool"
    passages: int = 5


class SkillPin(Frozen):
    """One version of a skill, with the hash of its files."""

    source: str
    name: str
    version: int
    digest: str
    description: str

    @property
    def key(self) -> tuple[str, str, int]:
        return self.source, self.name, self.version

    @property
    def label(self) -> str:
        return f"{self.source}/{self.name} v{self.version}"


class SubagentPin(Frozen):
    """One version of another agent, or a sub-agent that is declared here."""

    name: str
    description: str
    agent: str = ""
    version: int = 0
    prompt: str = ""
    tools: tuple[str, ...] = ()
    """The keys of all that it can call, through sub-agents of its own too."""

    @property
    def offered_as(self) -> str:
        return offered_as(self.name)


def offered_as(subagent_name: str) -> str:
    return SUBAGENT_PREFIX + re.sub("_+", "_", subagent_name).lstrip("_")


class Snapshot(Frozen):
    schema_version: Literal[1] = 1
    name: str
    description: str = ""
    prompt: str
    standing_notes: str = ""
    starter_prompts: tuple[str, ...] = ()
    output_schema: dict[str, Any] | None = None
    model: ModelChoice
    max_steps: int
    timeout_seconds: int
    requires_review: bool = False
    calculator: bool = False
    tools: tuple[ToolPin, ...] = ()
    approval_rules: tuple[Rule, ...] = ()
    caps: tuple[CapSpec, ...] = ()
    knowledge: tuple[KnowledgePin, ...] = ()
    skills: tuple[SkillPin, ...] = ()
    subagents: tuple[SubagentPin, ...] = ()
    compaction: Compaction = Compaction()
    memory: Memory = Memory()
    plan_mode: bool = False
    masking: tuple[Masked, ...] = ()
    middleware: tuple[str, ...] = ()
    page: Page = ()

    @property
    def delegated_tools(self) -> set[str]:
        """Those of published sub-agents. One that is declared here has only the agent's own."""
        return {key for pin in self.subagents if pin.agent for key in pin.tools}

    @property
    def reachable_tools(self) -> tuple[str, ...]:
        return tuple(sorted(self.delegated_tools | {pin.key for pin in self.tools}))

    @property
    def group_names(self) -> set[str]:
        """The groups that its rules and settings ask to sign."""
        sign_offs = filter(None, (*(pin.approval for pin in self.tools), *self.approval_rules))
        return {name for each in sign_offs for name in (each.approvers, each.escalate_to) if name}

    @property
    def output_schema_text(self) -> str:
        return exact_json.dumps(self.output_schema, indent=2) if self.output_schema else ""

    @property
    def digest(self) -> str:
        return exact_json.digest(self.model_dump())
