"""What drafts, versions and pending reviews use, in words. None of it can be deleted."""

from collections.abc import Callable, Iterator
from typing import Any

from django.contrib.auth.models import Group
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from agents.models import (
    Agent,
    AgentVersion,
    ApprovalRule,
    Cap,
    CatalogueRule,
    LanguageModel,
    PinnedTool,
    ReviewRequest,
    ToolBinding,
)
from agents.snapshot import Snapshot
from config.core import exact_json
from config.core.console.uses import describes_use_by, finds_uses_of
from mcp_servers.models import McpServer

_PENDING = ReviewRequest.objects.filter(state=ReviewRequest.State.PENDING)


@describes_use_by(Agent)
def _draft(agent: Agent) -> str:
    return _("The draft of %s") % agent.slug


@describes_use_by(ToolBinding)
def _binding(binding: ToolBinding) -> str:
    return f"{_draft(binding.agent)}: {binding.tool}"


@describes_use_by(ApprovalRule, Cap)
def _rule_or_cap(row: ApprovalRule | Cap) -> str:
    return f"{_draft(row.agent)}: {row}"


@describes_use_by(CatalogueRule)
def _catalogue_rule(rule: CatalogueRule) -> str:
    return _("A catalogue rule: %s") % rule


@describes_use_by(AgentVersion, PinnedTool)
def _version(row: AgentVersion | PinnedTool) -> str:
    return _("The published version %s") % row


def _review(review: ReviewRequest) -> str:
    return _("The request “%s”, which waits for review") % review


@finds_uses_of(Agent)
def _reviews_of(agent: Agent) -> Iterator[str]:
    return map(_review, _PENDING.filter(agent=agent))


@finds_uses_of(Group)
def _needing_group(group: Group) -> Iterator[str]:
    return releases_that(lambda snapshot: group.name in snapshot.group_names, group.name)


@finds_uses_of(LanguageModel)
def _needing_model(model: LanguageModel) -> Iterator[str]:
    return reviews_that(lambda snapshot: snapshot.model.name == model.name, model.name)


@finds_uses_of(McpServer)
def _needing_server(server: McpServer) -> Iterator[str]:
    def needs(snapshot: Snapshot) -> bool:
        return any(pin.server == server.name for pin in snapshot.tools)

    yield from reviews_that(needs, server.name)
    yield from map(_review, _PENDING.filter(tool__server=server))


def releases_that(needs: Callable[[Snapshot], bool], name: str) -> Iterator[str]:
    yield from reviews_that(needs, name)
    yield from map(_version, _holding(AgentVersion.objects.all(), needs, name))


def reviews_that(needs: Callable[[Snapshot], bool], name: str) -> Iterator[str]:
    return map(_review, _holding(_PENDING.exclude(agent=None), needs, name))


def _holding(rows: QuerySet[Any], needs: Callable[[Snapshot], bool], name: str) -> Iterator[Any]:
    """A snapshot refers to things by name. Only those that mention it anywhere are read."""
    as_text = rows.alias(text=Cast("content", TextField()))
    for pk in as_text.filter(text__contains=exact_json.dumps(name)).values_list("pk", flat=True):
        row = rows.select_related("agent").get(pk=pk)
        if needs(row.snapshot):
            yield row
