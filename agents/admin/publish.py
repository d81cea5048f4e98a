"""The Publish tab: what would change, what stands in its way, and the button."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.review import going_live_context, snapshot_context
from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.models import Agent, ReviewRequest
from agents.publishing import DraftChanged, why_review_is_needed
from agents.reviews import publish_or_request, request_publish, reviewers
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core.console.base import page_of
from config.core.errors import Problems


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


@agent_page("publish", "publish", tab=_("Publish"), order=80)
def publish(request: HttpRequest, agent: Agent) -> HttpResponse:
    caller = Caller.of(request.user)
    form = PublishForm(request.POST if request.method == "POST" else None)
    if form.is_bound and not (request.POST.get("only_asks") and agent.can_be_edited_by(caller)):
        caller.require_role(PUBLISHERS)
    if form.is_valid() and (done := _release(request, agent, caller, form)):
        return done
    draft = snapshot_draft(agent)
    context = {
        **snapshot_context(draft),
        "title": _("Publish"),
        "form": form,
        "problems": publishing_problems(draft, agent.slug),
        "is_live": _is_live(agent, draft.digest),
    }
    if not context["is_live"]:
        why = why_review_is_needed(agent, draft, caller, is_rollback=False)
        is_publisher = caller.has_role(PUBLISHERS)
        context |= going_live_context(request, agent, draft, _("The draft")) | {
            "why_review": why,
            "only_asks": bool(why) or not is_publisher,
            "can_release": is_publisher or agent.can_be_edited_by(caller),
            "has_reviewers": reviewers(ReviewRequest.Kind.PUBLISH, caller.id).exists(),
        }
    return render_agent_page(request, agent, "agents/publish.html", context)


def _is_live(agent: Agent, digest: str) -> bool:
    return agent.current_version is not None and agent.current_version.digest == digest


def _release(
    request: HttpRequest, agent: Agent, caller: Caller, form: PublishForm
) -> HttpResponse | None:
    """None if it was refused."""
    reviewed, values = request.POST.get("reviewed_digest", ""), form.cleaned_data
    if _is_live(agent, reviewed):
        messages.info(request, _("What you reviewed is already live."))
        return redirect(page_of(agent, "versions"))
    release = request_publish if values["only_asks"] else publish_or_request
    try:
        outcome = release(agent.pk, actor=caller, note=values["note"], reviewed_digest=reviewed)
    except DraftChanged as refusal:
        messages.error(request, refusal.message)
        return None
    except Problems:
        messages.error(request, _("Nothing was published."))  # The page lists them.
        return None
    if isinstance(outcome, ReviewRequest):
        messages.success(request, _("You have asked for a review. Nothing has gone live yet."))
        return redirect(page_of(outcome))
    messages.success(request, _("Version %d is live.") % outcome.number)
    return redirect(page_of(agent, "versions"))
