"""Removing an agent's conversations once they have been idle for its retention."""

import uuid
from contextlib import suppress
from datetime import timedelta

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from agents.models import Agent
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core import audit
from config.core.edits import acting_as
from config.core.errors import Conflict, Invalid
from sessions.deleting import empty_session
from sessions.engine.starting import SessionBusy
from sessions.models import Retention, Run, Session, ToolCall
from sessions.models.retention import MAX_DAYS

SESSIONS_PER_SWEEP = 200
"""For each agent."""


class NeedsConfirmation(Conflict):
    code = "needs_confirmation"


def retention_days(agent_id: int) -> int | None:
    return Retention.objects.filter(agent=agent_id).values_list("days", flat=True).first()


def may_set_retention(actor: Caller) -> bool:
    """Owning the draft is not enough: it removes other people's conversations, unreviewed."""
    return actor.has_role(PUBLISHERS)


@transaction.atomic
def set_retention(
    agent: Agent, days: int | None, *, actor: Caller, confirmed: bool = False
) -> None:
    """None keeps conversations for good. A shorter time than before must be `confirmed`."""
    actor.require_role(PUBLISHERS)
    if days is not None and not 1 <= days <= MAX_DAYS:
        raise Invalid(_("Choose from 1 to %d days.") % MAX_DAYS, field="days")
    lock_agent(agent.pk)  # One saver at a time.
    row = Retention.objects.filter(agent=agent).first() or Retention(agent=agent)
    if days == row.days:
        return
    if days and (row.days is None or days < row.days) and not confirmed:
        count = idle_sessions(agent.pk, days).count()
        warning = ngettext(
            "%d conversation has been idle for longer. Removal begins within minutes.",
            "%d conversations have been idle for longer. Removal begins within minutes.",
            count,
        )
        raise NeedsConfirmation(warning % count)
    row.days = days
    with acting_as(actor.username):
        row.save()


def idle_sessions(agent_id: int, days: int) -> QuerySet[Session]:
    """Not one that runs or waits, nor one with a write whose outcome is still to be recorded."""
    since = timezone.now() - timedelta(days=days)
    own_runs = Run.objects.filter(session=OuterRef("pk"))
    in_use = own_runs.filter(Q(status__in=Run.ACTIVE) | Q(stopped_at__gte=since))
    unknown = ToolCall.objects.filter(state=ToolCall.State.UNKNOWN)
    delegated = unknown.filter(run__root__isnull=False)
    return (
        Session.objects.filter(agent=agent_id, parent=None, deleted_at=None, updated_at__lt=since)
        .exclude(Exists(in_use))
        .exclude(pk__in=unknown.values("run__session"))
        .exclude(pk__in=delegated.values("run__root__session"))
    )


def remove_idle_sessions() -> None:
    for agent_id, days in list(Retention.objects.exclude(days=None).values_list("agent", "days")):
        assert days
        oldest = idle_sessions(agent_id, days).order_by("updated_at")[:SESSIONS_PER_SWEEP]
        for pk in list(oldest.values_list("pk", flat=True)):
            with suppress(SessionBusy):  # A sub-agent of it is still at work.
                _remove_if_still_idle(pk)


@transaction.atomic
def _remove_if_still_idle(session_id: uuid.UUID) -> None:
    """A message may have come since, or the retention may have been lengthened."""
    for session in Session.objects.select_for_update(no_key=True).filter(pk=session_id):
        days = retention_days(session.agent_id)
        if days and idle_sessions(session.agent_id, days).filter(pk=session_id).exists():
            empty_session(session, "session.expired", actor=audit.SYSTEM)
