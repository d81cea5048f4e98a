from datetime import UTC, datetime
from typing import Any

from django import forms
from django.core.validators import MaxValueValidator, MinValueValidator
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminTextInputWidget

from agents.models import Agent
from config.accounts.models import User
from sessions.admin.fields import ANY, choice
from sessions.models import Run, RunSummary
from sessions.tracing.search import ANY_POOR


def _text(label: Any, **attributes: Any) -> forms.CharField:
    widget = UnfoldAdminTextInputWidget(attributes)
    return forms.CharField(label=label, max_length=300, required=False, widget=widget)


def _moment(label: Any) -> forms.DateTimeField:
    # The very first and last days overflow when a time zone is applied.
    first, last = datetime(1970, 1, 1, tzinfo=UTC), datetime(9998, 12, 31, tzinfo=UTC)
    return forms.DateTimeField(
        label=label,
        required=False,
        validators=[MinValueValidator(first), MaxValueValidator(last)],
        widget=UnfoldAdminTextInputWidget({"type": "datetime-local"}),
    )


class RunSearchForm(forms.Form):
    """Its fields, but for `run`, are the arguments of `find_runs`."""

    user = _text(_("Person"), placeholder=_("Username"))
    agent = choice(_("Agent"), [ANY])
    version = forms.IntegerField(
        label=_("Version"),
        min_value=1,
        max_value=2**31 - 1,
        required=False,
        widget=UnfoldAdminTextInputWidget({"inputmode": "numeric"}),
    )
    status = choice(_("State"), [ANY, *Run.Status.choices])
    outcome = choice(
        _("Outcome"), [ANY, (ANY_POOR, _("Any poor one")), *RunSummary.Outcome.choices]
    )
    tool = _text(_("Tool"), list="tool-names")
    since = _moment(_("From"))
    until = _moment(_("Before"))
    run = forms.UUIDField(label=_("Run id"), required=False, widget=UnfoldAdminTextInputWidget)
    after = forms.UUIDField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, agents: list[Agent]) -> None:
        super().__init__(data)
        self._agents = {agent.slug: agent for agent in agents}
        field: Any = self.fields["agent"]
        field.choices = [ANY, *((agent.slug, agent.name) for agent in agents)]

    def clean_agent(self) -> Agent | None:
        return self._agents.get(self.cleaned_data["agent"])

    def clean_user(self) -> User | None:
        name = self.cleaned_data["user"]
        user = User.objects.filter(username=name).first() if name else None
        if name and user is None:
            raise forms.ValidationError(_("Nobody has this username."))
        return user

    def clean(self) -> None:
        given = self.cleaned_data
        if given.get("version") and not given.get("agent"):
            self.add_error("version", _("Choose its agent too."))
        if given.get("since") and given.get("until") and given["until"] <= given["since"]:
            self.add_error("until", _("This must be later than “From”."))
