"""The Publish tab: what would go live, what stands in its way, and the button."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.review import sections_for, snapshot_context
from agents.checks import publishing_problems
from agents.drafts import snapshot_draft
from agents.loosening import loosenings
from agents.models import Agent
from agents.publishing import DraftChanged, publish_agent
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


@agent_page("publish", "publish", tab=_("Publish"), order=80)
def publish(request: HttpRequest, agent: Agent) -> HttpResponse:
    caller = Caller.of(request.user)
    form = PublishForm(request.POST if request.method == "POST" else None)
    live_digest = agent.current_version.digest if agent.current_version else None
    if form.is_bound:
        caller.require_role(PUBLISHERS)
    if form.is_valid():
        reviewed = request.POST.get("reviewed_digest", "")
        if reviewed == live_digest:
            messages.info(request, _("What you reviewed is already live."))
            return redirect(page_of(agent, "versions"))
        try:
            version = publish_agent(
                agent.pk, actor=caller, note=form.cleaned_data["note"], reviewed_digest=reviewed
            )
        except DraftChanged as refusal:
            messages.error(request, refusal.message)
        except Problems:
            messages.error(request, _("Nothing was published."))  # The page lists them.
        else:
            messages.success(request, _("Version %d is live.") % version.number)
            return redirect(page_of(agent, "versions"))
    draft = snapshot_draft(agent)
    context = {
        **snapshot_context(draft),
        "title": _("Publish"),
        "form": form,
        "problems": publishing_problems(draft),
        "is_live": draft.digest == live_digest,
        "can_publish": caller.has_role(PUBLISHERS),
    }
    if draft.digest != live_digest:
        live = agent.current_version.snapshot if agent.current_version else None
        context["loosenings"] = loosenings(live, draft)
        context["sections"] = sections_for(request, agent, draft)
    return render_agent_page(request, agent, "agents/publish.html", context)
