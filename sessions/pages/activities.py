"""A page's components for programs: as JSON, and as AG-UI's activity events."""

import uuid
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from agents.pages.components import Component, Form
from agents.pages.forms import MAX_LISTED, ObjectField
from config.accounts.caller import present_caller
from sessions.engine import leases
from sessions.engine.events import BlockAdded, Event
from sessions.models import Block, Run, ToolCall
from sessions.pages.cards import cards_of
from sessions.pages.shown import buttons_under, form_asked_by, page_shown_in
from sessions.pages.using import UsedPage


def as_json(component: Component, page: UsedPage) -> dict[str, Any]:
    """A field for a business object lists the values that this person may use."""
    shown = component.model_dump()
    if isinstance(component, Form):
        controls = page.form(component).fields
        for field in shown["fields"]:
            if isinstance(control := controls[field["name"]], ObjectField):
                labels, codes = control.reach.values.labels, islice(control.reach, MAX_LISTED)
                field["values"] = [{"code": code, "label": labels[code]} for code in codes]
                field["has_more_values"] = control.is_searched
    return shown


def results_in(events: Sequence[Event]) -> list[BlockAdded]:
    return [e for e in events if isinstance(e, BlockAdded) and e.block.kind == Block.Kind.TOOL]


def add_what_is_shown(run_id: uuid.UUID, results: Sequence[BlockAdded]) -> None:
    run = Run.objects.select_related("version", "session__agent").get(pk=run_id)
    if not (components := page_shown_in(run)):
        return
    agent = run.session.agent
    page = UsedPage(agent.pk, agent.slug, components, *present_caller(run.user_id))
    for added in results:
        calls = _with_those_handed_down(run, added.block.data["call"])
        added.shown = tuple(event for call in calls for event in _activities(call, page))


def _with_those_handed_down(run: Run, call_id: str) -> list[ToolCall]:
    calls = list(ToolCall.objects.filter(pk=call_id))
    for child in run.children.filter(message_id=call_id):
        below = ToolCall.objects.filter(run__in=leases.with_descendants(child.pk), batch=None)
        calls += below.order_by("created_at", "position")
    return calls


def _activities(call: ToolCall, page: UsedPage) -> Iterator[dict[str, Any]]:
    if form := form_asked_by(call, page.components):
        yield _activity("form", call, form.name, {**as_json(form, page), "values": call.arguments})
    for filled in cards_of(call, page.components):
        buttons = buttons_under(filled.card, page.components)
        beside = {"area": filled.card.area, "buttons": [as_json(each, page) for each in buttons]}
        yield _activity("card", call, filled.name, {**filled.as_json(), **beside})


def _activity(kind: str, call: ToolCall, name: str, content: dict[str, Any]) -> dict[str, Any]:
    return {
        "type": "ACTIVITY_SNAPSHOT",
        "messageId": f"{kind}-{call.pk}-{name}",
        "activityType": kind,
        "content": {**content, "toolCallId": str(call.pk)},
    }
