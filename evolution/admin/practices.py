"""The Practices tab: how an agent's approvals fare, and what can be learnt from that."""

from datetime import timedelta
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.timesince import timesince
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from unfold.widgets import UnfoldAdminTextareaWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.checking import validate
from config.core.console.base import page_of
from config.core.errors import Conflict, Invalid
from config.core.forms import posted
from evolution.models import Practice, TrailStudy
from evolution.practices.deciding import (
    Acceptance,
    accept_practice,
    dismiss_practice,
    practice_of,
)
from evolution.practices.drafting import MAX_TIP_LENGTH
from evolution.practices.reading import (
    read_evidence,
    record_study_read,
    shown_figures,
    shown_practice,
)
from evolution.practices.studying import PERIOD, request_study
from sessions.approvals.steps import step_of


def _tip(label: Any) -> forms.CharField:
    widget = UnfoldAdminTextareaWidget({"rows": 3})
    return forms.CharField(label=label, max_length=MAX_TIP_LENGTH, required=False, widget=widget)


class TipsForm(forms.Form):
    for_requesters = _tip(_("Tip for requesters, in a new conversation"))
    for_approvers = _tip(_("Tip for approvers, on the cards of these tools"))
    revision = forms.IntegerField(widget=forms.HiddenInput)


def _in_words(seconds: int | None) -> str:
    if seconds is None:
        return ""
    now = timezone.now()
    return _("%d s") % seconds if seconds < 60 else timesince(now - timedelta(seconds=seconds), now)


@agent_page("practices", "practices", tab=Tab(Section.IMPROVE, _("Practices"), 40))
def practices(request: HttpRequest, agent: Agent) -> HttpResponse:
    viewer, study = Caller.of(request.user), TrailStudy.objects.filter(agent=agent).first()
    if request.headers.get("HX-Request"):  # The page asks whether the study has ended.
        has_ended = study is None or study.due_at is None
        return HttpResponse(status=204, headers={"HX-Refresh": "true"} if has_ended else {})
    current = agent.practices.exclude(state=Practice.State.DISMISSED).order_by("-state", "-pk")
    shown, figures = [shown_practice(p, viewer) for p in current], shown_figures(study, viewer)
    record_study_read(agent, viewer, shown, figures)
    context = {
        "title": _("Practices"),
        "study": study,
        "days": PERIOD.days,
        "figures": figures,
        "median": figures and _in_words(figures.median_seconds),
        "p90": figures and _in_words(figures.p90_seconds),
        "practices": [(each, each.kind.label, each.status.label) for each in shown],
        "may_edit": agent.can_be_edited_by(viewer),
        "may_read": viewer.may_read_conversations,
    }
    return render_agent_page(request, agent, "evolution/practices.html", context)


@agent_page("practices/study", "study_trails")
@require_POST
def study_now(request: HttpRequest, agent: Agent) -> HttpResponse:
    request_study(agent, actor=Caller.of(request.user))
    return redirect(page_of(agent, "practices"))


@agent_page("practices/<int:practice_id>", "practice")
def word_tips(request: HttpRequest, agent: Agent, practice_id: int) -> HttpResponse:
    agent.require_editor(actor := Caller.of(request.user))
    shown = shown_practice(practice_of(agent, practice_id), actor)
    source = shown if shown.for_requesters or shown.for_approvers else shown.draft or shown
    initial = {**source.model_dump(), "revision": shown.revision}
    form = TipsForm(posted(request), initial=initial)
    if form.is_valid():
        try:
            accept_practice(
                agent, practice_id, validate(Acceptance, form.cleaned_data), actor=actor
            )
        except (Conflict, Invalid) as refusal:
            form.add_error(None, refusal.message)
            form.data = {**request.POST.dict(), "revision": shown.revision}
        else:
            messages.success(request, _("The tips show from now on, without publishing."))
            return redirect(page_of(agent, "practices"))
    record_study_read(agent, actor, [shown])
    context = {"title": shown.kind.label, "practice": shown, "form": form}
    return render_agent_page(request, agent, "evolution/practice.html", context)


@agent_page("practices/<int:practice_id>/dismiss", "dismiss_practice")
@require_POST
def dismiss(request: HttpRequest, agent: Agent, practice_id: int) -> HttpResponse:
    dismiss_practice(agent, practice_id, actor=Caller.of(request.user))
    messages.success(request, _("The practice is dismissed."))
    return redirect(page_of(agent, "practices"))


@agent_page("practices/<int:practice_id>/evidence", "practice_evidence")
def evidence(request: HttpRequest, agent: Agent, practice_id: int) -> HttpResponse:
    practice = practice_of(agent, practice_id)
    trails = read_evidence(practice, Caller.of(request.user))
    context = {
        "title": _("Evidence"),
        "finding": practice.draft["finding"],
        "trails": [[step_of(call) for call in trail] for trail in trails],
    }
    return render_agent_page(request, agent, "evolution/evidence.html", context)
