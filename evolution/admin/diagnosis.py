"""Failures by cause, and the scores of live runs."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from agents.admin.pages import render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from config.accounts.caller import Caller
from evolution.access import may_evaluate
from evolution.admin.frame import quality_page
from evolution.diagnosis.api import shown_diagnosis
from evolution.diagnosis.diagnosing import request_diagnosis
from evolution.models import EvalSettings


@quality_page("diagnosis", "diagnosis", tab=Tab(Section.IMPROVE, _("Diagnosis"), 20))
def diagnosis(request: HttpRequest, agent: Agent) -> HttpResponse:
    viewer = Caller.of(request.user)
    if request.method == "POST":
        request_diagnosis(agent, actor=viewer)
        messages.success(request, _("New failures are being classed. Reload in a moment."))
        return redirect(request.path)
    shown = shown_diagnosis(agent, viewer)
    context = {
        "title": _("Diagnosis"),
        "diagnosis": shown,
        "failures": sum(cause.count for cause in shown.causes),
        "has_judge": EvalSettings.of(agent).small_judge_id is not None,
        "may_request": may_evaluate(agent, viewer),
    }
    return render_agent_page(request, agent, "evolution/judging/diagnosis.html", context)
