"""Trying an agent's draft or live version. Only reads that need nobody are really run."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from agents.checks import blocking_problems
from agents.drafts import snapshot_draft
from agents.live import live_agent
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.errors import Forbidden, Invalid, Problems
from config.core.installation import read_live_stamp
from sessions.engine.starting import NewMessage, Started, start_run_of
from sessions.models import Session

KEPT_FOR = timedelta(days=7)


def may_rehearse(agent: Agent, caller: Caller) -> bool:
    """Its reads are real, so it takes an editor's access to the agent."""
    return agent.can_be_edited_by(caller)


def require_rehearser(agent: Agent, caller: Caller) -> None:
    if not may_rehearse(agent, caller):
        raise Forbidden(_("Only the agent's editors can try it here."))


def start_rehearsal(agent: Agent, message: NewMessage, *, caller: Caller, draft: bool) -> Started:
    """A web process claims the run. Its session is apart from real ones of the same key."""
    require_rehearser(agent, caller)
    snapshot = snapshot_draft(agent) if draft else None
    if snapshot and (problems := blocking_problems(snapshot)):
        raise Problems(problems)
    stamp = read_live_stamp()
    live = live_agent(stamp, agent.slug)
    if live is None or not (draft or live.version):
        raise Invalid(_("This agent has no live version yet."))
    return start_run_of(live, message, caller=caller, stamp=stamp, rehearsal=True, draft=snapshot)


@transaction.atomic
def forget_old_rehearsals() -> None:
    Session.objects.filter(rehearsal=True, updated_at__lt=timezone.now() - KEPT_FOR).delete()
