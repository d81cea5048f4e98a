"""The page on which people see and change what an agent remembers of them."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from config.accounts.caller import Caller, present_caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.checking import validate
from sessions.chat.conversations import agent_if_open
from sessions.chat.listing import conversation_list
from sessions.memory import store
from sessions.memory.overview import own_memory
from sessions.memory.rest import MemoryCorrection


@signed_in
@require_safe
def memory(request: SignedInRequest, slug: str) -> HttpResponse:
    caller, stamp = present_caller(request.user.pk)
    own = own_memory(slug, caller)
    names = [field.name for field in own.settings.fields] + [entry.field for entry in own.entries]
    groups = [
        (capfirst(name.replace("_", " ")), entries)
        for name in dict.fromkeys(names)
        if (entries := [entry for entry in own.entries if entry.field == name])
    ]
    context = {
        "agent": agent_if_open(slug, caller, stamp),
        "memory": own,
        "groups": groups,
        "max_length": store.MAX_TEXT_LENGTH,
    }
    return render(request, "chat/memory.html", context | conversation_list(caller))


@signed_in
@require_POST
def switch(request: SignedInRequest, slug: str, enabled: bool) -> HttpResponse:
    caller = Caller.of(request.user)
    store.switch_memory(own_memory(slug, caller).agent_id, enabled=enabled, actor=caller)
    return _back(slug)


@signed_in
@require_POST
def correct(request: SignedInRequest, slug: str, entry_id: int) -> HttpResponse:
    caller = Caller.of(request.user)
    text = validate(MemoryCorrection, {"text": request.POST.get("text", "")}).text
    store.correct_entry(own_memory(slug, caller).agent_id, entry_id, text, actor=caller)
    messages.success(request, _("Corrected."))
    return _back(slug)


@signed_in
@require_POST
def forget(request: SignedInRequest, slug: str, entry_id: int | None = None) -> HttpResponse:
    caller = Caller.of(request.user)
    ids = None if entry_id is None else [entry_id]
    store.forget(own_memory(slug, caller).agent_id, ids, actor=caller)
    messages.success(request, _("Forgotten."))
    return _back(slug)


def _back(slug: str) -> HttpResponse:
    return HttpResponse(headers={"HX-Redirect": reverse("chat-memory", args=[slug])})
