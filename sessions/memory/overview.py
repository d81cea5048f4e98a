"""A person's memory with an agent, as the page and the API show it to them."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.behaviour import Memory
from agents.compiled import compiled_version
from agents.live import live_agent
from config.accounts.caller import Caller
from config.core.errors import NotFound
from config.core.installation import read_live_stamp
from sessions.memory.store import entries_of, find_profile
from sessions.models import UserMemory


@dataclass(frozen=True, slots=True)
class OwnMemory:
    agent_id: int
    agent_slug: str
    agent_name: str
    settings: Memory
    enabled: bool
    entries: list[UserMemory]


def own_memory(slug: str, caller: Caller) -> OwnMemory:
    """People can still see and delete it once the agent is closed to them, or has no memory."""
    agent = live_agent(read_live_stamp(), slug)
    profile = find_profile(caller.id, agent.id) if agent else None
    if not (agent and agent.version and (profile or agent.admits(caller))):
        raise NotFound(_("You have no memory with such an agent."))
    snapshot = compiled_version(agent.version).snapshot
    return OwnMemory(
        agent_id=agent.id,
        agent_slug=slug,
        agent_name=snapshot.name,
        settings=snapshot.memory,
        enabled=profile is None or profile.enabled,
        entries=list(entries_of(caller.id, agent.id).select_related("session")),
    )
