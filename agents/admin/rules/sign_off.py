"""The fields that say who signs and for how long, which rules and tool settings share."""

from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget, UnfoldAdminSelectWidget

from agents.rules.sign_off import DEFAULT_EXPIRY_MINUTES
from agents.rules.waits import DAY, HOUR, wait_in_words
from config.core.console.forms import VersionedForm

SIGN_OFF_FIELDS = (
    "mode",
    "approvers",
    "quorum",
    "expires_in_minutes",
    "escalate_to",
    "escalate_after_minutes",
)

_USUAL_WAITS = (
    15,
    30,
    *(hours * HOUR for hours in (1, 2, 3, 4, 6, 8, 12, 36)),
    *(days * DAY for days in (1, 2, 3, 4, 5, 7, 10, 14, 21, 30, 45, 60, 90)),
)


def _waits(stored: int | None) -> list[tuple[Any, Any]]:
    """A bundle may have set any number of minutes, which stays on offer."""
    waits = sorted(filter(None, {*_USUAL_WAITS, stored}))
    return [(minutes, wait_in_words(minutes)) for minutes in waits]


class SignOffForm(VersionedForm):
    expires_in_minutes = forms.TypedChoiceField(
        label=_("Expires after"),
        coerce=int,
        initial=DEFAULT_EXPIRY_MINUTES,
        widget=UnfoldAdminSelectWidget,
    )
    escalate_after_minutes = forms.TypedChoiceField(
        label=_("Escalate after"),
        coerce=int,
        required=False,
        empty_value=None,
        widget=UnfoldAdminSelectWidget,
    )

    class Meta:
        widgets = {
            **dict.fromkeys(("mode", "approvers", "escalate_to"), UnfoldAdminSelectWidget),
            "quorum": UnfoldAdminIntegerFieldWidget,
        }

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        for name, empty in (("approvers", _("The person who asked")), ("escalate_to", _("Nobody"))):
            fields[name].queryset = Group.objects.order_by("name")
            fields[name].empty_label = empty
        fields["expires_in_minutes"].choices = _waits(self.instance.expires_in_minutes)
        fields["escalate_after_minutes"].choices = [
            ("", _("Half of the time to expiry")),
            *_waits(self.instance.escalate_after_minutes),
        ]
