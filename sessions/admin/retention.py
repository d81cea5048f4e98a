"""The page on which an agent's retention is set. Its Behaviour tab leads here."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget

from agents.admin.history import PARTS_IN_OTHER_APPS
from agents.admin.pages import agent_page, render_agent_page
from agents.models import Agent
from config.accounts.caller import Caller
from config.accounts.roles import PUBLISHERS
from config.core.console.base import page_of
from sessions.models import Retention
from sessions.models.retention import MAX_DAYS
from sessions.privacy.retention import (
    NeedsConfirmation,
    may_set_retention,
    retention_days,
    set_retention,
)

PARTS_IN_OTHER_APPS.append(Retention)


class RetentionForm(forms.Form):
    days = forms.IntegerField(
        label=_("Days to keep idle conversations"),
        help_text=_("Leave it empty to keep them until their users delete them."),
        required=False,
        min_value=1,
        max_value=MAX_DAYS,
        widget=UnfoldAdminIntegerFieldWidget,
    )


@agent_page("behaviour/retention", "retention")
def retention(request: HttpRequest, agent: Agent) -> HttpResponse:
    actor, is_post, warning = Caller.of(request.user), request.method == "POST", ""
    if is_post:
        actor.require_role(PUBLISHERS)
    days = retention_days(agent.pk)
    form = RetentionForm(request.POST if is_post else None, initial={"days": days})
    if form.is_valid():
        wanted = form.cleaned_data["days"]
        try:
            is_confirmed = request.POST.get("confirmed") == str(wanted)
            set_retention(agent, wanted, actor=actor, confirmed=is_confirmed)
        except NeedsConfirmation as question:
            warning = question.message
        else:
            messages.success(request, _("Saved. It takes effect at once, without publishing."))
            return redirect(page_of(agent, "retention"))
    context = {
        "title": _("Retention"),
        "days": days,
        "form": form if may_set_retention(actor) else None,
        "warning": warning,
    }
    return render_agent_page(request, agent, "privacy/retention.html", context)
