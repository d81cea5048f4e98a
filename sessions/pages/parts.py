"""Cards and asked forms, as they stand in a conversation and beside it."""

import uuid
from collections.abc import Callable, Iterator
from functools import partial

from django.db.models import Q
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.safestring import SafeString

from agents.pages.card_html import FilledCard, card_html
from agents.pages.components import Card, Form, Page
from config.accounts.caller import Caller
from config.core.installation import read_live_stamp
from sessions.models import Run, ToolCall
from sessions.pages.asking import answer_id
from sessions.pages.cards import cards_of
from sessions.pages.drawing import Drawing
from sessions.pages.shown import buttons_under, cards_for, form_asked_by, page_shown_in
from sessions.pages.using import UsedPage

LATEST_CALLS_TRIED = 5


def page_parts(call: ToolCall, viewer: Caller) -> Iterator[tuple[str, Callable[[], SafeString]]]:
    """Each part's id, and what draws it."""
    page = page_shown_in(call.run)
    if form := form_asked_by(call, page):
        yield f"asked-{call.pk}", partial(_asked_form, call, form, page, viewer)
    # The playground has no side panel.
    cards = [c for c in cards_for(call, page) if c.area == "conversation" or call.rehearsal]
    if cards and call.state == ToolCall.State.SUCCEEDED:
        yield f"cards-{call.pk}", partial(_cards, call, cards, page, viewer)


def _drawing(call: ToolCall, page: Page, viewer: Caller) -> Drawing:
    session = call.run.outermost.session
    used = UsedPage(session.agent_id, session.agent.slug, page, viewer, read_live_stamp())
    return Drawing(used, session.pk, is_inert=call.rehearsal)


def _asked_form(call: ToolCall, form: Form, page: Page, viewer: Caller) -> SafeString:
    context: dict[str, object] = {"designed": form, "message_id": answer_id(call)}
    if not Run.objects.filter(session=call.run.session_id, message_id=answer_id(call)).exists():
        drawing = _drawing(call, page, viewer)
        context["form"] = drawing.blank_form(form, str(call.pk), initial=call.arguments)
    return render_to_string("pages/asked.html", context)


def _cards(call: ToolCall, cards: list[Card], page: Page, viewer: Caller) -> SafeString:
    shown = []
    for filled in cards_of(call, tuple(cards)):
        buttons = buttons_under(filled.card, page)
        drawing = _drawing(call, page, viewer) if buttons else None
        drawn = [drawing.button(each) for each in buttons] if drawing else []
        shown.append((_html(call, filled), drawn))
    return render_to_string("pages/results.html", {"shown": shown})


def _html(call: ToolCall, filled: FilledCard) -> SafeString:
    address = "" if call.rehearsal else reverse("page-card-download", args=[call.pk, filled.name])
    return card_html(filled, download_url=address)


def side_card(card: Card, drawing: Drawing) -> SafeString:
    """The latest result in this conversation."""
    latest = _latest(card, drawing.session_id) if drawing.session_id else None
    buttons = buttons_under(card, drawing.page.components) if latest else []
    context = {
        "card": card,
        "shown": [(latest, list(map(drawing.button, buttons)))] if latest else [],
        "address": drawing.session_id and drawing.address("page-side-card", card.name),
    }
    return render_to_string("pages/side_card.html", context)


def _latest(card: Card, session_id: uuid.UUID) -> SafeString | None:
    runs = Run.objects.filter(session=session_id, replaced_by=None).values("pk")
    calls = ToolCall.objects.filter(
        Q(run__in=runs) | Q(run__in=Run.objects.filter(root__in=runs).values("pk")),
        tool=card.tool,
        state=ToolCall.State.SUCCEEDED,
        batch=None,
    ).order_by("-created_at", "-position")
    tried = calls[:LATEST_CALLS_TRIED]
    return next((_html(call, filled) for call in tried for filled in cards_of(call, (card,))), None)
