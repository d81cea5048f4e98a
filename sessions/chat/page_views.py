"""What an open conversation page asks for by itself."""

import io
import uuid

from django.http import HttpResponseBase, JsonResponse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_safe

from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.errors import NotFound
from config.core.workbooks import XLSX
from sessions.chat.conversations import own_conversation
from sessions.chat.tables import write_table
from sessions.files.downloads import inert_download
from sessions.markdown import tables_in
from sessions.models import Block


@signed_in
@require_safe
def last_turn(request: SignedInRequest, slug: str, session_id: uuid.UUID) -> JsonResponse:
    """By this a page tells whether the conversation has gone on without it."""
    runs = own_conversation(slug, session_id, Caller.of(request.user)).runs.filter(parent=None)
    return JsonResponse(runs.order_by("-started_at").values("id", "status").first() or {})


@signed_in
@require_safe
def table(
    request: SignedInRequest, run_id: uuid.UUID, block_id: int, number: int
) -> HttpResponseBase:
    answer = Block.objects.filter(
        pk=block_id,
        run=run_id,
        run__user=request.user,
        kind__in=(Block.Kind.ASSISTANT, Block.Kind.FRAGMENT),
    ).first()
    tables = tables_in(answer.text) if answer else []
    if not answer or not 1 <= number <= len(tables):
        raise NotFound(_("You have no such table."))
    write_table(workbook := io.BytesIO(), tables[number - 1])
    ending = "-incomplete" if answer.kind == Block.Kind.FRAGMENT else ""
    return inert_download(workbook, f"table-{block_id}-{number}{ending}.xlsx", XLSX)
