"""A draft page as its users would see it, drawn by the chat's own code. Nothing in it works."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from agents.models import Agent
from agents.pages.card_html import card_html
from agents.pages.card_samples import sample_card
from agents.pages.cards import fill_card
from agents.pages.components import ApprovalLayout, Button, Card, Page
from agents.rules.fields import steps_of
from agents.rules.schemas import schema_fields
from config.accounts.caller import present_caller
from config.core.middleware import STRICT_POLICY
from mcp_servers.models import Tool
from sessions.approvals.layouts import laid_out, title_of
from sessions.pages.areas import Areas, Placed
from sessions.pages.drawing import Drawing
from sessions.pages.shown import buttons_under
from sessions.pages.using import UsedPage

POLICY = STRICT_POLICY.replace("frame-ancestors 'none'", "frame-ancestors 'self'").replace(
    "form-action 'self'", "form-action 'none'"
)


def preview_response(
    request: HttpRequest,
    agent: Agent,
    page: Page,
    *,
    starter_prompts: Sequence[str],
    samples: Mapping[str, Any],
) -> HttpResponse:
    def draw_card(card: Card) -> SafeString:
        has_sample = card.tool in samples
        return card_html(fill_card(card, samples[card.tool]) if has_sample else sample_card(card))

    assert request.user.pk
    used = UsedPage(agent.pk, agent.slug, page, *present_caller(request.user.pk))
    areas = Areas(Drawing(used, is_inert=True), draw_card)
    shown = {"name": agent.name, "description": agent.description}
    context = {
        "agent": {**shown, "starter_prompts": starter_prompts},
        "page": areas,
        "in_conversation": list(_in_conversation(areas, page)),
    }
    response = render(request, "pages/preview.html", context)
    response["Content-Security-Policy"], response["X-Frame-Options"] = POLICY, "SAMEORIGIN"
    return response


def _in_conversation(areas: Areas, page: Page) -> Iterator[Placed]:
    tools = Tool.objects.by_key([each.tool for each in page if isinstance(each, ApprovalLayout)])
    for each in page:
        if isinstance(each, ApprovalLayout):
            schema = tools[each.tool].input_schema if each.tool in tools else {}
            yield Placed(each, layout_preview_html(each, schema))
        elif each.area == "conversation" and not isinstance(each, Button):
            yield Placed(each, areas.draw(each))
        if isinstance(each, Card):
            yield from (Placed(button, areas.draw(button)) for button in buttons_under(each, page))


def layout_preview_html(layout: ApprovalLayout, input_schema: dict[str, Any]) -> SafeString:
    """The top of the approval card, with every argument. Styled by `approvals/card.css`."""
    names = [path for path in schema_fields(input_schema) if len(steps_of(path)) == 1]
    arguments = dict.fromkeys(names or [argument.name for argument in layout.arguments], "…")
    context = {
        "title": title_of(layout),
        "tool": layout.tool,
        "arguments": laid_out(arguments, layout) if arguments else "",
    }
    return render_to_string("pages/card_approval_preview.html", context)
