"""Putting a version back into the draft. What is live stays as it is."""

from django.contrib.auth.models import Group
from django.db import transaction
from django.utils.translation import gettext as _

from agents.behaviour import Behaviour
from agents.bundles.changes import Changes
from agents.bundles.draft import import_bindings, import_caps, import_rules, import_settings
from agents.bundles.places import Place
from agents.bundles.reading import Bundle
from agents.bundles.shapes import PLAIN_DRAFT_KEYS, AgentFile, ModelEntry, ToolEntry
from agents.drafts import snapshot_draft
from agents.knowledge.bundles import import_knowledge_bindings
from agents.models import Agent, AgentVersion, Subagent
from agents.pages.editing import set_components
from agents.publishing import DraftChanged, lock_agent, numbered_version
from agents.skills.bundling import set_skills
from agents.skills.pins import pinned_rows
from agents.snapshot import Snapshot, SubagentPin
from agents.subagents.bundling import set_subagents
from config.accounts.caller import Caller
from config.core import audit
from config.core.edits import acting_as
from config.core.errors import Forbidden, Problems
from mcp_servers.models import Tool


@transaction.atomic
def restore_version(
    agent_id: int, number: int, *, actor: Caller, draft_digest: str | None = None
) -> Agent:
    """Overwrite the draft, and give the agent as it then is.

    `draft_digest` is of the draft that the person agreed to lose. Audience, owners and webhooks
    are in no version, so they stay.
    """
    agent = lock_agent(agent_id)
    if not agent.can_be_edited_by(actor):
        raise Forbidden(_("Only the agent's editors can restore a version into its draft."))
    version = numbered_version(agent, number)
    if draft_digest not in (None, snapshot_draft(agent).digest):
        raise DraftChanged(_("The draft changed after you opened this page. Review it again."))
    snapshot = version.snapshot
    if gone := snapshot.group_names - set(Group.objects.values_list("name", flat=True)):
        raise Problems([_("There is no group “%s”.") % name for name in sorted(gone)])

    bundle, changes = _as_bundle(snapshot, Place(str(version))), Changes(actor, update_live=False)
    tools = Tool.objects.by_key(snapshot.reachable_tools)
    bindings = [
        (tools[pin.key], ToolEntry(approval=pin.approval), bundle.place) for pin in snapshot.tools
    ]
    with acting_as(actor.username):
        import_settings(agent, bundle, version.model, changes)
        import_bindings(agent, bindings, changes)
        import_rules(agent, bundle, tools, changes)
        import_caps(agent, bundle, tools, changes)
        import_knowledge_bindings(agent, list(snapshot.knowledge), bundle.place, changes)
        set_skills(agent, pinned_rows(snapshot.skills).values(), changes)
        set_subagents(agent, snapshot.subagents, changes)
        set_components(agent, snapshot.page)
    audit.record("agent.restored", agent, actor=actor.username, details={"version": number})
    return agent


def draft_once_restored(version: AgentVersion) -> Snapshot:
    """A draft pins nothing, so it gets today's definitions of tools, and versions of agents."""
    snapshot = version.snapshot
    today = {tool.key: tool.accepted_definition for tool in version.tools.select_related("server")}
    tools = tuple(pin.model_copy(update=today[pin.key]) for pin in snapshot.tools)
    subagents = tuple(map(_at_its_live_version, snapshot.subagents))
    return snapshot.model_copy(update={"tools": tools, "subagents": subagents})


def _at_its_live_version(pin: SubagentPin) -> SubagentPin:
    if not pin.agent:
        return pin
    published = Agent.objects.get(slug=pin.agent)
    return Subagent(name=pin.name, description=pin.description, published=published).as_pin()


def _as_bundle(snapshot: Snapshot, place: Place) -> Bundle:
    """Importing already knows how to make a draft equal to something in the fewest writes."""
    kept = (*PLAIN_DRAFT_KEYS, *Behaviour.model_fields, "starter_prompts", "approval_rules", "caps")
    settings = AgentFile.model_construct(
        model=ModelEntry.model_construct(**dict(snapshot.model)),
        **{name: getattr(snapshot, name) for name in kept},
    )
    return Bundle(
        settings=settings,
        place=place,
        prompt=snapshot.prompt,
        standing_notes=snapshot.standing_notes,
        servers=(),
        sections=(),
        notices=(),
        digest=snapshot.digest,
    )
