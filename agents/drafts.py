"""From an agent's rows to a snapshot."""

from collections import defaultdict
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django.db.models import QuerySet

from agents.models import (
    Agent,
    ApprovalRule,
    Cap,
    KnowledgeBinding,
    PageComponent,
    SkillBinding,
    Subagent,
    ToolBinding,
)
from agents.rules.sign_off import SignOff
from agents.snapshot import ModelChoice, Snapshot, ToolPin
from config.core.text import lines_of, tidy


def snapshot_draft(agent: Agent) -> Snapshot:
    return snapshot_drafts([agent])[agent.pk]


def snapshot_drafts(agents: Sequence[Agent]) -> dict[int, Snapshot]:
    """By the agent's id, in a fixed number of queries if their models are loaded."""
    # Not prefetch_related: rows kept on an agent would go stale for a caller that then edits them.
    named = ("tool__server", "approvers", "escalate_to")
    bindings = _by_agent(ToolBinding.objects.select_related(*named), agents)
    rules = _by_agent(ApprovalRule.objects.select_related(*named), agents)
    skills = _by_agent(
        SkillBinding.objects.select_related("skill__source").defer("skill__source__offers"), agents
    )
    caps = _by_agent(Cap.objects.select_related("tool__server"), agents)
    bases = _by_agent(KnowledgeBinding.objects.select_related("base"), agents)
    subagents = _by_agent(Subagent.objects.select_related("published__current_version"), agents)
    components = _by_agent(PageComponent.objects.all(), agents)
    parts = (bindings, rules, caps, skills, bases, subagents, components)
    return {one.pk: _snapshot(one, *(rows[one.pk] for rows in parts)) for one in agents}


def _by_agent(rows: QuerySet[Any], agents: Sequence[Agent]) -> dict[int, list[Any]]:
    grouped = defaultdict(list)
    for row in rows.filter(agent__in=agents).order_by("pk"):
        grouped[row.agent_id].append(row)
    return grouped


def _snapshot(
    agent: Agent,
    bindings: list[ToolBinding],
    rules: list[ApprovalRule],
    caps: list[Cap],
    skills: list[SkillBinding],
    bases: list[KnowledgeBinding],
    subagents: list[Subagent],
    components: list[PageComponent],
) -> Snapshot:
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
        starter_prompts=lines_of(agent.starter_prompts),
        output_schema=agent.output_schema or None,
        model=ModelChoice(
            name=agent.model.name,
            temperature=_decimal(agent.temperature),
            top_p=_decimal(agent.top_p),
            max_tokens=agent.max_tokens,
        ),
        max_steps=agent.max_steps,
        timeout_seconds=agent.timeout_seconds,
        requires_review=agent.requires_review,
        calculator=agent.calculator,
        tools=tuple(sorted(tools, key=lambda tool: tool.key)),
        approval_rules=tuple(row.as_rule() for row in rules),
        caps=tuple(cap.as_spec() for cap in caps),
        knowledge=tuple(sorted((row.as_pin() for row in bases), key=lambda pin: pin.name)),
        skills=tuple(sorted((row.as_pin() for row in skills), key=lambda pin: pin.name)),
        subagents=tuple(sorted((row.as_pin() for row in subagents), key=lambda pin: pin.name)),
        compaction=agent.compaction,
        memory=agent.memory,
        plan_mode=agent.plan_mode,
        masking=agent.masking,
        middleware=agent.middleware,
        page=tuple(row.as_component() for row in sorted(components, key=lambda row: row.position)),
    )


def _decimal(number: float | None) -> Decimal | None:
    return None if number is None else Decimal(str(number))
