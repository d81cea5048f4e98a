"""From an agent's rows to a snapshot."""

from decimal import Decimal

from agents.models import Agent
from agents.rules.sign_off import SignOff
from agents.snapshot import ModelChoice, Snapshot, ToolPin


def snapshot_draft(agent: Agent) -> Snapshot:
    named = ("tool__server", "approvers", "escalate_to")
    bindings = agent.tool_bindings.select_related(*named).order_by("pk")
    tools = [
        ToolPin(
            server=binding.tool.server.name,
            name=binding.tool.name,
            description=binding.tool.description,
            input_schema=binding.tool.input_schema,
            approval=SignOff(**binding.sign_off_values()) if binding.mode else None,
        )
        for binding in bindings
    ]
    return Snapshot(
        name=agent.name,
        description=agent.description,
        prompt=tidy(agent.prompt),
        standing_notes=tidy(agent.standing_notes),
        starter_prompts=tuple(filter(None, map(str.strip, agent.starter_prompts.splitlines()))),
        model=ModelChoice(
            name=agent.model.name,
            temperature=_decimal(agent.temperature),
            top_p=_decimal(agent.top_p),
            max_tokens=agent.max_tokens,
        ),
        max_steps=agent.max_steps,
        timeout_seconds=agent.timeout_seconds,
        requires_review=agent.requires_review,
        tools=tuple(sorted(tools, key=lambda tool: tool.key)),
        approval_rules=tuple(row.as_rule() for row in agent.approval_rules.select_related(*named)),
        caps=tuple(cap.as_spec() for cap in agent.caps.select_related("tool__server")),
    )


def tidy(text: str) -> str:
    """Browsers send CRLF. Saving a form untouched must not count as a change."""
    return text.replace("\r\n", "\n").strip()


def _decimal(number: float | None) -> Decimal | None:
    return None if number is None else Decimal(str(number))
