"""The Webhooks tab, for the agent's editors."""

from functools import wraps
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST
from unfold.widgets import UnfoldBooleanSwitchWidget

from agents.admin.pages import View, agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent, Webhook
from agents.webhooks import UNDER_WAY, last_test, send_test
from config.accounts.caller import Caller
from config.core.admin.notices import delivery_badge
from config.core.console.base import page_of
from config.core.console.forms import SecretInput, VersionedForm
from config.core.forms import posted


class WebhookForm(VersionedForm):
    class Meta:
        model = Webhook
        fields = ("url", "secret", "enabled")
        widgets = {"url": SecretInput, "secret": SecretInput, "enabled": UnfoldBooleanSwitchWidget}


def for_editors(view: View) -> View:
    @wraps(view)
    def checked(request: HttpRequest, agent: Agent, **parts: Any) -> HttpResponse:
        if agent.can_be_edited_by(Caller.of(request.user)):
            return view(request, agent, **parts)
        context = {"title": _("Webhooks")}
        refusal = render_agent_page(request, agent, "agents/webhooks_closed.html", context)
        refusal.status_code = 403
        return refusal

    return checked


@agent_page("webhooks", "webhooks", tab=Tab(Section.CONNECT, _("Webhooks"), 20))
@for_editors
def webhooks(request: HttpRequest, agent: Agent) -> HttpResponse:
    tests = {webhook: last_test(webhook) for webhook in agent.webhooks.all()}
    context = {
        "title": _("Webhooks"),
        "rows": [(hook, test, test and delivery_badge(test)) for hook, test in tests.items()],
        "is_testing": any(test and test.state in UNDER_WAY for test in tests.values()),
    }
    return render_agent_page(request, agent, "agents/webhooks.html", context)


@agent_page("webhooks/new", "new_webhook")
@agent_page("webhooks/<int:webhook_id>", "webhook")
@for_editors
@transaction.atomic
def edit_webhook(request: HttpRequest, agent: Agent, webhook_id: int | None = None) -> HttpResponse:
    webhook = Webhook(agent=agent) if webhook_id is None else _locked(agent, webhook_id)
    title = _("New webhook") if webhook_id is None else str(webhook)
    form = WebhookForm(posted(request), instance=webhook)
    if not form.is_valid():
        context = {"title": title, "form": form}
        return render_agent_page(request, agent, "agents/webhook.html", context)
    if form.has_changed():
        form.save()
    messages.success(request, _("Saved. It takes effect at once, without publishing."))
    return redirect(page_of(agent, "webhooks"))


@agent_page("webhooks/<int:webhook_id>/test", "test_webhook")
@require_POST
@for_editors
def send_a_test(request: HttpRequest, agent: Agent, webhook_id: int) -> HttpResponse:
    send_test(get_object_or_404(agent.webhooks, pk=webhook_id), actor=Caller.of(request.user))
    return redirect(page_of(agent, "webhooks"))


@agent_page("webhooks/<int:webhook_id>/remove", "remove_webhook")
@require_POST
@for_editors
@transaction.atomic
def remove_webhook(request: HttpRequest, agent: Agent, webhook_id: int) -> HttpResponse:
    _locked(agent, webhook_id).delete()
    messages.success(request, _("The webhook is removed."))
    return redirect(page_of(agent, "webhooks"))


def _locked(agent: Agent, webhook_id: int) -> Webhook:
    return get_object_or_404(agent.webhooks.select_for_update(), pk=webhook_id)
