"""Publishing and rolling back move one pointer between versions that never change."""

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.models import Agent, AgentVersion, PinnedTool
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core import audit
from config.core.errors import Conflict, Invalid, Problems
from config.core.installation import renew_live_stamp


class DraftChanged(Conflict):
    code = "draft_changed"


@transaction.atomic
def publish_agent(
    agent_id: int, *, actor: Caller, note: str = "", reviewed_digest: str | None = None
) -> AgentVersion:
    """Make the draft live as a new version. Runs in progress keep theirs."""
    actor.require_role(PUBLISHERS)
    agent = Agent.objects.select_for_update(no_key=True).get(pk=agent_id)
    snapshot = snapshot_draft(agent)
    if reviewed_digest not in (None, snapshot.digest):
        raise DraftChanged(_("The draft changed after you opened this page. Review it again."))
    if problems := publishing_problems(snapshot):
        raise Problems(problems)
    version = agent.versions.create(
        number=(agent.versions.aggregate(last=Max("number"))["last"] or 0) + 1,
        content=snapshot.model_dump(),
        digest=snapshot.digest,
        note=note,
        published_by=actor.username,
        model=agent.model,
    )
    PinnedTool.objects.bulk_create(
        PinnedTool(version=version, tool_id=binding.tool_id)
        for binding in agent.tool_bindings.all()
    )
    _make_current(agent, version, "agent.published", actor)
    return version


@transaction.atomic
def roll_back_agent(agent_id: int, number: int, *, actor: Caller) -> AgentVersion:
    """Make another published version live again. The draft stays as it is."""
    actor.require_role(PUBLISHERS)
    agent = Agent.objects.select_for_update(no_key=True).get(pk=agent_id)
    version = agent.versions.filter(number=number).first()
    if version is None:
        raise Invalid(_("This agent has no version %d.") % number, field="version")
    if version.pk != agent.current_version_id:
        _make_current(agent, version, "agent.rolled_back", actor)
    return version


def _make_current(agent: Agent, version: AgentVersion, action: str, actor: Caller) -> None:
    before = agent.current_version.number if agent.current_version else None
    Agent.objects.filter(pk=agent.pk).update(current_version=version)
    details = {"before": before, "after": version.number, "digest": version.digest}
    audit.record(action, agent, actor=actor.username, details=details)
    renew_live_stamp()
