"""The Playground tab, and the addresses that its panel calls."""

import uuid

import pydantic
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.beside_draft import beside_draft
from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.checking import validate
from config.core.errors import Forbidden
from sessions.engine.ending import own_run
from sessions.engine.starting import Key, MessageText
from sessions.models import Run
from sessions.playground.conversations import Conversation, send_message, stop_conversation
from sessions.playground.panel import panel_context, remember
from sessions.playground.requests import request_after
from sessions.rehearsals import may_rehearse, require_rehearser


class _Message(pydantic.BaseModel):
    text: MessageText
    message_id: Key


def _editor(request: HttpRequest, agent: Agent) -> Caller:
    require_rehearser(agent, caller := Caller.of(request.user))
    return caller


@agent_page("playground", "playground", tab=Tab(Section.TEST, _("Playground"), 10))
def playground(request: HttpRequest, agent: Agent) -> HttpResponse:
    return render_agent_page(request, agent, "playground/tab.html", panel_context(request, agent))


@beside_draft
def side_panel(request: HttpRequest, agent: Agent) -> str:
    # The form comes back from a POST only if it was refused, and then nothing in it is saved.
    context = {**panel_context(request, agent), "is_unsaved": request.method == "POST"}
    return render_to_string("playground/panel.html", context, request)


@agent_page("playground/messages", "playground_send")
@require_POST
def send(request: HttpRequest, agent: Agent) -> HttpResponse:
    caller, posted = _editor(request, agent), request.POST.dict()
    conversation, message = validate(Conversation, posted), validate(_Message, posted)
    exchange = send_message(agent, conversation, message.text, message.message_id, caller=caller)
    remember(request, agent, conversation)
    return render(request, "playground/exchange.html", {"exchange": exchange})


@agent_page("playground/stop", "playground_stop")
@require_POST
def stop(request: HttpRequest, agent: Agent) -> HttpResponse:
    caller = _editor(request, agent)
    stop_conversation(agent, validate(Conversation, request.POST.dict()), caller=caller)
    return HttpResponse(status=204)


@agent_page("playground/restart", "playground_restart")
@require_POST
def restart(request: HttpRequest, agent: Agent) -> HttpResponse:
    caller = _editor(request, agent)
    stop_conversation(agent, validate(Conversation, request.POST.dict()), caller=caller)
    remember(request, agent, Conversation(compare="compare_next" in request.POST))
    return render(request, "playground/log.html", panel_context(request, agent))


@agent_page("playground/<uuid:run_id>/after/<int:block_id>", "playground_request")
def sent_request(
    request: HttpRequest, agent: Agent, run_id: uuid.UUID, block_id: int
) -> HttpResponse:
    caller, run = _editor(request, agent), get_object_or_404(Run, pk=run_id)
    own_run(run.outermost_id, caller, rehearsal=True)
    if not may_rehearse(run.session.agent, caller):
        raise Forbidden(str(_("Only this sub-agent's own editors can see what it was sent.")))
    sent = request_after(run, get_object_or_404(run.blocks, pk=block_id).pk)
    functions = [tool["function"] for tool in sent.tools]
    tools = [(function, exact_json.dumps(function["parameters"])) for function in functions]
    return render(request, "playground/request.html", {"sent": sent, "tools": tools})
