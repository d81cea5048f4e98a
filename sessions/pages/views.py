"""What the chat page's forms, buttons and side panel call."""

import uuid
from itertools import islice
from typing import Annotated

import pydantic
from django.http import HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from agents.pages.components import Button, Card, Form
from agents.pages.forms import ObjectField
from agents.rules.conditions import loosely
from config.accounts.caller import present_caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.checking import validate
from config.core.errors import Conflict, NotFound
from sessions.chat.conversations import own_conversation
from sessions.chat.views import start_turn
from sessions.engine.starting import Key, NewMessage
from sessions.pages.drawing import Drawing
from sessions.pages.parts import side_card
from sessions.pages.using import UsedPage, digest_of, message_of_button, message_of_form

MAX_FOUND = 30


class _Where(pydantic.BaseModel):
    session: uuid.UUID | None = None


class _Sent(pydantic.BaseModel):
    message_id: Key
    seen: str
    place: Annotated[str, pydantic.Field(pattern=r"^[a-z0-9-]{1,40}$")] = "dialog"


def _drawing(request: SignedInRequest, slug: str) -> Drawing:
    caller, stamp = present_caller(request.user.pk)
    session_id = validate(_Where, request.GET.dict()).session
    if session_id:
        own_conversation(slug, session_id, caller)
    return Drawing(UsedPage.of(slug, caller, stamp), session_id)


def _send(
    request: SignedInRequest, drawing: Drawing, said: NewMessage, sent: _Sent
) -> HttpResponse:
    return start_turn(
        request,
        drawing.page.slug,
        drawing.session_id,
        text=said.text,
        message_id=sent.message_id,
        files=said.files,
        from_page=said.from_page,
    )


@signed_in
@require_http_methods(["GET", "POST"])
def form(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    drawing = _drawing(request, slug)
    designed = drawing.page.find(Form, name)
    if request.method == "GET":
        return HttpResponse(drawing.blank_form(designed, "dialog"))
    sent = validate(_Sent, request.POST.dict())
    filled = drawing.page.form(designed, data=request.POST, prefix="field")
    has_changed = sent.seen != digest_of(designed)
    if filled.is_valid() and not has_changed:
        return _send(request, drawing, message_of_form(filled), sent)
    notice = _("This form has just changed. Check it, and send it again.") if has_changed else ""
    in_place = {"HX-Retarget": f"#form-{name}-{sent.place}", "HX-Reswap": "outerHTML"}
    return HttpResponse(drawing.form(filled, sent.place, notice=notice), headers=in_place)


@signed_in
@require_POST
def button(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    drawing, sent = _drawing(request, slug), validate(_Sent, request.POST.dict())
    pressed = drawing.page.find(Button, name)
    if sent.seen != digest_of(pressed):
        raise Conflict(_("This button has changed since it was shown, so nothing was sent."))
    return _send(request, drawing, message_of_button(pressed), sent)


@signed_in
@require_safe
def values(request: SignedInRequest, slug: str, name: str, field: str) -> HttpResponse:
    page = _drawing(request, slug).page
    control = page.form(page.find(Form, name)).fields.get(field)
    if not isinstance(control, ObjectField):
        raise NotFound(_("The form has no such field."))
    typed, labels = loosely(request.GET.get(f"field-{field}", "")), control.reach.values.labels
    found = (code for code in control.reach if typed in loosely(f"{code} {labels[code]}"))
    options = [(code, labels[code]) for code in islice(found, MAX_FOUND)]
    return render(request, "pages/values.html", {"options": options})


@signed_in
@require_safe
def card(request: SignedInRequest, slug: str, name: str) -> HttpResponse:
    drawing = _drawing(request, slug)
    return HttpResponse(side_card(drawing.page.find(Card, name), drawing))
