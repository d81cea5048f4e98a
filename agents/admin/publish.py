"""The Publish tab: what would change, what stands in its way, and the button."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.plan_form import NewPlanForm
from agents.admin.snapshots import going_live_context, snapshot_context
from agents.admin.state import candidates_of
from agents.admin.tabs import Section, Tab
from agents.candidates import GrayPlan
from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.models import Agent, ReviewRequest
from agents.publishing import DraftChanged, Variant, why_review_is_needed
from agents.reviews import publish_or_request, request_publish, reviewers
from agents.snapshot import Snapshot
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core.console.base import page_of
from config.core.errors import Invalid, Problems
from config.core.forms import posted


class PublishForm(forms.Form):
    note = forms.CharField(
        label=_("Note"),
        max_length=500,
        required=False,
        help_text=_("What changed and why. It is shown in the list of versions."),
        widget=UnfoldAdminTextInputWidget,
    )
    # The page's button said "Request review", so the click must never publish.
    only_asks = forms.BooleanField(required=False)


@agent_page("publish", "publish", tab=Tab(Section.PUBLISH, _("Review and publish"), 10))
def publish(request: HttpRequest, agent: Agent) -> HttpResponse:
    context = {"title": _("Publish")}
    return publish_page(request, agent, snapshot_draft(agent), "agents/publish.html", context)


def publish_page(
    request: HttpRequest,
    agent: Agent,
    snapshot: Snapshot,
    template: str,
    context: dict[str, Any],
    variant: Variant | None = None,
    note: str = "",
) -> HttpResponse:
    """`snapshot` is the draft, or what `variant` makes of the live version."""
    caller, data = Caller.of(request.user), posted(request)
    form = PublishForm(data, initial={"note": note})
    plan_form = NewPlanForm(data, only_candidates=variant is not None)
    if form.is_bound and not (request.POST.get("only_asks") and agent.can_be_edited_by(caller)):
        caller.require_role(PUBLISHERS)
    if form.is_valid() and plan_form.is_valid():
        if done := _release(request, agent, form, plan_form.plan, variant):
            return done
    elif form.is_bound:
        messages.error(request, _("Nothing was published. The form below says why."))
    context = {
        **context,
        **snapshot_context(snapshot),
        "form": form,
        "plan_form": plan_form,
        "is_variant": variant is not None,
        "running": candidates_of([agent.pk]).get(agent.pk),
        "problems": publishing_problems(snapshot, agent.slug),
        "is_live": _is_live(agent, snapshot.digest),
    }
    if not context["is_live"]:
        why = why_review_is_needed(agent, snapshot, caller, is_rollback=False)
        is_publisher = caller.has_role(PUBLISHERS)
        name = _("The candidate") if variant else _("The draft")
        context |= going_live_context(request, agent, snapshot, name) | {
            "why_review": why,
            "only_asks": bool(why) or not is_publisher,
            "can_release": is_publisher or agent.can_be_edited_by(caller),
            "has_reviewers": reviewers(ReviewRequest.Kind.PUBLISH, caller.id).exists(),
        }
    return render_agent_page(request, agent, template, context)


def _is_live(agent: Agent, digest: str) -> bool:
    return agent.current_version is not None and agent.current_version.digest == digest


def _release(
    request: HttpRequest,
    agent: Agent,
    form: PublishForm,
    plan: GrayPlan | None,
    variant: Variant | None,
) -> HttpResponse | None:
    """None if it was refused."""
    reviewed, values = request.POST.get("reviewed_digest", ""), form.cleaned_data
    if _is_live(agent, reviewed):
        messages.info(request, _("What you reviewed is already live."))
        return redirect(page_of(agent, "versions"))
    running = candidates_of([agent.pk]).get(agent.pk)
    if running and (running.digest, running.plan) == (reviewed, plan):
        messages.info(request, _("What you reviewed is already the candidate."))
        return redirect(page_of(agent, "release"))
    release = request_publish if values["only_asks"] else publish_or_request
    options = {
        "note": values["note"],
        "reviewed_digest": reviewed,
        "gray": plan,
        "variant": variant,
    }
    try:
        outcome = release(agent.pk, actor=Caller.of(request.user), **options)
    except Problems:
        messages.error(request, _("Nothing was published."))  # The page lists them.
        return None
    except (DraftChanged, Invalid) as refusal:
        messages.error(request, refusal.message)
        return None
    if isinstance(outcome, ReviewRequest):
        messages.success(request, _("You have asked for a review. Nothing has gone live yet."))
        return redirect(page_of(outcome))
    if plan:
        messages.success(request, _("Version %d is running as a candidate.") % outcome.number)
        return redirect(page_of(agent, "release"))
    messages.success(request, _("Version %d is live.") % outcome.number)
    return redirect(page_of(agent, "versions"))
