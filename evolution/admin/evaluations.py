"""The pages on which evaluations are started, followed and read."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from unfold.widgets import UnfoldAdminDecimalFieldWidget

from agents.admin.pages import render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from config.accounts.caller import Caller
from config.core import exact_json
from config.core.errors import Conflict, Forbidden, Invalid
from evolution.access import may_evaluate, require_evaluator
from evolution.admin.frame import quality_page
from evolution.evaluation import reports, running
from evolution.models import EvalCase, EvalSettings, Evaluation
from sessions.models import ToolCall

PER_PAGE = 50
SOURCES = {
    "live": _("Read live"),
    "recorded": _("Recorded"),
    "other_arguments": _("No recording for these arguments"),
    "not_recorded": _("Not recorded"),
}


def budget_field(help_text: Any = "") -> forms.DecimalField:
    return forms.DecimalField(
        label=_("Budget"),
        required=False,
        max_digits=19,
        decimal_places=12,
        widget=UnfoldAdminDecimalFieldWidget({"step": "any", "placeholder": _("No limit")}),
        help_text=help_text,
    )


class BudgetForm(forms.Form):
    budget = budget_field()


class StartForm(BudgetForm):
    target = forms.ChoiceField(
        choices=[("draft", _("The draft")), ("live", _("The live version"))],
        widget=forms.RadioSelect,
    )
    tiers = forms.MultipleChoiceField(
        choices=EvalCase.Tier.choices,
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one tier.")},
    )
    is_judged = forms.BooleanField(label=_("Have the judge score the answers"), required=False)
    may_reuse = forms.BooleanField(label=_("Reuse results that still hold"), required=False)


def _page_of(agent: Agent, evaluation_id: int) -> str:
    return reverse("admin:agents_agent_evaluation", args=[agent.pk, evaluation_id])


@quality_page("evaluations", "evaluations", tab=Tab(Section.TEST, _("Evaluations"), 30))
def evaluations(request: HttpRequest, agent: Agent) -> HttpResponse:
    rows = reports.listed(agent.evaluations.all())
    page = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "title": _("Evaluations"),
        "page": page,
        "evaluations": [reports.shown_evaluation(row) for row in page],
        "is_under_way": any(row.due_at for row in page),
        "may_evaluate": may_evaluate(agent, Caller.of(request.user)),
    }
    return render_agent_page(request, agent, "evolution/evaluations/list.html", context)


@quality_page("evaluations/new", "start_evaluation")
def start(request: HttpRequest, agent: Agent) -> HttpResponse:
    """A GET with the form's values gives their estimate."""
    require_evaluator(agent, actor := Caller.of(request.user))
    usual = {"target": "draft", "tiers": EvalCase.Tier.values, "is_judged": True, "may_reuse": True}
    form = StartForm(request.POST if request.method == "POST" else request.GET or usual)
    estimate = None
    if form.is_valid():
        how: dict[str, Any] = {**form.cleaned_data, "actor": actor}
        budget = how.pop("budget")
        try:
            how["snapshot"], version = running.subject_of(agent, how.pop("target"))
            estimate = running.estimate_evaluation(agent, **how)
            if request.method == "POST":
                started = running.start_evaluation(agent, version=version, budget=budget, **how)
                return redirect(_page_of(agent, started.pk))
        except (Forbidden, Invalid) as refusal:
            form.add_error(None, refusal.message)
    context = {
        "title": _("New evaluation"),
        "form": form,
        "estimate": estimate,
        "has_judge": EvalSettings.of(agent).small_judge_id is not None,
    }
    return render_agent_page(request, agent, "evolution/evaluations/start.html", context)


@quality_page("evaluations/<int:evaluation_id>", "evaluation")
def evaluation(request: HttpRequest, agent: Agent, evaluation_id: int) -> HttpResponse:
    found, viewer = running.evaluation_of(agent, evaluation_id), Caller.of(request.user)
    if request.headers.get("HX-Request") and found.due_at is None:
        return HttpResponse(status=204, headers={"HX-Refresh": "true"})
    report = reports.report_of(found)
    context: dict[str, Any] = {
        "title": _("Evaluation %d") % found.pk,
        "report": report,
        "is_under_way": found.due_at is not None,
        "may_evaluate": may_evaluate(agent, viewer),
        "can_resume": found.state == Evaluation.State.FAILED,
        "form": BudgetForm(initial={"budget": found.budget and f"{found.budget.normalize():f}"}),
    }
    if not request.headers.get("HX-Request"):  # That asks only for the progress.
        context |= _results(found, viewer, request.GET.get("page"))
        context["not_shown"] = report.done - context["page"].paginator.count
    return render_agent_page(request, agent, "evolution/evaluations/one.html", context)


def _results(evaluation: Evaluation, viewer: Caller, page_number: str | None) -> dict[str, Any]:
    """Failures first."""
    marking, visible = reports.Marking(evaluation), reports.visible_results(evaluation, viewer)
    order = list(reports.OUTCOMES)
    brief = sorted(reports.in_brief(visible), key=lambda r: order.index(marking.outcome(r)))
    page = Paginator([result.pk for result in brief], PER_PAGE).get_page(page_number)
    whole = visible.in_bulk(page.object_list)
    reports.record_results_read(evaluation, viewer, whole.values())
    return {"page": page, "results": [marking.shown(whole[pk]) for pk in page if pk in whole]}


@quality_page("evaluations/<int:evaluation_id>/results/<int:result_id>", "evaluation_result")
def result(request: HttpRequest, agent: Agent, evaluation_id: int, result_id: int) -> HttpResponse:
    found, viewer = running.evaluation_of(agent, evaluation_id), Caller.of(request.user)
    row = get_object_or_404(reports.visible_results(found, viewer), pk=result_id)
    reports.record_results_read(found, viewer, [row])
    calls = [
        call
        | {
            "arguments": exact_json.dumps(call["arguments"]),
            "state": ToolCall.State(call["state"]).label,
            "source": SOURCES.get(call.get("source")),
        }
        for call in row.calls
    ]
    context = {
        "title": _("Result of case %d") % row.case_id,
        "evaluation_id": found.pk,
        "result": reports.Marking(found).shown(row),
        "calls": calls,
    }
    return render_agent_page(request, agent, "evolution/evaluations/result.html", context)


@quality_page("evaluations/<int:evaluation_id>/cancel", "cancel_evaluation")
@require_POST
def cancel(request: HttpRequest, agent: Agent, evaluation_id: int) -> HttpResponse:
    running.cancel_evaluation(agent, evaluation_id, actor=Caller.of(request.user))
    return redirect(_page_of(agent, evaluation_id))


@quality_page("evaluations/<int:evaluation_id>/resume", "resume_evaluation")
@require_POST
def resume(request: HttpRequest, agent: Agent, evaluation_id: int) -> HttpResponse:
    require_evaluator(agent, actor := Caller.of(request.user))
    try:
        if not (form := BudgetForm(request.POST)).is_valid():
            raise Invalid(str(form.errors["budget"][0]))
        running.resume_evaluation(agent, evaluation_id, actor=actor, **form.cleaned_data)
    except (Conflict, Invalid) as refusal:
        messages.error(request, refusal.message)
    return redirect(_page_of(agent, evaluation_id))
