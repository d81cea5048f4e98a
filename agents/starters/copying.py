from typing import Any

from django.db import models, transaction

from agents.models import Agent
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.accounts.roles import OPERATORS
from config.core import audit
from config.core.edits import acting_as

_OF_THE_ROW = {"id", "revision", "created_at", "updated_at", "agent"}
_OF_THE_ORIGINAL = {
    "name",
    "slug",
    "owner",
    "owner_group",
    "open_to_everyone",
    "requestable",
    "current_version",
}


@transaction.atomic
def copy_agent(original_id: int, *, name: str, slug: str, actor: Caller) -> Agent:
    """The actor's own copy of a draft, open to nobody else. A bad name raises ValidationError."""
    actor.require_role(OPERATORS)
    original = lock_agent(original_id)
    copy = Agent(name=name, slug=slug, owner_id=actor.id, **_values(original, *_OF_THE_ORIGINAL))
    copy.full_clean(exclude=["current_version"])
    with acting_as(actor.username):
        copy.save()
        parts = (
            original.tool_bindings,
            original.approval_rules,
            original.caps,
            original.knowledge_bindings,
            original.skill_bindings,
            original.subagents,
            original.components,
            original.scopes,
        )
        for row in (row for rows in parts for row in rows.all()):
            type(row).objects.create(agent=copy, **_values(row))
    audit.record("agent.copied", copy, actor=actor.username, details={"from": original.slug})
    return copy


def _values(row: models.Model, *left_out: str) -> dict[str, Any]:
    fields = (f for f in row._meta.concrete_fields if f.name not in {*_OF_THE_ROW, *left_out})
    return {field.attname: getattr(row, field.attname) for field in fields}
