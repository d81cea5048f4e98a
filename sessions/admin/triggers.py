"""The Triggers tab. Every role may read it, and the agent's editors change it."""

import uuid
from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agents.admin.history import PARTS_IN_OTHER_APPS
from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.models import Agent
from agents.publishing import lock_as_editor
from config.accounts.caller import Caller
from config.core.console.base import page_of
from config.core.errors import Conflict, Forbidden, Invalid, Refusal
from config.core.forms import posted
from sessions.models import Run, Trigger
from sessions.triggers import editing
from sessions.triggers.firing import hindrance, run_now
from sessions.triggers.forms import ScheduleForm, WebhookForm
from sessions.triggers.notices import page_of_trigger

FIRINGS_PER_PAGE = 20

PARTS_IN_OTHER_APPS.append(Trigger)


@agent_page("triggers", "triggers", tab=Tab(Section.CONNECT, _("Triggers"), 10))
def triggers(request: HttpRequest, agent: Agent) -> HttpResponse:
    rows = [
        (each, hindrance(each), each.firings.select_related("run").first())
        for each in agent.triggers.select_related("acts_as")
    ]
    return _render(request, agent, "list", title=_("Triggers"), rows=rows)


@agent_page("triggers/<int:trigger_id>", "trigger")
def one_trigger(request: HttpRequest, agent: Agent, trigger_id: int) -> HttpResponse:
    return _trigger_page(request, agent, get_object_or_404(agent.triggers, pk=trigger_id))


@agent_page("triggers/new-schedule", "new_schedule")
def new_schedule(request: HttpRequest, agent: Agent) -> HttpResponse:
    trigger = Trigger(agent=agent, kind=Trigger.Kind.SCHEDULE)
    return _form_page(request, agent, trigger, _("New schedule"))


@agent_page("triggers/new-webhook", "new_webhook_trigger")
def new_webhook(request: HttpRequest, agent: Agent) -> HttpResponse:
    trigger = Trigger(agent=agent, kind=Trigger.Kind.WEBHOOK)
    return _form_page(request, agent, trigger, _("New incoming webhook"))


@agent_page("triggers/<int:trigger_id>/edit", "edit_trigger")
def edit(request: HttpRequest, agent: Agent, trigger_id: int) -> HttpResponse:
    trigger = get_object_or_404(agent.triggers, pk=trigger_id)
    return _form_page(request, agent, trigger, trigger.name)


@agent_page("triggers/<int:trigger_id>/act", "act_on_trigger")
@require_POST
def act(request: HttpRequest, agent: Agent, trigger_id: int) -> HttpResponse:
    """The buttons of a trigger's page."""
    try:
        return _act(request, agent, get_object_or_404(agent.triggers, pk=trigger_id))
    except Forbidden:
        raise
    except Refusal as refusal:
        trigger = get_object_or_404(agent.triggers, pk=trigger_id)
        page = _trigger_page(request, agent, trigger, refusal=refusal.message)
        page.status_code = refusal.status
        return page


@transaction.atomic
def _act(request: HttpRequest, agent: Agent, trigger: Trigger) -> HttpResponse:
    actor, action, secret = Caller.of(request.user), request.POST.get("action"), None
    trigger, revision = editing.lock_as_editor(trigger, actor), None
    with suppress(ValueError):
        revision = int(request.POST.get("revision", ""))
    if action == "delete":
        editing.delete_trigger(trigger, actor=actor)
        messages.success(request, _("The trigger is deleted. Its conversations stay."))
        return redirect(page_of(agent, "triggers"))
    if action == "pause":
        editing.pause_trigger(trigger, actor=actor)
    elif action == "run":
        key, body = request.POST.get("key", ""), request.POST.get("data", "").encode()
        run_now(trigger, revision=revision, key=key, body=body, actor=actor)
        messages.success(request, _("A run has started, as you."))
    elif action in ("resume", "replace_secret"):
        editing.require_unchanged(trigger, revision)
        trigger.enabled |= action == "resume"
        secret = editing.save_trigger(trigger, actor=actor, replace_secret=action != "resume")
    else:
        raise Invalid(str(_("There is no such action.")))
    return _after_saving(request, agent, trigger, secret)


def _form_page(request: HttpRequest, agent: Agent, trigger: Trigger, title: Any) -> HttpResponse:
    actor = Caller.of(request.user)
    agent.require_editor(actor)
    former = trigger.acts_as if trigger.pk and trigger.acts_as_id != actor.id else None
    form_class = ScheduleForm if trigger.is_schedule else WebhookForm
    form = form_class(posted(request), instance=trigger)
    if form.is_bound and "preview" not in request.POST:
        with transaction.atomic():
            lock_as_editor(agent.pk, actor)  # Its lock keeps the name free until the save.
            try:
                if form.is_valid():
                    secret = editing.save_trigger(trigger, actor=actor)
                    saved = _("Saved. It takes effect at once, without publishing.")
                    messages.success(request, saved)
                    return _after_saving(request, agent, trigger, secret)
            except (Invalid, Conflict) as refusal:
                form.add_error(None, refusal.message)
    schedule = form.chosen_schedule() if isinstance(form, ScheduleForm) else None
    context = {"form": form, "trigger": trigger, "former": former, "chosen": schedule}
    return _render(request, agent, "form", title=title, **context)


def _after_saving(
    request: HttpRequest, agent: Agent, trigger: Trigger, secret: str | None
) -> HttpResponse:
    if secret is None:
        return redirect(page_of_trigger(trigger))
    # In this answer alone: a message would take it through a cookie.
    return _render(request, agent, "secret", title=trigger.name, trigger=trigger, secret=secret)


def _trigger_page(
    request: HttpRequest, agent: Agent, trigger: Trigger, refusal: str = ""
) -> HttpResponse:
    firings = trigger.firings.select_related("run__session__agent", "user")
    page = Paginator(firings, FIRINGS_PER_PAGE).get_page(request.GET.get("page"))
    return _render(
        request,
        agent,
        "trigger",
        title=trigger.name,
        trigger=trigger,
        is_own=trigger.acts_as_id == request.user.pk,
        hindrance=hindrance(trigger),
        page=page,
        is_working=any(firing.status == Run.Status.RUNNING for firing in page),
        key=uuid.uuid4(),
        refusal=refusal,
        data=request.POST.get("data", ""),
    )


def _render(request: HttpRequest, agent: Agent, template: str, **context: Any) -> HttpResponse:
    context["may_edit"] = agent.can_be_edited_by(Caller.of(request.user))
    return render_agent_page(request, agent, f"triggers/{template}.html", context)
