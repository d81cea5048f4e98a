"""Searching for a proposal every so many days."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field, StrictInt

from agents.models import Agent
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.core import audit
from config.core.errors import Conflict, Refusal
from evolution.access import require_evaluator
from evolution.improving.proposals import Improvement, check_improvement, start_proposal
from evolution.models import ImprovementSchedule, Proposal

MOST_DAYS = 365


class Repeated(Improvement):
    every_days: StrictInt = Field(ge=1, le=MOST_DAYS)


def schedule_of(agent: Agent) -> ImprovementSchedule | None:
    return ImprovementSchedule.objects.filter(agent=agent).select_related("set_by").first()


@transaction.atomic
def set_schedule(agent_id: int, wanted: Repeated, *, actor: Caller) -> None:
    """The first search is one period from now."""
    check_improvement(agent := lock_agent(agent_id), wanted, actor)
    values = {
        "set_by_id": actor.id,
        "every_days": wanted.every_days,
        "request": wanted.model_dump(exclude={"every_days"}),
        "next_at": timezone.now() + timedelta(days=wanted.every_days),
        "skipped_because": "",
    }
    ImprovementSchedule.objects.update_or_create(agent=agent, defaults=values)
    audit.record("proposal.scheduled", agent, actor=actor.username, details=wanted.model_dump())


@transaction.atomic
def end_schedule(agent: Agent, *, actor: Caller) -> None:
    require_evaluator(agent, actor)
    if ImprovementSchedule.objects.filter(agent=agent).delete()[0]:
        audit.record("proposal.unscheduled", agent, actor=actor.username)


def start_due_proposals() -> None:
    now = timezone.now()
    for schedule in ImprovementSchedule.objects.filter(next_at__lte=now):
        row = ImprovementSchedule.objects.filter(pk=schedule.pk)
        later = now + timedelta(days=schedule.every_days)
        if row.filter(next_at=schedule.next_at).update(next_at=later, skipped_because=""):
            try:
                _start(schedule)
            except Refusal as refusal:
                row.update(skipped_because=refusal.message)


def _start(schedule: ImprovementSchedule) -> None:
    if schedule.agent.proposals.filter(standing=Proposal.Standing.READY).exists():
        raise Conflict(_("An earlier proposal is still waiting for a decision."))
    wanted = Improvement.model_validate(schedule.request)
    start_proposal(schedule.agent_id, wanted, actor=Caller.of(schedule.set_by))
