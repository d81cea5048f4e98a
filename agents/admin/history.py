"""The History tab: the agent's own changes, and those of everything that is part of it."""

from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from agents.behaviour_words import IN_WORDS
from agents.models import (
    Agent,
    AgentScope,
    ApprovalRule,
    Budget,
    Cap,
    KnowledgeBinding,
    PageComponent,
    ReviewRequest,
    SkillBinding,
    Subagent,
    ToolBinding,
    Webhook,
)
from agents.rules.conditions import Condition
from agents.rules.waits import wait_in_words
from config.accounts.caller import Caller
from config.accounts.roles import AUDITORS
from config.core.console.history import entries_about, show_event, show_values

PARTS_IN_OTHER_APPS: list[Any] = []


def entries_about_parts(agent: Agent, viewer: Caller) -> Q:
    parts: list[Any] = [ToolBinding, ApprovalRule, Cap, KnowledgeBinding, SkillBinding, AgentScope]
    parts += [Subagent, PageComponent, Budget, *PARTS_IN_OTHER_APPS]
    # As on the Webhooks tab, other people do not learn where an agent reports to.
    if agent.can_be_edited_by(viewer) or viewer.has_role(AUDITORS):
        parts.append(Webhook)
    about = entries_about(agent.review_requests.all(), ReviewRequest)
    for model in parts:
        about |= entries_about(model.history.filter(agent_id=agent.pk), model)
    return about


def _conditions_in_words(conditions: list[dict[str, Any]]) -> str:
    return _(" and ").join(Condition(**each).phrase() for each in conditions) or _("always")


show_values("conditions", _conditions_in_words)
show_values("expires_in_minutes", wait_in_words)
show_values("escalate_after_minutes", wait_in_words)
show_values("tools", ", ".join)
for column, in_words in IN_WORDS.items():
    show_values(column, in_words)

show_event("agent.published", lambda told: _("Published version %(after)d") % told)
show_event("agent.rolled_back", lambda told: _("Went from version %(before)d to %(after)d") % told)
show_event("agent.imported", lambda told: _("Imported a bundle"))
show_event("agent.restored", lambda told: _("Restored version %(version)d into the draft") % told)
show_event("review.requested", lambda told: _("Asked for a review of “%(subject)s”") % told)
show_event("review.approved", lambda told: _("Approved the request of %(requested_by)s") % told)
show_event("review.rejected", lambda told: _("Rejected the request: %(reason)s") % told)
show_event("review.withdrawn", lambda told: _("Withdrew the request for a review"))
