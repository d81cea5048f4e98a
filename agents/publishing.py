"""Publishing and rolling back move one pointer between versions that never change."""

import logging
from collections.abc import Callable

from django.db import transaction
from django.db.models import Max
from django.utils.translation import gettext as _

from agents.candidates import GrayPlan, candidate_published, version_made_current
from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.loosening import loosenings
from agents.models import Agent, AgentVersion, LanguageModel, PinnedSkill, PinnedTool
from agents.skills.pins import pinned_rows
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.accounts.models import User
from config.accounts.roles import PUBLISHERS
from config.core import audit
from config.core.errors import Conflict, Invalid, Problems
from config.core.installation import renew_live_stamp
from mcp_servers.models import Tool

logger = logging.getLogger(__name__)

Variant = Callable[[Snapshot], Snapshot]
"""Makes what is to be published from the live version, in place of the draft."""


class DraftChanged(Conflict):
    code = "draft_changed"


class ReviewNeeded(Conflict):
    """Nothing was changed. `agents.reviews` asks for the review."""

    code = "review_needed"


@transaction.atomic
def publish_agent(
    agent_id: int,
    *,
    actor: Caller,
    note: str = "",
    reviewed_digest: str | None = None,
    gray: GrayPlan | None = None,
    variant: Variant | None = None,
) -> AgentVersion:
    """Make the draft live as a new version, or with `gray` a candidate. Runs keep their version."""
    actor.require_role(PUBLISHERS)
    agent = lock_agent(agent_id)
    snapshot = publishable_draft(agent, reviewed_digest, gray, variant)
    if why := why_review_is_needed(agent, snapshot, actor, is_rollback=False):
        raise ReviewNeeded(why)
    version = add_version(agent, snapshot, note=note, published_by=actor.username)
    release_version(agent, version, gray, actor)
    return version


def release_version(
    agent: Agent, version: AgentVersion, gray: GrayPlan | None, actor: Caller
) -> None:
    if gray:
        candidate_published.send(AgentVersion, version=version, plan=gray, actor=actor)
    else:
        make_current(agent, version, "agent.published", actor)


@transaction.atomic
def roll_back_agent(agent_id: int, number: int, *, actor: Caller) -> AgentVersion:
    """Make another published version live again. The draft stays as it is."""
    actor.require_role(PUBLISHERS)
    agent = lock_agent(agent_id)
    version = numbered_version(agent, number)
    if version.pk != agent.current_version_id:
        if why := why_review_is_needed(agent, version.snapshot, actor, is_rollback=True):
            raise ReviewNeeded(why)
        make_current(agent, version, "agent.rolled_back", actor)
    else:  # Going back to the live version still ends a candidate.
        version_made_current.send(AgentVersion, version=version, actor=actor)
    return version


def why_review_is_needed(
    agent: Agent, snapshot: Snapshot, actor: Caller, *, is_rollback: bool
) -> str | None:
    if actor.is_command:
        return None
    live = agent.current_version.snapshot if agent.current_version else None
    # The live version's word counts too, or one edit could turn the review off and change all else.
    # A rollback is for emergencies, so it waits only if it would end the requirement.
    was_required = live is not None and live.requires_review
    if is_rollback:
        is_required = was_required and not snapshot.requires_review
    else:
        is_required = was_required or snapshot.requires_review
    if is_required and (not is_rollback or has_other_people(actor, PUBLISHERS)):
        return _("This agent requires a second person's review.")
    if has_other_people(actor, PUBLISHERS) and loosenings(live, snapshot, agent):
        return _("This loosens approval, so a second person must review it.")
    return None


def has_other_people(actor: Caller, *roles: str) -> bool:
    others = User.objects.approvers().exclude(username=actor.username)
    return others.filter(groups__name__in=roles).exists()


def lock_agent(agent_id: int) -> Agent:
    return Agent.objects.select_for_update(no_key=True).get(pk=agent_id)


def lock_as_editor(agent_id: int, actor: Caller) -> Agent:
    """For a change to the draft, so that it cannot land in the middle of publishing."""
    agent = lock_agent(agent_id)
    agent.require_editor(actor)
    return agent


def publishable_draft(
    agent: Agent,
    reviewed_digest: str | None,
    gray: GrayPlan | None = None,
    variant: Variant | None = None,
) -> Snapshot:
    live = agent.current_version
    if (gray or variant) and live is None:
        raise Invalid(_("A candidate needs a live version to be compared with."), field="gray")
    if gray:
        gray.check_names(within="gray.")
        gray.check_split(within="gray.")
    snapshot = variant(live.snapshot) if variant and live else snapshot_draft(agent)
    if reviewed_digest not in (None, snapshot.digest):
        raise DraftChanged(_("The draft changed after you opened this page. Review it again."))
    if problems := publishing_problems(snapshot, agent.slug):
        raise Problems(problems)
    return snapshot


def numbered_version(agent: Agent, number: int) -> AgentVersion:
    version = agent.versions.filter(number=number).first()
    if version is None:
        raise Invalid(_("This agent has no version %d.") % number, field="version")
    return version


def add_version(agent: Agent, snapshot: Snapshot, *, note: str, published_by: str) -> AgentVersion:
    """For a locked agent, and a snapshot that has passed the checks."""
    version = agent.versions.create(
        number=(agent.versions.aggregate(last=Max("number"))["last"] or 0) + 1,
        content=snapshot.model_dump(),
        digest=snapshot.digest,
        note=note,
        published_by=published_by,
        model=LanguageModel.objects.get(name=snapshot.model.name),
    )
    tools = Tool.objects.by_key(pin.key for pin in snapshot.tools)
    PinnedTool.objects.bulk_create(
        PinnedTool(version=version, tool=tool) for tool in tools.values()
    )
    PinnedSkill.objects.bulk_create(
        PinnedSkill(version=version, skill=skill) for skill in pinned_rows(snapshot.skills).values()
    )
    return version


def make_current(agent: Agent, version: AgentVersion, action: str, actor: Caller) -> None:
    before = agent.current_version.number if agent.current_version else None
    Agent.objects.filter(pk=agent.pk).update(current_version=version)
    version_made_current.send(AgentVersion, version=version, actor=actor)
    details = {"before": before, "after": version.number, "digest": version.digest}
    audit.record(action, agent, actor=actor.username, details=details)
    renew_live_stamp()
    if action == "agent.rolled_back":
        facts = agent.slug, version.number, actor.username
        line = "The agent %s was rolled back to v%d by %s"
        transaction.on_commit(lambda: logger.warning(line, *facts))
