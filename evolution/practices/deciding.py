"""Accepting, rewording and dismissing a practice, and the tips that accepted ones give."""

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field

from agents.models import Agent
from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Conflict, Forbidden, Invalid, NotFound
from config.core.shapes import Frozen
from evolution.models import Practice
from evolution.practices.drafting import Tip
from sessions.tips import Reader, tip_source

State = Practice.State


class Acceptance(Frozen):
    """With neither tip, a proposal is accepted as it was drafted."""

    for_requesters: Tip | None = None
    for_approvers: Tip | None = None
    revision: int | None = Field(None, description="Refused with 409 if it has changed since.")


def practice_of(agent: Agent, practice_id: int, *, lock: bool = False) -> Practice:
    practices = agent.practices.select_for_update() if lock else agent.practices.all()
    if practice := practices.filter(pk=practice_id).first():
        return practice
    raise NotFound(_("There is no such practice. A newer study may have replaced it."))


@transaction.atomic
def accept_practice(
    agent: Agent, practice_id: int, given: Acceptance, *, actor: Caller
) -> Practice:
    """For one that is accepted already, this changes its tips."""
    agent.require_editor(actor)
    practice = practice_of(agent, practice_id, lock=True)
    if given.revision not in (None, practice.revision):
        raise Conflict(_("%s has changed this practice meanwhile.") % practice.decided_by)
    before = {"for_requesters": practice.for_requesters, "for_approvers": practice.for_approvers}
    tips = given.model_dump(include=set(before), exclude_none=True)
    if not tips and not any(before.values()):
        if not actor.may_read_conversations:
            raise Forbidden(_("You may not read the drafted tips, so give your own wording."))
        tips = {name: practice.draft[name] for name in before}
    after = before | tips
    if not any(after.values()):
        raise Invalid(_("Write at least one tip."), field="for_requesters")
    practice.for_requesters, practice.for_approvers = after.values()
    action = "practice.edited" if practice.state == State.ACCEPTED else "practice.accepted"
    return _settle(practice, State.ACCEPTED, action, actor, before=before, after=after)


@transaction.atomic
def dismiss_practice(agent: Agent, practice_id: int, *, actor: Caller) -> Practice:
    agent.require_editor(actor)
    practice = practice_of(agent, practice_id, lock=True)
    if practice.state == State.DISMISSED:
        return practice
    return _settle(practice, State.DISMISSED, "practice.dismissed", actor)


def _settle(
    practice: Practice, state: str, action: str, actor: Caller, **details: object
) -> Practice:
    practice.state, practice.revision = state, practice.revision + 1
    practice.decided_by, practice.decided_at = actor.username, timezone.now()
    practice.save()
    details = {"agent": practice.agent.slug, **details}
    audit.record(action, practice, actor=actor.username, details=details)
    return practice


@tip_source
def accepted_tips(slug: str, reader: Reader, tool: str | None) -> list[str]:
    accepted = Practice.objects.filter(agent__slug=slug, state=State.ACCEPTED)
    rows = accepted.order_by("-decided_at").values_list(f"for_{reader}", "tools")
    return [tip for tip, tools in rows if tip and tool in (None, *tools)]
