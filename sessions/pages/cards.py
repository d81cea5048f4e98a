"""The result cards of a call, filled from its stored result."""

from dataclasses import replace
from functools import lru_cache
from typing import Any

from django.utils.translation import get_language
from django.utils.translation import gettext as _

from agents.pages.cards import FilledCard, fill_card
from agents.pages.components import Card, Page
from agents.pages.values import shortened
from mcp_servers.result_data import data_in
from sessions.models import ToolCall
from sessions.pages.shown import cards_for


def _has_result(call: ToolCall) -> bool:
    is_released = call.review in ("", ToolCall.Review.ACCEPTED)
    is_held = bool(call.result) and call.released_result is None
    return call.state == ToolCall.State.SUCCEEDED and is_released and not is_held


def result_of(call: ToolCall) -> Any:
    """Its data, or else its text. None unless it succeeded and the user may see the result."""
    return data_in(call.result)[0] if _has_result(call) else None


def cards_of(call: ToolCall, page: Page) -> list[FilledCard]:
    cards = tuple(cards_for(call, page))
    if not cards or not _has_result(call):
        return []
    return list(_filled(cards, call.result, get_language()))


@lru_cache(8)  # A turn that is streaming asks again with every frame.
def _filled(cards: tuple[Card, ...], text: str, _language: str) -> list[FilledCard]:
    result, remark = data_in(text)
    filled = [fill_card(card, result) for card in cards]
    if not remark:
        return filled
    said = _("The tool also said: %s") % shortened(remark)
    return [replace(each, notes=[*each.notes, said]) for each in filled]
