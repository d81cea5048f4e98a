"""The forms for a token and for a run webhook, on the profile page and in the console."""

import re
from datetime import timedelta

from django import forms
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.utils.translation import pgettext_lazy

from config.accounts.caller import Caller
from config.accounts.models import Scope, User
from config.accounts.tokens import issue_token
from config.core.errors import Invalid
from config.core.guard import validate_guarded_address

_LIFETIMES = [
    ("7", _("In a week")),
    ("30", _("In 30 days")),
    ("90", _("In 90 days")),
    ("365", _("In a year")),
    ("never", pgettext_lazy("expires", "Never")),
]


class TokenForm(forms.Form):
    name = forms.CharField(label=_("What is it for?"), max_length=100)
    scopes = forms.MultipleChoiceField(
        label=_("What may it do?"),
        choices=Scope.choices,
        initial=[Scope.RUN.value],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": _("Choose at least one.")},
    )
    agents = forms.CharField(
        label=_("Only these agents"),
        max_length=1000,
        required=False,
        help_text=_("As in their addresses, such as: payments, month-end. Empty for every agent."),
    )
    days = forms.ChoiceField(label=_("When does it expire?"), choices=_LIFETIMES, initial="90")

    def clean_agents(self) -> list[str]:
        return re.findall(r"[^,\s]+", self.cleaned_data["agents"])

    def issue(self, user: User, actor: Caller) -> str | None:
        """The token's text, or None with the reason among the errors. The form must be valid."""
        days = self.cleaned_data["days"]
        expires_at = None if days == "never" else timezone.now() + timedelta(days=int(days))
        given = {name: self.cleaned_data[name] for name in ("name", "scopes", "agents")}
        try:
            return issue_token(user, actor=actor, expires_at=expires_at, **given)
        except Invalid as refusal:
            self.add_error(refusal.field, refusal.message)
            return None


class WebhookForm(forms.Form):
    url = forms.CharField(
        label=_("Address to tell"), max_length=500, validators=[validate_guarded_address]
    )
