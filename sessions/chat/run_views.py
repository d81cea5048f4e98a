"""The chat's call that continues a failed run."""

import uuid

from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from config.accounts.caller import Caller
from config.accounts.sign_in import SignedInRequest, signed_in
from sessions.chat.turns import turns_of
from sessions.continuing import continue_run
from sessions.engine.ending import own_run


@signed_in
@require_POST
def go_on(request: SignedInRequest, run_id: uuid.UUID) -> HttpResponse:
    caller = Caller.of(request.user)
    continue_run(run_id, actor=caller)
    context = {"turns": turns_of([own_run(run_id, caller)], caller), "run_id": run_id}
    return render(request, "chat/continued.html", context)
