"""The judges' agreement with people, and the queue of blind reviews."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.pages import render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from config.accounts.caller import Caller
from config.core.checking import validate
from config.core.console.base import page_of
from config.core.errors import Conflict, Forbidden, Invalid, NotFound
from evolution.access import may_evaluate, require_evaluator
from evolution.admin.frame import quality_page
from evolution.judging.calibration import MIN_ANSWERS, calibration_of
from evolution.judging.reviews import (
    GivenScores,
    add_review,
    may_review,
    next_to_review,
    read_item,
    require_reviewer,
)
from evolution.judging.rubric import DIMENSIONS, JUDGED, LABELS, RUBRIC, WORST, Weights
from evolution.judging.settings import adopt_weights
from evolution.models import BlindReview, EvalSettings

SATISFACTION = (
    _("Very dissatisfied"),
    _("Dissatisfied"),
    _("Neither"),
    _("Satisfied"),
    _("Very satisfied"),
)


class ReviewForm(forms.Form):
    item = forms.CharField(max_length=50, widget=forms.HiddenInput)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        scales: dict[str, Any] = {name: map(gettext, scale) for name, scale in RUBRIC.items()}
        for name, scale in (scales | {"overall": SATISFACTION}).items():
            self.fields[name] = forms.TypedChoiceField(
                label=LABELS.get(name, _("Overall satisfaction")),
                choices=list(enumerate(scale, WORST)),
                coerce=int,
                widget=forms.RadioSelect,
            )


@quality_page("calibration", "calibration", tab=Tab(Section.TEST, _("Calibration"), 40))
def calibration(request: HttpRequest, agent: Agent) -> HttpResponse:
    viewer, reviews = Caller.of(request.user), agent.blind_reviews
    context = {
        "title": _("Calibration"),
        "calibration": calibration_of(EvalSettings.of(agent)),
        "least": MIN_ANSWERS,
        "waiting": reviews.exclude(due_at=None).count(),
        "unjudged": reviews.filter(state=BlindReview.State.FAILED).count(),
        "judged": [LABELS[name] for name in JUDGED],
        "dimensions": [LABELS[name] for name in DIMENSIONS],
        "may_review": may_review(agent, viewer),
        "may_adopt": may_evaluate(agent, viewer),
    }
    return render_agent_page(request, agent, "evolution/judging/calibration.html", context)


@quality_page("calibration/queue", "review_answers")
def review_answers(request: HttpRequest, agent: Agent) -> HttpResponse:
    require_reviewer(agent, actor := Caller.of(request.user))
    if request.method == "POST":
        form = ReviewForm(request.POST)
        try:
            if form.is_valid():
                add_review(agent, GivenScores(**form.cleaned_data), actor=actor)
                messages.success(request, _("Your scores are saved."))
                return redirect(request.path)
            answer = read_item(agent, form.cleaned_data.get("item", ""), actor)
        except (Conflict, NotFound) as refusal:
            messages.error(request, refusal.message)
            return redirect(request.path)
    else:
        answer = next_to_review(agent, actor)
        form = ReviewForm(initial={"item": answer and answer.item})
    context = {"title": _("Review an answer"), "answer": answer, "form": form}
    return render_agent_page(request, agent, "evolution/judging/review.html", context)


@quality_page("calibration/adopt", "adopt_weights")
@require_POST
def adopt(request: HttpRequest, agent: Agent) -> HttpResponse:
    """The figures that the page showed, whatever has been reviewed since."""
    require_evaluator(agent, actor := Caller.of(request.user))
    try:
        weights = validate(Weights, {name: request.POST.get(name) for name in DIMENSIONS})
        adopt_weights(agent, request.POST.get("skill", ""), weights, actor=actor)
    except (Forbidden, Invalid) as refusal:
        messages.error(request, refusal.message)
    else:
        messages.success(request, _("The weights are adopted."))
    return redirect(page_of(agent, "calibration"))
