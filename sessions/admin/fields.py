"""Fields that the console's search and filter forms share."""

from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _
from unfold.widgets import UnfoldAdminSelectWidget

ANY = ("", _("Any"))


def choice(label: Any, choices: Any, *, required: bool = False) -> forms.ChoiceField:
    widget = UnfoldAdminSelectWidget
    return forms.ChoiceField(label=label, choices=choices, required=required, widget=widget)
