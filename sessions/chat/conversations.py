"""The agents and conversations that are one person's to see."""

import uuid
from contextlib import suppress
from dataclasses import dataclass

from django.db.models import Exists, OuterRef, QuerySet
from django.utils.translation import gettext as _

from agents.live import LiveAgent, published_agents
from agents.llm.stand_in_name import STAND_IN_MODEL
from agents.pages.components import Page
from config.accounts.caller import Caller
from config.accounts.confinement import within_reach
from config.core.errors import NotFound
from gray_release.assignment import assign
from sessions.models import Run, Session


@dataclass(frozen=True, slots=True)
class ChatAgent:
    """An agent in the version that one person gets. Nothing here comes from its draft."""

    id: int
    slug: str
    name: str
    description: str
    starter_prompts: tuple[str, ...]
    is_stand_in: bool
    has_memory: bool
    stop_reason: str | None
    page: Page

    @classmethod
    def of(cls, agent: LiveAgent, caller: Caller, stamp: uuid.UUID) -> "ChatAgent":
        snapshot = assign(agent, caller, stamp).snapshot
        return cls(
            id=agent.id,
            slug=agent.slug,
            name=snapshot.name,
            description=snapshot.description,
            starter_prompts=snapshot.starter_prompts,
            is_stand_in=snapshot.model.name == STAND_IN_MODEL,
            has_memory=snapshot.memory.enabled,
            stop_reason=agent.stop_reason,
            page=snapshot.page,
        )


def agents_open_to(caller: Caller, stamp: uuid.UUID) -> list[ChatAgent]:
    agents = []
    for agent in published_agents(stamp):
        # One version that cannot be read, which start-up reports, must not hide the others.
        with suppress(ValueError):
            agents += [ChatAgent.of(agent, caller, stamp)] if agent.admits(caller) else []
    return sorted(agents, key=lambda agent: agent.name.casefold())


def agent_if_open(slug: str, caller: Caller, stamp: uuid.UUID) -> ChatAgent | None:
    return next((agent for agent in agents_open_to(caller, stamp) if agent.slug == slug), None)


def own_conversations(caller: Caller) -> QuerySet[Session]:
    """Latest first. Rehearsals are left out."""
    runs = Run.objects.filter(session=OuterRef("pk"))
    return (
        Session.objects.filter(~Exists(runs.filter(rehearsal=True)), user=caller.id, parent=None)
        .filter(within_reach(), deleted_at=None)
        .select_related("agent")
        .only("key", "title", "is_pinned", "created_at", "updated_at", "agent__slug")
        .order_by("-updated_at", "pk")
    )


def own_conversation(slug: str, session_id: uuid.UUID, caller: Caller) -> Session:
    session = own_conversations(caller).filter(pk=session_id, agent__slug=slug).first()
    if session is None:
        raise NotFound(_("You have no conversation at this address."))
    return session
