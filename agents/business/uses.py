"""Where kinds are used, and what they use."""

from collections.abc import Iterator

from django.db.models import Q, TextField
from django.db.models.functions import Cast
from django.utils.translation import gettext as _

from agents.business.prompts import kinds_named, own_words
from agents.models import (
    Agent,
    AgentScope,
    AgentVersion,
    Declaration,
    ObjectKind,
    PageComponent,
    ReviewRequest,
    ValueSource,
)
from agents.pages.checks import kinds_asked_for
from agents.uses import releases_that
from config.core.console.uses import describes_use_by, finds_uses_of


@describes_use_by(Declaration)
def _declaration(row: Declaration) -> str:
    return _("The argument “%(path)s” of %(tool)s") % {"path": row.path, "tool": row.tool}


@describes_use_by(AgentScope)
def _scope(row: AgentScope) -> str:
    return _("The scope of %s") % row.agent.slug


@describes_use_by(ObjectKind)
def _kind(kind: ObjectKind) -> str:
    return _("The kind of business object %s") % kind


@describes_use_by(ValueSource)
def _source(source: ValueSource) -> str:
    return _("The sync of the kind %s") % source.kind


@finds_uses_of(ObjectKind)
def _instructions_naming(kind: ObjectKind) -> Iterator[str]:
    text = f"objects.{kind.name}"
    for agent in Agent.objects.filter(Q(prompt__contains=text) | Q(standing_notes__contains=text)):
        if kind.name in kinds_named(f"{agent.prompt}\n{agent.standing_notes}"):
            yield _("The draft of %s") % agent.slug
    pending = ReviewRequest.objects.filter(state=ReviewRequest.State.PENDING).exclude(agent=None)
    for rows, words in (
        (pending, _("The request “%s”, which waits for review")),
        (AgentVersion.objects.all(), _("The published version %s")),
    ):
        as_text = rows.alias(text=Cast("content", TextField())).select_related("agent")
        for row in as_text.filter(text__contains=text):
            if kind.name in kinds_named(own_words(row.snapshot)):
                yield words % row


@finds_uses_of(ObjectKind)
def _forms_asking_for(kind: ObjectKind) -> Iterator[str]:
    rows = PageComponent.objects.alias(text=Cast("settings", TextField())).select_related("agent")
    for row in rows.filter(text__contains=kind.name):
        if kind.name in kinds_asked_for((row.as_component(),)):
            parts = {"form": row.name, "agent": row.agent.slug}
            yield _("The form “%(form)s” in the draft of %(agent)s") % parts
    yield from releases_that(lambda each: kind.name in kinds_asked_for(each.page), kind.name)
