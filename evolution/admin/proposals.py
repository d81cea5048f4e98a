"""The pages on which an agent is improved."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from unfold import widgets

from agents.admin.pages import render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent, LanguageModel
from config.accounts.caller import Caller
from config.core.checking import validate
from config.core.console.base import page_of
from config.core.console.word_diff import word_diff
from config.core.errors import Conflict, Forbidden, Invalid
from config.core.forms import posted
from evolution.access import may_evaluate, require_evaluator
from evolution.admin.evaluations import budget_field
from evolution.admin.frame import quality_page
from evolution.improving import proposals, schedules
from evolution.improving.reading import read_proposal, shown_proposal

PER_PAGE = 50


class ImproveForm(forms.Form):
    skill = forms.ChoiceField(
        label=_("Text to improve"), required=False, widget=widgets.UnfoldAdminSelectWidget
    )
    writer = forms.ChoiceField(
        label=_("Model that rewrites it"), required=False, widget=widgets.UnfoldAdminSelectWidget
    )
    max_evaluations = forms.IntegerField(
        label=_("Most cases to run"),
        initial=proposals.USUAL_EVALUATIONS,
        min_value=proposals.FEWEST_EVALUATIONS,
        max_value=proposals.MOST_EVALUATIONS,
        help_text=_("In the search. The hidden check comes on top."),
        widget=widgets.UnfoldAdminIntegerFieldWidget,
    )
    budget = budget_field(_("Half is kept for the hidden check."))
    every_days = forms.IntegerField(
        label=_("Repeat every … days"),
        required=False,
        min_value=1,
        max_value=schedules.MOST_DAYS,
        widget=widgets.UnfoldAdminIntegerFieldWidget({"placeholder": _("Only once")}),
    )

    def __init__(self, agent: Agent, data: Any) -> None:
        super().__init__(data)
        pins = agent.current_version.snapshot.skills if agent.current_version else ()
        skills = [(pin.name, _("The skill %s") % pin.name) for pin in pins]
        fields: dict[str, Any] = self.fields
        fields["skill"].choices = [("", _("The instructions")), *skills]
        models = LanguageModel.objects.values_list("name", "name")
        fields["writer"].choices = [("", _("The agent's own")), *models]


def _page_of(agent: Agent, proposal_id: int) -> str:
    return reverse("admin:agents_agent_proposal", args=[agent.pk, proposal_id])


@transaction.atomic
def _start(agent: Agent, values: dict[str, Any], actor: Caller) -> int:
    if days := values.pop("every_days"):
        repeated = validate(schedules.Repeated, values | {"every_days": days})
        schedules.set_schedule(agent.pk, repeated, actor=actor)
    wanted = validate(proposals.Improvement, values)
    return proposals.start_proposal(agent.pk, wanted, actor=actor).pk


@quality_page("proposals", "proposals", tab=Tab(Section.IMPROVE, _("Proposals"), 30))
def proposal_list(request: HttpRequest, agent: Agent) -> HttpResponse:
    viewer = Caller.of(request.user)
    form = ImproveForm(agent, posted(request))
    if form.is_bound:
        require_evaluator(agent, viewer)
    if form.is_valid():
        try:
            return redirect(_page_of(agent, _start(agent, dict(form.cleaned_data), viewer)))
        except (Conflict, Forbidden, Invalid) as refusal:
            form.add_error(None, refusal.message)
    rows = agent.proposals.select_related("version", "started_by")
    page = Paginator(rows, PER_PAGE).get_page(request.GET.get("page"))
    context = {
        "title": _("Proposals"),
        "form": form,
        "page": page,
        "proposals": [shown_proposal(row) for row in page],
        "schedule": schedules.schedule_of(agent),
        "may_evaluate": may_evaluate(agent, viewer),
    }
    return render_agent_page(request, agent, "evolution/proposals/list.html", context)


@quality_page("proposals/<int:proposal_id>", "proposal")
def proposal(request: HttpRequest, agent: Agent, proposal_id: int) -> HttpResponse:
    found, viewer = proposals.proposal_of(agent, proposal_id), Caller.of(request.user)
    if request.headers.get("HX-Request") and not found.is_under_way:
        return HttpResponse(status=204, headers={"HX-Refresh": "true"})
    context: dict[str, Any] = {
        "title": _("Proposal %d") % found.pk,
        "proposal": shown_proposal(found),
        "is_under_way": found.is_under_way,
        "may_evaluate": may_evaluate(agent, viewer),
    }
    if not found.is_under_way:
        whole = read_proposal(found, viewer)
        context |= {
            "proposal": whole,
            "diff": word_diff(whole.before, whole.after) if whole.after else "",
            "is_withheld": whole.after is None,
            "may_accept": bool(whole.after) and agent.can_be_edited_by(viewer),
        }
    return render_agent_page(request, agent, "evolution/proposals/one.html", context)


@quality_page("proposals/<int:proposal_id>/accept", "accept_proposal")
@require_POST
def accept(request: HttpRequest, agent: Agent, proposal_id: int) -> HttpResponse:
    try:
        proposals.accept_proposal(agent.pk, proposal_id, actor=Caller.of(request.user))
    except (Conflict, Invalid) as refusal:
        messages.error(request, refusal.message)
        return redirect(_page_of(agent, proposal_id))
    messages.success(request, _("The text is in the draft. Nothing is live until you publish."))
    return redirect(page_of(agent, "publish"))


@quality_page("proposals/<int:proposal_id>/cancel", "cancel_proposal")
@require_POST
def cancel(request: HttpRequest, agent: Agent, proposal_id: int) -> HttpResponse:
    proposals.cancel_proposal(agent, proposal_id, actor=Caller.of(request.user))
    return redirect(_page_of(agent, proposal_id))


@quality_page("proposals/schedule/end", "unschedule_proposals")
@require_POST
def unschedule(request: HttpRequest, agent: Agent) -> HttpResponse:
    schedules.end_schedule(agent, actor=Caller.of(request.user))
    return redirect(page_of(agent, "proposals"))
