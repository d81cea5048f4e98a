"""The result cards of a call, filled from its stored result."""

import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date
from functools import lru_cache
from itertools import zip_longest
from tempfile import TemporaryFile
from typing import Any

from django.http import HttpResponseBase
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from agents.pages.cards import FilledCard, columns_of, fill_card, rows_of
from agents.pages.components import ApprovalLayout, Card, Column, Page
from agents.pages.values import FIGURES, as_text, has_leading_zero, is_empty, shortened, value_at
from agents.rules.fields import MISSING, as_number, schema_fields, steps_of
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.errors import NotFound
from config.core.workbooks import XLSX, Cell, pieces_of, write_workbook
from mcp_servers.result_data import data_in
from sessions.approvals.layouts import laid_out, title_of
from sessions.files.downloads import inert_download
from sessions.models import ToolCall
from sessions.pages.shown import cards_for, page_shown_in

_NOT_IN_A_FILE_NAME = re.compile(r"[^\w-]+")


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


@signed_in
@require_safe
def download(request: SignedInRequest, call_id: uuid.UUID, name: str) -> HttpResponseBase:
    """Every row that the tool gave, also those that the card leaves out."""
    own = ToolCall.objects.filter(requester=request.user, run__session__deleted_at=None)
    call = own.select_related("run__version").filter(pk=call_id).first()
    cards = cards_of(call, page_shown_in(call.run)) if call else []
    filled = next((each for each in cards if each.name == name and each.can_be_downloaded), None)
    if call is None or filled is None:
        raise NotFound(_("You have no such result."))
    columns = columns_of(filled.card)
    headings = [
        (column.label, min(60, max(12, *(len(row[at].text) + 4 for row in filled.rows))))
        for at, column in enumerate(columns)
    ]
    file = TemporaryFile()  # noqa: SIM115 - the response closes it
    write_workbook(file, "Result", headings, _lines(rows_of(filled.card, result_of(call)), columns))
    title = _NOT_IN_A_FILE_NAME.sub("-", filled.card.title).strip("-")[:60] or name
    ending = f"-first-{filled.row_count}-rows" if filled.is_partial else ""
    return inert_download(file, f"{title}{ending}.xlsx", XLSX)


def _lines(rows: list[Any] | None, columns: list[Column]) -> Iterator[tuple[Cell, ...]]:
    for row in rows or ():
        cells = (_typed(value_at(row, column.path), column) for column in columns)
        yield from zip_longest(*map(pieces_of, cells))


def _typed(value: Any, column: Column) -> Cell:
    if value is MISSING or is_empty(value):
        return None
    number = as_number(value) if column.format in FIGURES else None
    if number is not None and not has_leading_zero(value):
        return number
    if column.format == "date":
        with suppress(ValueError):
            return date.fromisoformat(as_text(value))
    return as_text(value)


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
