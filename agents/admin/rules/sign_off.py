"""The fields that say who signs and for how long, which rules and tool settings share."""

from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminIntegerFieldWidget

from agents.rules.sign_off import DEFAULT_EXPIRY_MINUTES
from agents.rules.waits import DAY, HOUR, wait_in_words
from config.core.console.forms import VersionedForm
from config.core.console.widgets import LongSelect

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


def group_choices() -> list[tuple[int, str]]:
    return list(Group.objects.order_by("name").values_list("pk", "name"))


class SignOffForm(VersionedForm):
    expires_in_minutes = forms.TypedChoiceField(
        label=_("Expires after"),
        coerce=int,
        initial=DEFAULT_EXPIRY_MINUTES,
        widget=LongSelect,
    )
    escalate_after_minutes = forms.TypedChoiceField(
        label=_("Escalate after"),
        coerce=int,
        required=False,
        empty_value=None,
        widget=LongSelect,
    )

    class Meta:
        widgets = {
            **dict.fromkeys(("mode", "approvers", "escalate_to"), LongSelect),
            "quorum": UnfoldAdminIntegerFieldWidget,
        }

    def __init__(
        self, *args: Any, groups: list[tuple[int, str]] | None = None, **kwargs: Any
    ) -> None:
        """A page of many such forms reads `groups` once."""
        super().__init__(*args, **kwargs)
        groups = group_choices() if groups is None else groups
        fields: dict[str, Any] = self.fields
        for name, empty in (("approvers", _("The person who asked")), ("escalate_to", _("Nobody"))):
            fields[name].choices = [("", empty), *groups]
        fields["expires_in_minutes"].choices = _waits(self.instance.expires_in_minutes)
        fields["escalate_after_minutes"].choices = [
            ("", _("Half of the time to expiry")),
            *_waits(self.instance.escalate_after_minutes),
        ]
