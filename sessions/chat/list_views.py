"""The chat's calls about whole conversations: listing, renaming, pinning, exporting, deleting."""

import uuid

import pydantic
from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.checking import validate
from config.core.errors import Invalid
from sessions.chat.conversations import own_conversation, own_conversations
from sessions.chat.listing import AT_A_TIME, MAX_SHOWN, conversation_list
from sessions.deleting import delete_session
from sessions.exports.downloads import export_download
from sessions.organising import SessionChange, change_session
from sessions.searching import words_of

_CHANGED = {"HX-Trigger": "conversations-changed"}


class _ListWanted(pydantic.BaseModel):
    q: str = ""
    shown: int = pydantic.Field(AT_A_TIME, ge=1, le=MAX_SHOWN)
    current: uuid.UUID | None = None


@signed_in
@require_safe
def conversations(request: SignedInRequest) -> HttpResponse:
    caller, wanted = Caller.of(request.user), validate(_ListWanted, request.GET.dict())
    try:
        context = conversation_list(caller, words_of(wanted.q), wanted.shown)
    except Invalid as refusal:
        context = {"problem": refusal.message}
    if wanted.current:
        context["session"] = own_conversations(caller).filter(pk=wanted.current).first()
    return render(request, "chat/conversation_links.html", context)


@signed_in
@require_POST
def change(request: SignedInRequest, slug: str, session_id: uuid.UUID) -> HttpResponse:
    caller, given = Caller.of(request.user), validate(SessionChange, request.POST.dict())
    change_session(own_conversation(slug, session_id, caller).pk, given, actor=caller)
    return HttpResponse(status=204, headers=_CHANGED)


@signed_in
@require_safe
def export(
    request: SignedInRequest, slug: str, session_id: uuid.UUID, ending: str
) -> HttpResponseBase:
    caller = Caller.of(request.user)
    return export_download(request, own_conversation(slug, session_id, caller), ending, caller)


@signed_in
@require_POST
def delete(request: SignedInRequest, slug: str, session_id: uuid.UUID) -> HttpResponse:
    caller = Caller.of(request.user)
    delete_session(own_conversation(slug, session_id, caller).pk, actor=caller)
    if request.POST.get("stay"):  # It was deleted from the list, beside another page.
        return HttpResponse(status=204, headers=_CHANGED)
    messages.success(request, _("The conversation was deleted."))
    return HttpResponse(headers={"HX-Redirect": reverse("chat")})
