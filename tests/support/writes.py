"""Rows for the register, made directly where a test is not about how they came to be."""

import uuid

from django.utils import timezone

from sessions.models import Run, Session, ToolCall
from tests.support.builders import person


def add_run(agent, requester="requester", **fields):
    agent.refresh_from_db()
    user = person(requester)
    session = Session.objects.create(user=user, agent=agent, key=uuid.uuid4().hex)
    ended = {"status": Run.Status.COMPLETED, "deadline_at": timezone.now()}
    return session.runs.create(user=user, **{"version": agent.current_version} | ended | fields)


def a_write(run, **fields):
    """Not yet saved."""
    defaults = {
        "tool": "ledger.pay",
        "arguments": {"payee": "Acme"},
        "is_write": True,
        "mode": "none",
        "layer": 3,
        "state": "succeeded",
        "sent_at": timezone.now(),
    }
    owners = {"run": run, "agent_id": run.version.agent_id, "requester_id": run.user_id}
    return ToolCall(position=0, **owners | defaults | fields)


def add_write(run, **fields):
    (call := a_write(run, **fields)).save()
    return call


def sign(call, username, *groups, approves=True, reason=""):
    call.signatures.create(user=person(username), approves=approves, reason=reason, groups=groups)
