"""The chat's calls about one run: continuing it, and feedback."""

import uuid

from django.http import HttpResponse
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST

from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from config.core.errors import validate
from sessions.chat.turns import feedback_html, turns_of
from sessions.continuing import continue_run
from sessions.engine.ending import own_run
from sessions.engine.starting import Started
from sessions.outcomes.feedback import Opinion, give_feedback
from sessions.protocols.streaming import version_headers

_BUTTON_VALUES = {"": None, "up": True, "down": False} | {str(n): n for n in range(1, 6)}


@signed_in
@require_POST
def go_on(request: SignedInRequest, run_id: uuid.UUID) -> HttpResponse:
    caller = Caller.of(request.user)
    continue_run(run_id, actor=caller)
    run = own_run(run_id, caller)
    context = {"turns": turns_of([run], caller), "run_id": run_id}
    html = render_to_string("chat/continued.html", context, request)
    return HttpResponse(html, headers=version_headers(Started.of(run)))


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
