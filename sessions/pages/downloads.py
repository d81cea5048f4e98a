"""A result card's rows as a workbook."""

import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import zip_longest
from tempfile import TemporaryFile
from typing import Any

from django.http import HttpResponseBase
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from agents.pages.cards import columns_of, rows_of
from agents.pages.components import Column
from agents.pages.values import FIGURES, as_text, has_leading_zero, is_empty, value_at
from agents.rules.fields import MISSING, as_number
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.errors import NotFound
from config.core.workbooks import XLSX, Cell, pieces_of, write_workbook
from sessions.files.downloads import inert_download
from sessions.models import ToolCall
from sessions.pages.cards import cards_of, result_of
from sessions.pages.shown import page_shown_in

_NOT_IN_A_FILE_NAME = re.compile(r"[^\w-]+")


@signed_in
@require_safe
def download_card(request: SignedInRequest, call_id: uuid.UUID, name: str) -> HttpResponseBase:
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
