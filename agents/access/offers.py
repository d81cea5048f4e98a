"""What a person may ask for. Anything else looks the same as what does not exist."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from django.utils.translation import gettext as _

from agents.access.live import Basis, Ground
from agents.business.live import Values, live_kind
from agents.business.scope import codes_not_granted
from agents.compiled import compiled_version
from agents.live import live_tool, published_agents
from agents.models import ObjectKind, PinnedTool, ToolRestriction
from agents.models.access import Topic
from config.accounts.caller import Caller
from config.core.errors import NotFound

MAX_LISTED = 500


@dataclass(frozen=True, slots=True)
class Offer:
    topic: Topic
    id: int
    name: str
    title: str
    description: str
    is_held: bool = False
    """For now: asking again renews it."""
    values: Values | None = None
    """Only where the kind's owners let them be listed."""


def offers_to(caller: Caller, stamp: uuid.UUID) -> list[Offer]:
    return [*agents_offered(caller, stamp), *_kinds(caller, stamp), *_tools(caller, stamp)]


def offer_of(topic: str, name: str, caller: Caller, stamp: uuid.UUID) -> Offer:
    for offer in offers_to(caller, stamp):
        if (offer.topic, offer.name) == (topic, name):
            return offer
    raise NotFound(_("There is nothing of this name that you can ask for."))


def agents_offered(caller: Caller, stamp: uuid.UUID) -> Iterator[Offer]:
    for agent in published_agents(stamp):
        if agent.requestable and agent.version and not _lasts(agent.grounds(caller)):
            with suppress(ValueError):  # A version that cannot be read must not hide the others.
                shown = compiled_version(agent.version).snapshot
                words = (agent.slug, shown.name, shown.description)
                yield Offer(Topic.AGENT, agent.id, *words, agent.admits(caller))


def _kinds(caller: Caller, stamp: uuid.UUID) -> Iterator[Offer]:
    for row in ObjectKind.objects.filter(restricted=True, requestable=True):
        kind = live_kind(stamp, row.name)
        if kind and all(each.codes is not None for each in kind.grounds(caller.id, caller.groups)):
            values = kind.values if row.lists_values else None
            yield Offer(Topic.KIND, row.pk, row.name, row.label, row.description, values=values)


def _tools(caller: Caller, stamp: uuid.UUID) -> Iterator[Offer]:
    """Only those of agents that the person may use."""
    usable = [a.version.id for a in published_agents(stamp) if a.version and a.admits(caller)]
    pinned = PinnedTool.objects.filter(version__in=usable).values("tool")
    rows = ToolRestriction.objects.filter(requestable=True, tool__in=pinned)
    for row in rows.select_related("tool__server"):
        tool = live_tool(stamp, row.tool.key)
        if not _lasts(tool.grounds(caller)):
            words = (tool.key, tool.key, tool.description[:300])
            yield Offer(Topic.TOOL, row.tool_id, *words, tool.admits(caller))


def _lasts(grounds: Iterable[Ground]) -> bool:
    return any(ground.basis is not Basis.REQUEST for ground in grounds)


def lacking_for(
    calls: Iterable[tuple[str, object]], caller: Caller, stamp: uuid.UUID
) -> list[tuple[Offer, list[str]]]:
    """What to ask for, with which codes, so that these tools would take these arguments."""
    wanted: dict[tuple[Topic, str], set[str]] = {}
    for key, arguments in calls:
        tool = live_tool(stamp, key)
        if not tool.admits(caller):
            wanted[Topic.TOOL, key] = set()
        for declared in tool.declared:
            if codes := codes_not_granted(declared, caller, arguments):
                wanted.setdefault((Topic.KIND, declared.kind.name), set()).update(codes)
    return [
        (offer, sorted(wanted[offer.topic, offer.name]))
        for offer in (offers_to(caller, stamp) if wanted else ())
        if (offer.topic, offer.name) in wanted
    ]
