"""The Behaviour tab: plan mode, compaction, memory, masking and middleware."""

import re
from decimal import Decimal
from typing import Any

import pydantic
from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied, ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _
from unfold.widgets import (
    UnfoldAdminIntegerFieldWidget,
    UnfoldAdminSelectWidget,
    UnfoldAdminTextareaWidget,
)

from agents.admin.pages import agent_page, render_agent_page
from agents.admin.tabs import Section, Tab
from agents.behaviour import Behaviour, MemoryField
from agents.behaviour_words import COLLECTING, MASKED, as_percent, fields_as_lines
from agents.middleware import available_middleware
from agents.models import Agent
from agents.publishing import lock_agent
from config.accounts.caller import Caller
from config.core.checking import fault_message
from config.core.console.forms import MultilineField, VersionedForm

_INPUTS = {
    "compaction": {
        "enabled": "compaction_enabled",
        "max_messages": "max_messages",
        "keep_messages": "keep_messages",
        "window_share": "window_percent",
        "max_bytes": "max_bytes",
    },
    "memory": {
        "enabled": "memory_enabled",
        "fields": "memory_fields",
        "collect": "collect",
        "idle_minutes": "idle_minutes",
        "max_tokens": "memory_tokens",
    },
}
"""The form's field for each key of these settings."""


def _number(label: Any, help_text: Any = "") -> forms.IntegerField:
    return forms.IntegerField(
        label=label, help_text=help_text, widget=UnfoldAdminIntegerFieldWidget
    )


def _ticks(label: Any, choices: Any = ()) -> forms.MultipleChoiceField:
    widget = forms.CheckboxSelectMultiple
    return forms.MultipleChoiceField(label=label, choices=choices, required=False, widget=widget)


class BehaviourForm(VersionedForm):
    compaction_enabled = forms.BooleanField(label=_("Summarise older messages"), required=False)
    max_messages = _number(_("At this many messages"))
    window_percent = forms.DecimalField(
        label=_("Or at this % of the window"),
        min_value=10,
        max_value=95,
        widget=UnfoldAdminIntegerFieldWidget,
    )
    max_bytes = _number(_("Or at this many bytes"))
    keep_messages = _number(_("Latest messages to keep whole"))

    memory_enabled = forms.BooleanField(label=_("Remember each user"), required=False)
    memory_fields = MultilineField(
        label=_("What to remember"),
        help_text=_("One per line: a short name, a colon, and what belongs under it."),
        max_length=10_000,
        widget=UnfoldAdminTextareaWidget({"rows": 4}),
    )
    collect = forms.ChoiceField(
        label=_("When to collect"), choices=COLLECTING.items(), widget=UnfoldAdminSelectWidget
    )
    idle_minutes = _number(_("Quiet after (minutes)"))
    memory_tokens = _number(_("Budget (tokens)"), _("The most that it adds to a prompt."))

    masking = _ticks(_("Masking"), MASKED.items())
    middleware = _ticks(_("Middleware"))

    class Meta:
        model = Agent
        fields = ("plan_mode",)
        labels = {"plan_mode": _("Plan first")}

    def __init__(self, *args: Any, editable: bool, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        stored = Behaviour.of(self.instance)
        for column, inputs in _INPUTS.items():
            self.initial.update({inputs[key]: value for key, value in getattr(stored, column)})
        self.initial.update(
            window_percent=Decimal(as_percent(stored.compaction.window_share)),
            memory_fields=fields_as_lines(stored.memory),
            masking=list(stored.masking),
            middleware=list(stored.middleware),
        )
        known = dict.fromkeys(stored.middleware, _("It is not installed.")) | available_middleware()
        middleware: Any = self.fields["middleware"]
        middleware.choices = [(name, f"{name}: {about}") for name, about in known.items()]
        for field in self.fields.values():
            field.disabled = not editable

    def clean_window_percent(self) -> Decimal:
        return (self.cleaned_data["window_percent"] / 100).normalize()

    def clean_memory_fields(self) -> list[MemoryField]:
        fields = []
        for line in filter(str.strip, self.cleaned_data["memory_fields"].splitlines()):
            name, description = (*re.split("[:\uff1a]", line, maxsplit=1), "")[:2]
            try:
                fields.append(MemoryField(name="_".join(name.split()), description=description))
            except pydantic.ValidationError:
                message = _(
                    "“%s” should be a name of up to 50 letters or digits, a colon, and a "
                    "description of up to 300 characters."
                )
                raise ValidationError(message % line[:80]) from None
        return fields

    def clean_middleware(self) -> list[str]:
        """Those that stay ticked keep their order, which a bundle may have set."""
        ticked = self.cleaned_data["middleware"]
        return [*(name for name in self.initial["middleware"] if name in ticked), *ticked]

    def clean(self) -> dict[str, Any]:
        values = super().clean()
        if self.errors:
            return values
        settings = {
            column: {key: values[name] for key, name in inputs.items()}
            for column, inputs in _INPUTS.items()
        }
        try:
            chosen = Behaviour.model_validate(
                {**settings, "masking": values["masking"], "middleware": values["middleware"]}
            )
        except pydantic.ValidationError as error:
            for fault in error.errors():
                self._refuse(fault)
            return values
        for column, value in chosen.stated().items():
            setattr(self.instance, column, value)
        return values

    def _refuse(self, fault: Any) -> None:
        column, key = (*fault["loc"], None)[:2]
        if (column, key) == ("compaction", None):
            self.add_error("keep_messages", _("Keep fewer messages than it takes to start."))
            return
        name = _INPUTS[column][key or "fields"] if column in _INPUTS else column
        limits = {
            "greater_than_equal": _("Enter at least %(ge)s."),
            "less_than_equal": _("Enter at most %(le)s."),
            "too_long": _("There can be at most %(max_length)d."),
        }
        limit = limits.get(fault["type"])
        message = limit % fault["ctx"] if limit else fault_message(fault)
        self.add_error(name, message)


@agent_page("behaviour", "behaviour", tab=Tab(Section.BUILD, _("Behaviour"), 50))
def behaviour(request: HttpRequest, agent: Agent) -> HttpResponse:
    editable = agent.can_be_edited_by(Caller.of(request.user))
    if request.method != "POST":
        form = BehaviourForm(instance=agent, editable=editable)
    elif not editable:
        raise PermissionDenied
    else:
        with transaction.atomic():
            form = BehaviourForm(request.POST, instance=lock_agent(agent.pk), editable=True)
            if form.is_valid():
                if form.has_changed():
                    form.save()
                done = _("Saved in the draft. It takes effect when you publish.")
                messages.success(request, done)
                return redirect(request.path)
    context = {"title": _("Behaviour"), "form": form, "editable": editable}
    return render_agent_page(request, agent, "agents/behaviour.html", context)
