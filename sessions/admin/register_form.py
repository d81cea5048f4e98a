from datetime import date
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.models import Agent
from mcp_servers.models import Tool
from sessions.admin.fields import ANY, choice
from sessions.models import ToolCall

_NO_WRITE_IS = (ToolCall.State.SIMULATED, ToolCall.State.RUNNING)


def _agents() -> list[tuple[str, Any]]:
    return [ANY, *Agent.objects.values_list("slug", "name")]


def _tools() -> list[tuple[str, Any]]:
    names = Tool.objects.exclude(versions=None).values_list("server__name", "name")
    return [ANY, *((key, key) for key in map(".".join, names))]


def _day(label: Any) -> forms.DateField:
    # The very first and last days overflow when a time zone is applied.
    limits = [MinValueValidator(date(1970, 1, 1)), MaxValueValidator(date(9998, 12, 31))]
    widget = UnfoldAdminTextInputWidget({"type": "date"})
    return forms.DateField(label=label, required=False, validators=limits, widget=widget)


class SearchForm(forms.Form):
    """Its fields are the arguments of `find_writes`."""

    q = forms.CharField(
        label=_("Search"),
        max_length=300,
        required=False,
        widget=UnfoldAdminTextInputWidget(
            {"type": "search", "placeholder": _("An invoice number, payee, username, group or id")}
        ),
    )
    agent = choice(_("Agent"), _agents)
    tool = choice(_("Tool"), _tools)
    state = choice(
        _("State"), [ANY, *(c for c in ToolCall.State.choices if c[0] not in _NO_WRITE_IS)]
    )
    sign_off = choice(
        _("Sign-off"),
        [
            ANY,
            ("automatic", _("Automatic")),
            ("approved", _("Approved first")),
            ("reviewed", _("Review afterwards")),
        ],
    )
    since = _day(_("From"))
    until = _day(_("To"))

    def clean(self) -> None:
        since, until = self.cleaned_data.get("since"), self.cleaned_data.get("until")
        if since and until and until < since:
            self.add_error("until", _("This is before the first day."))
