"""The triage list."""

import uuid
from collections.abc import Callable

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.pages import render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.errors import Conflict, NotFound
from evolution.access import may_keep_cases, may_read_run, require_case_keeper
from evolution.admin.frame import quality_page
from evolution.datasets.from_runs import make_case_of_run
from evolution.findings.triage import Filters, finding_of, findings_of, read_findings, set_dismissed
from evolution.models import Finding
from sessions.admin.fields import choice
from sessions.models import Run, RunSummary
from sessions.tracing.buttons import Button, trace_button

PER_PAGE = 25


class FilterForm(forms.Form):
    state = choice(_("State"), [*Finding.State.choices, ("all", _("All"))])
    outcome = choice(_("Outcome"), [("", _("All")), *RunSummary.Outcome.choices[1:]])
    failure_class = choice(_("Cause"), [("", _("All")), *Finding.FailureClass.choices])


@quality_page("findings", "findings", tab=Tab(Section.IMPROVE, _("Findings"), 10))
def findings(request: HttpRequest, agent: Agent) -> HttpResponse:
    viewer, form = Caller.of(request.user), FilterForm(request.GET)
    form.full_clean()
    filters = Filters(**{name: value for name, value in form.cleaned_data.items() if value})
    page = Paginator(findings_of(agent, filters), PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "title": _("Findings"),
        "form": form,
        "page": page,
        "findings": [
            (each, each.outcome.label, each.failure_class and each.failure_class.label)
            for each in read_findings(agent, list(page), viewer)
        ],
        "may_keep": may_keep_cases(agent, viewer),
    }
    return render_agent_page(request, agent, "evolution/findings.html", context)


def _back(request: HttpRequest, agent: Agent) -> HttpResponse:
    return redirect(f"{page_of(agent, 'findings')}?{request.GET.urlencode()}")


@quality_page("findings/<int:finding_id>/dismiss", "dismiss_finding")
@require_POST
def dismiss(request: HttpRequest, agent: Agent, finding_id: int) -> HttpResponse:
    try:
        set_dismissed(
            agent, finding_id, "reopen" not in request.POST, actor=Caller.of(request.user)
        )
    except (Conflict, NotFound) as refusal:
        messages.error(request, refusal.message)
    return _back(request, agent)


@quality_page("findings/<int:finding_id>/case", "finding_to_case")
@require_POST
def make_case(request: HttpRequest, agent: Agent, finding_id: int) -> HttpResponse:
    return _make_case(request, agent, lambda: finding_of(agent, finding_id).run_id)


@quality_page("runs/<uuid:run_id>/case", "run_to_case")
@require_POST
def make_case_from_trace(request: HttpRequest, agent: Agent, run_id: uuid.UUID) -> HttpResponse:
    return _make_case(request, agent, lambda: run_id)


@trace_button
def _offer_on_trace(run: Run, viewer: Caller) -> Button | None:
    agent = run.session.agent
    has_ended = run.status not in Run.ACTIVE and not run.rehearsal
    if not (has_ended and may_keep_cases(agent, viewer) and may_read_run(run, viewer)):
        return None
    path = reverse("admin:agents_agent_run_to_case", args=[agent.pk, run.pk])
    return Button(str(_("Make it a case")), path, posts=True)


def _make_case(request: HttpRequest, agent: Agent, run_id: Callable[[], uuid.UUID]) -> HttpResponse:
    require_case_keeper(agent, actor := Caller.of(request.user))
    try:
        added = make_case_of_run(agent, run_id(), actor=actor)
    except (Conflict, NotFound) as refusal:
        messages.error(request, refusal.message)
        return _back(request, agent)
    if added.added:
        messages.success(request, _("It is a case now. Add checks to say what should happen."))
    else:
        messages.info(request, _("An equal case was there already."))
    if not added.cases:
        return _back(request, agent)
    return redirect(reverse("admin:agents_agent_case", args=[agent.pk, added.cases[0]]))
