"""The chat's calls about one run: continuing it, asking again, and feedback."""

import uuid

import pydantic
from django.http import HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST, require_safe

from config.accounts.caller import Caller, present_caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.checking import validate
from sessions.chat.turns import feedback_html, turns_of
from sessions.continuing import continue_run
from sessions.engine.ending import own_run
from sessions.engine.starting import Caption, Started
from sessions.files.attaching import files_of
from sessions.markdown import render_markdown
from sessions.models import Block
from sessions.outcomes.feedback import Opinion, give_feedback
from sessions.protocols.streaming import version_headers
from sessions.replacing import replace_run
from sessions.titles import queue_title_again

_BUTTON_VALUES = {"": None, "up": True, "down": False} | {str(n): n for n in range(1, 6)}


class _Edit(pydantic.BaseModel):
    text: Caption
    last: uuid.UUID


@signed_in
@require_POST
def go_on(request: SignedInRequest, run_id: uuid.UUID) -> HttpResponse:
    caller = Caller.of(request.user)
    continue_run(run_id, actor=caller)
    return _turn_in_place_of(run_id, run_id, request, caller)


@signed_in
@require_POST
def regenerate(request: SignedInRequest, run_id: uuid.UUID) -> HttpResponse:
    caller, stamp = present_caller(request.user.pk)
    new_id = replace_run(run_id, None, last_seen=run_id, actor=caller, stamp=stamp)
    queue_title_again(new_id)
    return _turn_in_place_of(run_id, new_id, request, caller)


@signed_in
@require_POST
def edit(request: SignedInRequest, run_id: uuid.UUID) -> HttpResponse:
    (caller, stamp), given = present_caller(request.user.pk), validate(_Edit, request.POST.dict())
    new_id = replace_run(run_id, given.text, last_seen=given.last, actor=caller, stamp=stamp)
    queue_title_again(new_id)
    return _turn_in_place_of(run_id, new_id, request, caller)


def _turn_in_place_of(
    old_id: uuid.UUID, run_id: uuid.UUID, request: SignedInRequest, caller: Caller
) -> HttpResponse:
    run = own_run(run_id, caller)
    context = {"turns": turns_of([run], caller), "old_id": old_id}
    html = render_to_string("chat/turn_in_place.html", context, request)
    return HttpResponse(html, headers=version_headers(Started.of(run)))


@signed_in
@require_safe
def replaced(request: SignedInRequest, run_id: uuid.UUID) -> HttpResponse:
    """What was said in the turns whose place this run took."""
    run = own_run(run_id, Caller.of(request.user))
    earlier = run.session.runs.filter(replaced_by=run.pk).order_by("started_at")
    said = [
        {"text": block.text, "files": files_of(block.data)}
        if block.kind == Block.Kind.USER
        else {"html": render_markdown(block.text)}
        for each in earlier.prefetch_related("blocks")
        for block in each.shown_blocks()
    ]
    return render(request, "chat/replaced_turns.html", {"said": said})


@signed_in
@require_POST
def feedback(request: SignedInRequest, run_id: uuid.UUID) -> HttpResponse:
    caller = Caller.of(request.user)
    given = {
        name: value if name == "reason" else _BUTTON_VALUES.get(value, value)
        for name, value in request.POST.dict().items()
        if name in Opinion.model_fields
    }
    opinion = give_feedback(run_id, validate(Opinion, given), actor=caller)
    asks_why = given.get("liked") is not None
    return HttpResponse(feedback_html(own_run(run_id, caller), opinion, asks_why=asks_why))
