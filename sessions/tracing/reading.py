"""Who may read which trace, and how much of it."""

import uuid

from django.utils.translation import gettext as _

from agents.models import Agent
from config.accounts.caller import Caller
from config.accounts.models import Scope
from config.accounts.roles import AUDITORS, PUBLISHERS
from config.core import audit
from config.core.errors import Forbidden, NotFound
from sessions.models import Feedback, Run
from sessions.tracing.assembling import Sight, trace_of
from sessions.tracing.shapes import Trace, TraceFeedback
from sessions.tracing.stored import Stored


def oversees_every_agent(viewer: Caller) -> bool:
    return viewer.has_role(PUBLISHERS, AUDITORS)


def oversees(viewer: Caller, agent: Agent) -> bool:
    return oversees_every_agent(viewer) or agent.can_be_edited_by(viewer)


def overseen_agents(viewer: Caller) -> list[Agent]:
    agents = Agent.objects.select_related("owner_group")
    brief = agents.only("slug", "name", "owner", "owner_group").order_by("name")
    return [agent for agent in brief if oversees(viewer, agent)]


def traceable_run(run_id: uuid.UUID, viewer: Caller) -> Run:
    """For a sub-agent's run, the one that its user began."""
    runs = Run.objects.select_related("session__agent", "version", "user")
    run = runs.filter(pk=run_id).first()
    if run and run.root_id:
        run = runs.get(pk=run.root_id)
    is_own = run and run.user_id == viewer.id and not run.session.deleted_at
    may_see = run and (
        is_own or (viewer.has_scope(Scope.READ) and oversees(viewer, run.session.agent))
    )
    if run is None or not may_see or not viewer.reaches(run.session.agent.slug):
        raise NotFound(_("There is no run with this id that you may see."))
    return run


def read_trace(run_id: uuid.UUID, *, viewer: Caller, with_content: bool = False) -> Trace:
    """One's own run comes with its content. Reading another person's is asked for, and audited."""
    run = traceable_run(run_id, viewer)
    is_own, is_overseer = run.user_id == viewer.id, oversees(viewer, run.session.agent)
    if with_content and not is_own and not viewer.may_read_conversations:
        raise Forbidden(_("Reading other people's conversations needs a permission that you lack."))
    sight = Sight(content=is_own or with_content, cost=is_overseer, instructions=is_overseer)
    trace = trace_of(run, Stored([run.pk]), sight)
    trace.feedback = _feedback_on(run, with_reason=trace.shows_content)
    if trace.shows_content and not is_own:
        details = {"user": trace.user, "agent": trace.agent}
        audit.record("conversation.read", run, actor=viewer.username, details=details)
    return trace


def _feedback_on(run: Run, *, with_reason: bool) -> TraceFeedback | None:
    given = Feedback.objects.filter(run=run).exclude(liked=None, rating=None).first()
    if given is None:
        return None
    return TraceFeedback(
        liked=given.liked,
        rating=given.rating,
        has_reason=bool(given.reason),
        reason=given.reason if with_reason else "",
    )
